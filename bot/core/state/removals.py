"""A record of what was removed and who asked to be forgotten, which a restore honours."""

import time

from bot.core.state.db.base import Database
from rag.text import content_hash

_AUTHOR = "author:"


def removal_key(table: str, *ids: str) -> str:
    return content_hash("removed", table, *ids)


async def note_removal(db: Database, key: str, moment: float | None = None) -> None:
    sql = "INSERT INTO removals (key, created) VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET created = excluded.created"
    await db.run(sql, key, moment or time.time())


def author_key(person: str) -> str:
    """For their messages in the chats that are sources, whose store knows them by this hash."""
    return _AUTHOR + content_hash(person)


async def forgotten_authors(db: Database) -> dict[str, float]:
    rows = await db.run("SELECT key, created FROM removals WHERE key LIKE ?", f"{_AUTHOR}%")
    return {key.removeprefix(_AUTHOR): created for key, created in rows}
