"""The connection to the state. Its SQL is all in this package, and keeps to what PostgreSQL also speaks."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite

from rag.store.sqlite import connect, migrate, transaction

Row = Sequence[Any]


class Database:
    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection
        self._lock = asyncio.Lock()
        self._listeners: dict[str, Callable[[str], None]] = {}
        self._owner: asyncio.Task[Any] | None = None

    async def run(self, sql: str, *parameters: object) -> list[Row]:
        """One statement, and the rows that it returns."""
        if self._owner is asyncio.current_task():
            return list(await self._connection.execute_fetchall(sql, parameters))
        async with self._lock:
            return list(await self._connection.execute_fetchall(sql, parameters))

    async def listen(self, topic: str, listener: Callable[[str], None]) -> None:
        self._listeners[topic] = listener

    async def notify(self, topic: str, message: str) -> None:
        """Tells every process that shares the state, this one too."""
        self._listeners[topic](message)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        """This task's statements in the block take effect together."""
        async with self._lock, transaction(self._connection):
            self._owner = asyncio.current_task()
            try:
                yield
            finally:
                self._owner = None


@asynccontextmanager
async def open_database(data_dir: Path) -> AsyncIterator[Database]:
    connection = await connect(data_dir / "state.db")
    try:
        await migrate(connection, "state")
        yield Database(connection)
    finally:
        await connection.close()


def marks(values: Sequence[object]) -> str:
    """A placeholder for each value."""
    return ", ".join("?" * len(values))
