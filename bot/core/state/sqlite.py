"""The state in a SQLite file, for one serving process."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import aiosqlite
from filelock import AsyncFileLock

from bot.core.state.database import Row, StateError
from rag.store.sqlite import connect, driver, migrate, transaction


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except driver.OperationalError as error:
        raise StateError(f"{path}: {error}. Check the disk's free space and the folder's permissions.") from error
    except (driver.IntegrityError, driver.ProgrammingError) as error:
        raise StateError(f"{path}: {error}.") from error
    except driver.DatabaseError as error:
        raise StateError(f"{path} is damaged ({error}), and was left as it is. Use `docent restore`.") from error


class SqliteDatabase:
    def __init__(self, connection: aiosqlite.Connection, path: Path) -> None:
        self.node = secrets.randbits(31) + 1
        self._connection = connection
        self._path = path
        self._lock = asyncio.Lock()
        self._owner: asyncio.Task[Any] | None = None
        self._listeners: dict[str, Callable[[str], None]] = {}

    async def run(self, sql: str, *parameters: object) -> list[Row]:
        with _plain_errors(self._path):
            if self._owner is asyncio.current_task():
                return list(await self._connection.execute_fetchall(sql, parameters))
            async with self._lock:
                return list(await self._connection.execute_fetchall(sql, parameters))

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        with _plain_errors(self._path):
            async with self._lock, transaction(self._connection):
                self._owner = asyncio.current_task()
                try:
                    yield
                finally:
                    self._owner = None

    async def claim(self, table: str, condition: str, parameters: Sequence[object], limit: int) -> list[Row]:
        """Only one process serves a platform from this file, so any other that had a row is gone."""
        orphans = f"SELECT id FROM {table} WHERE node != ? AND {condition} ORDER BY created LIMIT ?"
        if not await self.run(orphans, self.node, *parameters, 1):  # A write would take the file's lock.
            return []
        sql = f"UPDATE {table} SET node = ? WHERE id IN ({orphans}) RETURNING *"
        return await self.run(sql, self.node, self.node, *parameters, limit)

    def lock(self, name: str) -> AsyncFileLock:
        return AsyncFileLock(self._path.with_name(f"{name}.lock"))

    async def listen(self, topic: str, listener: Callable[[str], None]) -> None:
        self._listeners[topic] = listener

    async def notify(self, topic: str, message: str) -> None:
        if topic in self._listeners:
            self._listeners[topic](message)

    async def scrub(self) -> None:
        await self.run("PRAGMA wal_checkpoint(TRUNCATE)")


@asynccontextmanager
async def open_sqlite(path: Path) -> AsyncIterator[SqliteDatabase]:
    with _plain_errors(path):
        connection = await connect(path)
    try:
        with _plain_errors(path):
            await migrate(connection, "state")
            await connection.execute_fetchall("PRAGMA secure_delete = ON")
        yield SqliteDatabase(connection, path)
    finally:
        await connection.close()
