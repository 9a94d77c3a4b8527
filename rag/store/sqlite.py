"""Opening SQLite files and bringing their schemas up to date."""

import platform
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import aiosqlite
import sqlite_vec

from rag.errors import DocentError

# Python's own sqlite3 is often built unable to load extensions. pyproject.toml picks one of these.
if TYPE_CHECKING:
    import sqlite3 as driver
elif sys.platform == "linux" and platform.machine() == "aarch64":
    import sqlean as driver
else:
    import pysqlite3 as driver

__all__ = ["APPLICATION_ID", "connect", "driver", "migrate", "migrations", "transaction"]

APPLICATION_ID = int.from_bytes(b"Dcnt")  # Marks our databases, so that a copy among the sources is not indexed.


async def connect(path: Path) -> aiosqlite.Connection:
    def open_file() -> driver.Connection:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = driver.connect(path, isolation_level=None, timeout=30)
        try:
            connection.enable_load_extension(True)
            sqlite_vec.load(connection)
            connection.enable_load_extension(False)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            connection.close()
            raise
        return connection

    return await aiosqlite.Connection(open_file, 64)


@asynccontextmanager
async def transaction(db: aiosqlite.Connection) -> AsyncIterator[None]:
    try:
        await db.execute("BEGIN IMMEDIATE")
        yield
        await db.execute("COMMIT")
    except BaseException:
        await db.rollback()
        raise


def migrations(schema: str) -> list[list[str]]:
    """The statements of each numbered file in migrations/<schema>, in order."""
    scripts = sorted((files("migrations") / schema).iterdir(), key=lambda script: script.name)
    return [list(_statements(script.read_text("utf-8"))) for script in scripts if script.name.endswith(".sql")]


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if driver.complete_statement(statement):
            yield statement
            statement = ""


async def migrate(db: aiosqlite.Connection, schema: str) -> None:
    steps = migrations(schema)

    async def version() -> int:
        [(number,)] = await db.execute_fetchall("PRAGMA user_version")
        if number > len(steps):
            raise DocentError(f"The {schema} database is from a newer Docent. Upgrade Docent, or restore a backup.")
        return int(number)

    if await version() == len(steps):
        return
    await db.execute_fetchall("PRAGMA journal_mode = WAL")
    async with transaction(db):
        for step in steps[await version() :]:  # Read again: another process may have got here first.
            for statement in step:
                await db.execute(statement)
        await db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        await db.execute(f"PRAGMA user_version = {len(steps)}")
