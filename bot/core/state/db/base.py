"""The state's database. Its SQL is all in bot.core.state, and keeps to what both SQLite and PostgreSQL speak."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from cachetools import TTLCache

from rag import DocentError

log = logging.getLogger(__name__)

Row = Sequence[Any]
TOPIC = "remembered"


class StateError(DocentError):
    """The database is full, locked, damaged or out of reach."""


class Database(Protocol):
    node: int  # names this process, while it lives

    async def run(self, sql: str, *parameters: object) -> list[Row]:
        """One statement, with ? for each parameter, and the rows that it returns. Raises StateError."""

    async def columns(self, table: str) -> list[str]:
        """Empty if there is no such table."""

    def transaction(self) -> AbstractAsyncContextManager[None]:
        """This task's statements in the block take effect together."""

    async def claim_jobs(self, condition: str, parameters: Sequence[object], limit: int) -> list[Row]:
        """Takes over jobs whose `node` is no living process, and returns (id, job). No two processes get the same."""

    def lock(self, name: str) -> AbstractAsyncContextManager[object]:
        """Held by one process at a time, and let go if it dies."""

    async def listen(self, topic: str, listener: Callable[[str], None]) -> None: ...

    async def notify(self, topic: str, message: str) -> None:
        """Tells every process that serves from this state, this one too."""

    async def scrub(self) -> None:
        """Clears what was deleted off the disk, as far as the database lets a client."""


@dataclass
class Store:
    """Reads and writes some of the state's tables."""

    _db: Database


@contextmanager
def best_effort(what: str) -> Iterator[None]:
    """Logs a StateError in the block and goes on, since a full disk must not cost anyone their answer."""
    try:
        yield
    except StateError as error:
        log.error("Could not %s: %s", what, error)


def marks(values: Sequence[object]) -> str:
    """A placeholder for each value."""
    return ", ".join("?" * len(values))


class CachedQueries:
    """Keeps in memory the few, seldom changed rows that every message is checked against."""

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
