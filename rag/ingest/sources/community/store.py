"""Keeps the messages of chats and issue trackers, whatever their platform. Readers write here; indexing reads."""

import json
import unicodedata
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

import aiosqlite

from rag.errors import DocentError
from rag.settings import SourceSettings
from rag.sqlite import connect, driver, is_damage, migrate, transaction
from rag.text import content_hash, redact
from rag.text.redaction import redact_document
from rag.types import DEFAULT_COLLECTION

_LONGEST = 100_000  # characters of a message, with its attachments
_PRIVATE = "The repository is private. Give this source a collection, and map that to the places that may read it."


@dataclass(frozen=True, slots=True)
class Message:
    id: int  # unique in its source
    author: str  # "discord:123"
    sent: float  # seconds since 1970
    text: str  # Markdown, with its embeds and text attachments. A mention of a member is written as "@member".
    url: str | None = None
    thread: int = 0  # the id of the message that opens its thread or issue; or its topic's, negated; else 0
    reply_to: int | None = None
    title: str = ""  # of the thread that it opens
    edited: float = 0
    names: tuple[str, ...] = ()  # what its author is called, so that these can be taken out of replies to it
    roles: tuple[str, ...] = ()  # its author's, as `staff` would name them
    is_staff: bool = False  # The platform vouches for its author, whom `staff` need not name.
    is_bot: bool = False  # It is not stored.
    is_pinned: bool = False
    is_announcement: bool = False  # It was posted where only staff can, or in the chat's own name.
    accepted: float = 0  # when staff accepted it as the answer. An edit after that undoes it.
    state: Literal["", "open", "closed"] = ""  # of the issue that it opens


_COLUMNS = [each.name for each in fields(Message)]
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM messages WHERE source = ?"
# An older copy never replaces a newer one, and a copy that changes nothing counts as no change.
_PUT = f"""
    INSERT INTO messages (source, {", ".join(_COLUMNS)})
    SELECT :source, {", ".join(f":{name}" for name in _COLUMNS)}
    WHERE NOT EXISTS (SELECT 1 FROM deleted WHERE source = :source AND id = :id)
      AND NOT EXISTS (SELECT 1 FROM forgotten WHERE author = :hash AND until >= :sent)
    ON CONFLICT DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)}
    WHERE excluded.edited >= edited
      AND ({", ".join(_COLUMNS)}) IS NOT ({", ".join(f"excluded.{name}" for name in _COLUMNS)})
"""


class MessageStore:
    """One source's messages. Several processes may use it at once."""

    def __init__(self, db: aiosqlite.Connection, key: str) -> None:
        self._db, self._key = db, key

    async def put(self, messages: Iterable[Message]) -> bool:
        """Adds or updates messages, without their secrets. Says whether anything changed."""
        return await self._change(_PUT, [self._row(each) for each in messages if not each.is_bot])

    async def delete(self, ids: Iterable[int]) -> bool:
        """Deletes messages for good: `put` will not take them again."""
        rows = [(self._key, each) for each in ids]
        async with transaction(self._db):
            await self._db.executemany("INSERT OR IGNORE INTO deleted (source, id) VALUES (?, ?)", rows)
        return await self._change("DELETE FROM messages WHERE source = ? AND id = ?", rows)

    async def drop(self, ids: Iterable[int]) -> bool:
        """Takes out messages that may come back."""
        return await self._change("DELETE FROM messages WHERE source = ? AND id = ?", [(self._key, n) for n in ids])

    async def clear(self) -> bool:
        """Takes out every message and note, so that the source is read afresh."""
        await self._db.execute("DELETE FROM notes WHERE source = ? AND key != 'rewrites'", [self._key])
        return await self._change("DELETE FROM messages WHERE source = ?", [(self._key,)])

    async def get(self, id: int) -> Message | None:
        rows = await self._db.execute_fetchall(f"{_SELECT} AND id = ?", [self._key, id])
        return next(map(_message, rows), None)

    async def ids(self, thread: int | None = None) -> list[int]:
        """Of one thread (0: the open channel), or of all."""
        where, values = _in_thread(thread)
        sql = f"SELECT id FROM messages WHERE source = ? {where} ORDER BY id"
        return [id for (id,) in await self._db.execute_fetchall(sql, [self._key, *values])]

    async def threads(self) -> list[int]:
        sql = "SELECT DISTINCT thread FROM messages WHERE source = ? AND thread != 0"
        return [thread for (thread,) in await self._db.execute_fetchall(sql, [self._key])]

    async def staff(self) -> set[str]:
        """Those whom the platform has vouched for."""
        sql = "SELECT DISTINCT author FROM messages WHERE source = ? AND is_staff"
        return {author for (author,) in await self._db.execute_fetchall(sql, [self._key])}

    async def set_roles(self, author: str, roles: tuple[str, ...]) -> bool:
        """On all that someone wrote, so that it is no longer believed once they lose a role."""
        sql = "UPDATE messages SET roles = ?1 WHERE author = ?2 AND +source = ?3 AND roles != ?1"
        return await self._change(sql, [(json.dumps(roles), author, self._key)])

    async def after(self, message: Message, count: int) -> list[Message]:
        """The next ones in its thread."""
        sql = f"{_SELECT} AND thread = ? AND (sent, id) > (?, ?) ORDER BY sent, id LIMIT ?"
        values = [self._key, message.thread, message.sent, message.id, count]
        return list(map(_message, await self._db.execute_fetchall(sql, values)))

    async def find(self, author: str, sent: float) -> list[int]:
        """The ids of what someone sent at that moment."""
        sql = "SELECT id FROM messages WHERE author = ? AND sent = ? AND +source = ?"
        return [id for (id,) in await self._db.execute_fetchall(sql, [author, sent, self._key])]

    async def messages(self, thread: int | None = None) -> AsyncIterator[Message]:
        """Of one thread, or thread by thread. Oldest first."""
        where, values = _in_thread(thread)
        async with self._db.execute(f"{_SELECT} {where} ORDER BY thread, sent, id", [self._key, *values]) as cursor:
            while rows := await cursor.fetchmany(1000):
                for row in rows:
                    yield _message(row)

    async def count_trusted(self, believed: Iterable[str]) -> int:
        """How many of the messages may be believed."""
        sql = """WITH believed AS (SELECT value FROM json_each(?2)) SELECT count(*) FROM messages WHERE source = ?1
                 AND (is_staff OR is_announcement OR is_pinned OR accepted OR author IN believed
                      OR (roles != '[]' AND EXISTS (SELECT 1 FROM json_each(roles) WHERE value IN believed)))"""
        [(count,)] = await self._db.execute_fetchall(sql, [self._key, json.dumps(list(believed))])
        return int(count)

    async def note(self, key: str) -> str:
        """What a reader noted, such as how far it got, or ""."""
        sql = "SELECT value FROM notes WHERE source = ? AND key = ?"
        return next((value for (value,) in await self._db.execute_fetchall(sql, [self._key, key])), "")

    async def set_note(self, key: str, value: str) -> None:
        """Indexing reports a "problem" and keeps to what is stored; it reports "closed" and indexes nothing."""
        sql = "INSERT OR REPLACE INTO notes (source, key, value) VALUES (?, ?, ?)"
        await self._db.execute(sql, [self._key, key, value])

    async def _change(self, sql: str, rows: list[Any]) -> bool:
        async with transaction(self._db):
            return bool(rows) and (await self._db.executemany(sql, rows)).rowcount > 0

    def _row(self, message: Message) -> dict[str, Any]:
        clean = redact_document if message.is_staff or message.is_announcement else redact
        return {name: getattr(message, name) for name in _COLUMNS} | {
            "source": self._key,
            "hash": content_hash(message.author),
            "text": clean(_storable(message.text)),
            "title": redact(_storable(message.title)),
            "names": json.dumps(list(map(_storable, message.names))),
            "roles": json.dumps(message.roles),
        }


async def why_closed(source: SourceSettings, store: MessageStore) -> str:
    """Why nothing of a source may be served, or "". It needs no request, so a change of collection counts at once."""
    is_private = json.loads(await store.note("repository") or "{}").get("private")
    return await store.note("closed") or (_PRIVATE if is_private and source.collection == DEFAULT_COLLECTION else "")


def _in_thread(thread: int | None) -> tuple[str, list[int]]:
    return ("", []) if thread is None else ("AND thread = ?", [thread])


def _storable(text: str) -> str:
    return unicodedata.normalize("NFC", text[:_LONGEST]).encode(errors="replace").decode().replace("\0", "")


def _message(row: Iterable[Any]) -> Message:
    values: dict[str, Any] = dict(zip(_COLUMNS, row, strict=True))
    values.update(names=tuple(json.loads(values["names"])), roles=tuple(json.loads(values["roles"])))
    return Message(**values)


def _file(data_dir: Path) -> Path:
    return data_dir / "sources" / "messages.db"


@asynccontextmanager
async def _open(data_dir: Path) -> AsyncIterator[aiosqlite.Connection]:
    try:
        db = await connect(_file(data_dir), vectors=False)
        try:
            await migrate(db, "messages")
            yield db
        finally:
            await db.close()
    except driver.DatabaseError as error:
        if not is_damage(error):
            raise
        raise DocentError(f"{_file(data_dir)} is damaged. Delete it, and the chats are read again.") from error


@asynccontextmanager
async def open_messages(data_dir: Path, source: SourceSettings) -> AsyncIterator[MessageStore]:
    async with _open(data_dir) as db:
        yield MessageStore(db, source.key(data_dir))


async def forget_authors(data_dir: Path, until: Mapping[str, float]) -> None:
    """Deletes what people wrote until a time, in every source, and never takes it in again.

    They are given by the `content_hash` of their keys, so that no list of them need be kept.
    """
    async with _open(data_dir) as db, transaction(db):
        await db.executemany(
            "INSERT INTO forgotten (author, until) VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET until = max(until, excluded.until)",
            list(until.items()),
        )
        for (author,) in await db.execute_fetchall("SELECT DISTINCT author FROM messages"):
            if moment := until.get(content_hash(author)):
                await db.execute("DELETE FROM messages WHERE author = ? AND sent <= ?", [author, moment])


async def keep_only(data_dir: Path, keys: Iterable[str]) -> None:
    """Deletes the messages of the sources that were indexed, and are no longer in the config."""
    if _file(data_dir).exists():
        async with _open(data_dir) as db:
            stored = {key for (key,) in await db.execute_fetchall("SELECT source FROM notes WHERE key = 'indexed'")}
            for key in stored.difference(keys):
                await MessageStore(db, key).clear()
