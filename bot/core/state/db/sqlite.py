"""The state in a SQLite file, for one serving process."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any

import aiosqlite
from filelock import AsyncFileLock, FileLock, Timeout

from bot.core.state.db.base import Row, StateError
from bot.core.state.db.files import keep_to_owner
from rag import DocentError
from rag.sqlite import connect, driver, migrate, read_only, transaction, verify
from rag.text import make_private_folder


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
        self._owner: asyncio.Task[Any] | None = None  # of the open transaction
        self._ended = asyncio.Event()
        self._listeners: dict[str, Callable[[str], None]] = {}

    async def run(self, sql: str, *parameters: object) -> list[Row]:
        """The connection's thread keeps statements in order. A lock would add turns of the event loop to each."""
        while self._owner and self._owner is not asyncio.current_task():
            await self._ended.wait()
        with _plain_errors(self._path):
            return list(await self._connection.execute_fetchall(sql, parameters))

    async def columns(self, table: str) -> list[str]:
        return [name for (name,) in await self.run("SELECT name FROM pragma_table_info(?)", table)]

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        async with self._lock:
            await asyncio.sleep(0)  # The statements that waited for the last one go first.
            self._owner, self._ended = asyncio.current_task(), asyncio.Event()
            try:
                with _plain_errors(self._path):
                    async with transaction(self._connection):
                        yield
            finally:
                self._owner = None
                self._ended.set()

    async def claim_jobs(self, condition: str, parameters: Sequence[object], limit: int) -> list[Row]:
        """Only one process serves a platform from this file, so any other that had a row is gone."""
        orphans = f"SELECT id FROM jobs WHERE node != ? AND {condition} ORDER BY created LIMIT ?"
        if not await self.run(orphans, self.node, *parameters, 1):  # A write would take the file's lock.
            return []
        sql = f"UPDATE jobs SET node = ? WHERE id IN ({orphans}) RETURNING id, job"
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


def _verify(path: Path) -> int:
    if path.exists() and not path.stat().st_size:  # SQLite would take it for a new database.
        raise driver.DatabaseError("it is empty")
    return verify(path, "state")


def _prepare(path: Path) -> None:
    if not path.exists():
        _create(path)
    keep_to_owner(path, *companions(path))
    _verify(path)


def _create(path: Path) -> None:
    """It appears with its first page written, so an empty file is always damage."""
    make_private_folder(path.parent)
    new = Path(f"{path}.new")
    with FileLock(f"{path}.lock", mode=0o600):
        if path.exists():
            return
        for left_over in (new, *companions(new), *companions(path)):
            left_over.unlink(missing_ok=True)
        new.touch(mode=0o600)  # SQLite gives the log the same permissions.
        with closing(driver.connect(new)) as db:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
        new.replace(path)


def companions(path: Path) -> list[Path]:
    return [Path(f"{path}{suffix}") for suffix in ("-wal", "-shm", "-journal")]


@asynccontextmanager
async def open_sqlite(path: Path) -> AsyncIterator[SqliteDatabase]:
    with _plain_errors(path):
        await asyncio.to_thread(_prepare, path)
        connection = await connect(path, vectors=False)
    try:
        with _plain_errors(path):
            await migrate(connection, "state")
        yield SqliteDatabase(connection, path)
    finally:
        await connection.close()


@asynccontextmanager
async def inspect_sqlite(path: Path) -> AsyncIterator[SqliteDatabase | None]:
    """Checked, read-only and not migrated, so safe beside a bot of any version. None if there is no state yet."""
    with _plain_errors(path):
        if not await asyncio.to_thread(_verify, path):
            yield None
            return
        async with aiosqlite.Connection(lambda: read_only(path), 64) as connection:
            yield SqliteDatabase(connection, path)


@contextmanager
def serving_alone(path: Path, platforms: Iterable[str]) -> Iterator[None]:
    """`claim_jobs` relies on this: two processes would each take over the other's questions."""
    with ExitStack() as locks:
        for name in platforms:
            make_private_folder(path.parent)
            try:
                locks.enter_context(FileLock(path.with_name(f"serving-{name}.lock"), timeout=0))
            except Timeout:
                raise DocentError(f"Another Docent is serving {name.title()} from {path}. Stop it first.") from None
        yield


def refuse_if_open(path: Path) -> None:
    """Raises DocentError if another process has the file open. A terminal chat or indexing holds no serving lock."""
    with closing(driver.connect(path, timeout=0)) as db:
        try:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute("BEGIN EXCLUSIVE")
        except driver.DatabaseError as error:  # Damage is no obstacle: it is the usual reason to restore.
            if "locked" in str(error):
                raise DocentError(f"Another process has {path} open. Stop it first.") from error
