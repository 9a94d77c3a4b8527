"""A record of who lost a role or asked to be forgotten, which a restore honours."""

import time

from bot.core.state.db.base import Database
from rag.text import content_hash


def removal_key(table: str, *ids: str) -> str:
    return content_hash("removed", table, *ids)


async def note_removal(db: Database, key: str, moment: float | None = None) -> None:
    sql = "INSERT INTO removals (key, created) VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET created = excluded.created"
    await db.run(sql, key, moment or time.time())
