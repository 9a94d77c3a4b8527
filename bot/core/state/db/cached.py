"""Keeps in memory the few, seldom changed rows that every message is checked against."""

from cachetools import TTLCache

from bot.core.state.db.base import Database, Row

TOPIC = "remembered"


class CachedQueries:
    def __init__(self, db: Database) -> None:
        self.db = db
        self._rows: TTLCache[tuple[object, ...], list[Row]] = TTLCache(20_000, ttl=60)

    async def read(self, sql: str, *parameters: object) -> list[Row]:
        rows, key = self._rows, (sql, *parameters)  # After a change meanwhile, this is no longer the cache.
        if (found := rows.get(key)) is None:
            found = rows[key] = await self.db.run(sql, *parameters)
        return found

    async def write(self, sql: str, *parameters: object) -> None:
        await self.db.run(sql, *parameters)
        await self.changed()

    async def changed(self) -> None:
        await self.db.notify(TOPIC, "")

    def clear(self, _: str) -> None:
        self._rows = TTLCache(self._rows.maxsize, self._rows.ttl)


class CachedStore:
    """Reads and writes tables whose rows are kept in memory."""

    def __init__(self, cached: CachedQueries) -> None:
        self._db = cached.db
        self._cached = cached
