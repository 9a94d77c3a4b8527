"""Reads Telegram Desktop's JSON export of one chat into the store, a little at a time."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import ijson

from rag.errors import DocentError
from rag.ingest.sources.community.store import Message, MessageStore
from rag.ingest.sources.community.telegram_forms import SUPERGROUP_BASE, telegram_link, telegram_markdown
from rag.text import content_hash
from rag.types import Progress

_BATCH = 2000
_HOW = "In Telegram Desktop, open the group or channel, choose Export chat history, and set the format to JSON."


@dataclass
class _Chat:
    """What a first reading finds. That reading also shows that the file is whole, before anything is stored."""

    kind: str
    id: int
    ids: set[int] = field(default_factory=set)
    topics: dict[int, int] = field(default_factory=dict)  # by message
    pins: dict[int, float] = field(default_factory=dict)  # when staff pinned it
    times: range = range(0)  # from its first message to its last

    @property
    def key(self) -> str:
        """As the Bot API numbers it."""
        return str(-self.id if self.kind.endswith("_group") else SUPERGROUP_BASE - self.id)


def stamp_of(file: Path) -> str:
    try:
        return f"{(stat := file.stat()).st_size}:{stat.st_mtime_ns}:{stat.st_ino}"
    except OSError:
        return ""


async def import_export(
    file: Path, link: str | None, believed: Collection[str], store: MessageStore, progress: Progress
) -> None:
    """Does nothing if this file has been read, and goes on from where an interrupted import stopped."""
    stamp = content_hash(stamp_of(file), link or "", *sorted(believed))
    if await store.note("imported") == stamp:
        return
    chat = _survey(file, believed, progress)
    if await store.note("chat") not in ("", chat.key):
        await store.clear()
    await store.set_note("chat", chat.key)
    await store.set_note("public", "yes" if chat.kind == "public_channel" else "")
    was, _, count = (await store.note("importing")).partition(" ")
    done = int(count) if was == stamp else 0
    # The bot learns who is an administrator, which an export does not say.
    vouched = {each.id async for each in store.messages() if each.is_staff}
    with _opened(file) as stream:
        items = islice(_items(stream), done, None)
        while batch := list(islice(items, _BATCH)):
            messages = filter(None, (_message(item, chat, link) for item in batch))
            await store.put(replace(each, is_staff=True) if each.id in vouched else each for each in messages)
            await store.set_note("importing", f"{stamp} {(done := done + len(batch))}")
            progress("Importing messages", min(done, len(chat.ids)), len(chat.ids))
    # What the export skips over was deleted. What lies beyond its ends may not have been asked for.
    first, last = min(chat.ids, default=0), max(chat.ids, default=0)
    await store.drop(each for each in await store.ids() if first < each < last and each not in chat.ids)
    if chat.kind.endswith("_group"):  # The bot's copies have other ids there, and negated ones.
        await store.drop([each.id async for each in store.messages() if each.id < 0 and int(each.sent) in chat.times])
    await store.set_note("last exported", str(last))
    await store.set_note("importing", "")
    await store.set_note("imported", stamp)


@contextmanager
def _opened(file: Path) -> Iterator[BinaryIO]:
    if file.is_dir():
        raise DocentError(f"{file} is a folder. Name the result.json in it; if there is none, export again. {_HOW}")
    try:
        with file.open("rb") as stream:
            start = stream.read(512)
            if start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
                raise DocentError(f"it is an HTML export, and Docent needs JSON. {_HOW}")
            stream.seek(3 if start.startswith(b"\xef\xbb\xbf") else 0)
            yield stream
    except OSError as error:
        raise DocentError(f"{file} cannot be read: {error.strerror}. Correct its path in the config.") from error
    except (ijson.JSONError, UnicodeError) as error:
        raise DocentError(
            f"it is cut off, or is not JSON. Let the export finish, and copy the whole file. {_HOW}"
        ) from error
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise DocentError(f"it has a message that is not as Telegram writes them. {_HOW}") from error


def _items(stream: BinaryIO) -> Iterator[dict[str, Any]]:
    items: Iterator[dict[str, Any]] = ijson.items(stream, "messages.item", use_float=True)
    return items


def _survey(file: Path, believed: Collection[str], progress: Progress) -> _Chat:
    with _opened(file) as stream:
        chat = _header(stream)
    with _opened(file) as stream:
        size = file.stat().st_size
        for count, item in enumerate(_items(stream)):
            chat.ids.add(number := int(item["id"]))
            _message(item, chat, None)
            sent = int(_time(item, "date"))
            chat.times = range(chat.times.start if count else sent, sent + 1)
            if item.get("action") == "topic_created":
                chat.topics[number] = number
            elif topic := chat.topics.get(item.get("reply_to_message_id", 0)):
                chat.topics[number] = topic
            # In many groups anyone can pin.
            if item.get("action") == "pin_message" and _person(item.get("actor_id")) in {
                *believed,
                f"telegram:{chat.key}",
            }:
                chat.pins[item.get("message_id", 0)] = _time(item, "date")
            if not count % _BATCH:
                progress("Checking the export", stream.tell() // 1000, size // 1000 + 1)
    progress("Checking the export", size // 1000 + 1, size // 1000 + 1)
    return chat


def _header(stream: BinaryIO) -> _Chat:
    found: dict[str, Any] = {}
    for key, event, value in ijson.parse(stream):
        if key in ("chats", "left_chats", "personal_information", "contacts"):
            raise DocentError(f"it is the export of a whole account, private chats included. {_HOW}")
        if key in ("type", "id") or (key, event) == ("messages", "start_array"):
            found[key] = value
        if len(found) == 3:
            break
    if len(found) < 3 or not isinstance(found["id"], int):
        raise DocentError(f"it is not the export of a Telegram chat. {_HOW}")
    if not str(found["type"]).endswith(("group", "channel")):
        raise DocentError(f"it is the export of a private conversation, which Docent does not read. {_HOW}")
    return _Chat(found["type"], found["id"])


def _message(item: dict[str, Any], chat: _Chat, link: str | None) -> Message | None:
    is_channel, number = chat.kind.endswith("channel"), int(item["id"])
    # What someone forwards to a group, or sends through a bot, is not in their own words.
    is_borrowed = "via_bot" in item or ("forwarded_from" in item and not is_channel and number not in chat.pins)
    if item.get("type") != "message" or is_borrowed or not (text := telegram_markdown(item.get("text", ""))).strip():
        return None
    author, topic = _person(item.get("from_id")), chat.topics.get(number, 0)
    parent = None if "reply_to_peer_id" in item else item.get("reply_to_message_id")
    return Message(
        number,
        author,
        _time(item, "date"),
        text,
        url=telegram_link(int(chat.key), topic, number, link),
        thread=-topic,
        reply_to=int(parent) if parent and parent != topic else None,
        edited=_time(item, "edited"),
        names=(str(item["from"]),) if item.get("from") and author.removeprefix("telegram:").isdecimal() else (),
        is_staff=author == f"telegram:{chat.key}",  # an anonymous administrator
        is_pinned=number in chat.pins,
        is_announcement=is_channel,
        accepted=chat.pins.get(number, 0),
    )


def _person(peer: object) -> str:
    if channel := re.fullmatch(r"channel(\d+)", str(peer)):
        return f"telegram:{SUPERGROUP_BASE - int(channel[1])}"
    return f"telegram:{str(peer).removeprefix('user')}"


def _time(item: dict[str, Any], name: str) -> float:
    """Older exports have only the exporter's local time."""
    if seconds := item.get(f"{name}_unixtime"):
        return datetime.fromtimestamp(int(seconds), UTC).timestamp()
    return datetime.fromisoformat(item[name]).replace(tzinfo=UTC).timestamp() if item.get(name) else 0
