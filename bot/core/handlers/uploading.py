"""Files that an operator sends: asking what they are for, then publishing, listing and removing them."""

import re
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from bot.core.event import Event, Later
from bot.core.handlers import asking
from bot.core.handlers.documents import sees_all, shown_cause
from bot.core.messages import Attachment, Attention, Button
from bot.core.platform import DeliveryError
from bot.core.state.upload_offers import Offer
from rag import DEFAULT_COLLECTION, DocentError, is_document, no_progress, redact_file
from rag.text import content_hash, escape

_UPLOAD_BYTES = 20 * 2**20  # the most that Telegram lets a bot fetch
_MOST_BUTTONS = 10


async def is_upload(event: Event) -> bool:
    """Documents from an operator, with no words. With words, they are part of a question."""
    message = event.message
    bare = not (message.text.strip() or message.command or message.button) and message.attention is Attention.ADDRESSED
    documents = bool(message.attachments) and all(is_document(each.name) for each in message.attachments)
    return bare and documents and await event.docent.access.is_operator(message.sender)


async def offer(event: Event) -> None:
    """Nothing is fetched yet. Discord turns a long paste into a file, so this may well be a question."""
    docent, message, phrases = event.docent, event.message, event.docent.phrases
    # A file sent where a restricted collection is read must not become public.
    collections = event.collections - {DEFAULT_COLLECTION} or event.collections
    collection = min(collections) if len(collections) == 1 else ""
    key = await docent.upload_offers.add(message.sender.key, Offer(collection, message.attachments))
    buttons = [Button(phrases("upload_ask"), f"askfile:{key}"), Button(phrases("upload_cancel"), f"dropfile:{key}")]
    if collection:
        buttons.insert(0, Button(phrases("upload_publish"), f"publish:{key}"))
    names = list(dict.fromkeys(map(_file_name, message.attachments)))
    await event.reply(await _who_will_see(event, collection, names), tuple(buttons))


async def _who_will_see(event: Event, collection: str, names: list[str]) -> str:
    phrases, listed = event.docent.phrases, escape(", ".join(names))
    if not collection:
        return phrases("upload_no_collection")
    if collection == DEFAULT_COLLECTION:
        text = phrases("upload_for_everyone", names=listed)
    else:
        places = [f"`{key}`" for key, read in event.docent.settings.access.places.items() if collection in read]
        text = phrases("upload_for_places", collection=escape(collection), places=", ".join(places), names=listed)
    replaced = sorted((await event.docent.uploads.hashes(collection)).keys() & names)
    return f"{text}\n{phrases('upload_replaces', names=escape(', '.join(replaced)))}" if replaced else text


async def publish(event: Event, key: str) -> Later | None:
    taken = await _take(event, key)
    return partial(_publish, event, taken) if taken and taken.collection else None


async def ask_about(event: Event, key: str) -> Later | None:
    if not (taken := await _take(event, key)):
        return None
    return await asking.ask(replace(event, message=replace(event.message, attachments=taken.attachments)))


async def cancel(event: Event, key: str) -> None:
    if await _take(event, key):
        await event.notice("upload_cancelled")


async def _take(event: Event, key: str) -> Offer | None:
    if not (taken := await event.docent.upload_offers.take(key, event.message.sender.key)):
        await event.notice("upload_expired")
    return taken


async def _publish(event: Event, taken: Offer) -> None:
    phrases, collection, lines, buttons = event.docent.phrases, taken.collection, [], []
    if collection not in event.docent.settings.collections:  # The config has changed since.
        await event.notice("upload_expired")
        return
    async with event.platform.typing(event.message.address):
        for name, attachment in {_file_name(each): each for each in taken.attachments}.items():
            try:
                content = await _download(event, attachment)
                await _store(event, collection, name, cleaned := await redact_file(name, content))
            except (DeliveryError, DocentError) as error:
                lines.append(phrases("upload_failed", cause=escape(str(error).rstrip(".")), name=escape(name)))
                continue
            phrase = "upload_published" if cleaned == content else "upload_redacted"
            lines.append(phrases(phrase, collection=escape(collection), name=escape(name)))
            buttons.append(_remove_button(event, collection, name, name))
    await event.reply("\n".join(lines), tuple(buttons))


async def _download(event: Event, attachment: Attachment) -> bytes:
    if attachment.size > _UPLOAD_BYTES:
        raise DocentError(f"it is over the limit of {_UPLOAD_BYTES // 2**20} MB")
    return await event.platform.download(attachment, _UPLOAD_BYTES)


async def _store(event: Event, collection: str, name: str, content: bytes) -> None:
    """Raises DocentError if it could not be indexed. An earlier file of that name then stays."""
    docent = event.docent
    earlier = await docent.uploads.load(collection, name)
    try:
        await docent.uploads.save(collection, name, content)
        report = await docent.indexing.refresh_everywhere(no_progress, ())
        cause = report.sources[docent.settings.uploads(collection).key(docent.settings.data_dir)].get(name)
        cause = cause or report.skipped.get(name)
    except DocentError as error:
        cause = shown_cause(event, error)
    if cause:
        await (docent.uploads.save(collection, name, earlier) if earlier else docent.uploads.remove(collection, name))
        raise DocentError(cause)


async def manage(event: Event) -> Later | None:
    """/uploads, and /uploads remove NAME."""
    phrases, files = event.docent.phrases, await _files(event)
    verb, _, wanted = event.message.text.strip().partition(" ")
    if verb.lower() in ("", "list"):
        lines = [f"- {escape(label)}" for label in files]
        buttons = [_remove_button(event, *file, label) for label, file in files.items()]
        text = "\n".join([*lines, "", phrases("uploads_usage")]) if files else phrases("uploads_none")
        await event.confide(text, tuple(buttons) if len(buttons) <= _MOST_BUTTONS else ())
    elif verb.lower() == "remove" and wanted.strip() in files:
        return partial(_remove, event, *files[wanted.strip()])
    else:
        await event.notice("uploads_usage")
    return None


async def remove_pressed(event: Event, digest: str) -> Later | None:
    if file := next((file for file in (await _files(event)).values() if content_hash(*file) == digest), None):
        return partial(_remove, event, *file)
    await event.notice("expired")
    return None


async def _remove(event: Event, collection: str, name: str) -> None:
    await event.docent.uploads.remove(collection, name)
    await event.docent.indexing.refresh_everywhere(no_progress, ())
    await event.reply(event.docent.phrases("upload_removed", name=escape(name)))


async def _files(event: Event) -> dict[str, tuple[str, str]]:
    """The collection and name of each that may be named here, by its label."""
    everything = await sees_all(event)
    return {
        name if collection == DEFAULT_COLLECTION else f"{collection}/{name}": (collection, name)
        for collection, name in await event.docent.uploads.names()
        if everything or collection in event.collections
    }


def _remove_button(event: Event, collection: str, name: str, label: str) -> Button:
    return Button(event.docent.phrases("upload_remove", name=label), f"unsend:{content_hash(collection, name)}")


def _file_name(attachment: Attachment) -> str:
    name = PurePosixPath(attachment.name.replace("\\", "/")).name
    return re.sub(r"[^\w .()+-]", "_", name)[-60:].lstrip(". ")
