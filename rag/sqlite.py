"""Opens SQLite files and migrates their schemas. The index and the bot's state both use it."""

import platform
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import aiosqlite

from rag.errors import DocentError
from rag.text import make_private_folder

# Python's own sqlite3 is often built unable to load extensions. pyproject.toml picks one of these.
if TYPE_CHECKING:
    import sqlite3 as driver
elif sys.platform == "linux" and platform.machine() == "aarch64":
    import sqlean as driver
else:
    import pysqlite3 as driver

__all__ = ["driver"]  # besides what is defined here

APPLICATION_ID = int.from_bytes(b"Dcnt")  # Marks our databases, so that a copy among the sources is not indexed.

_SMALLEST_PAGE = 512


def read_only(path: Path) -> driver.Connection:
    """Opens the file for reading. Unlike a writer, it does not fold a left-over log into it on closing."""
    return driver.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)


def load_vector_extension(connection: driver.Connection) -> None:
    import sqlite_vec  # It loads numpy, which the state does not need.

    connection.enable_load_extension(True)
    sqlite_vec.load(connection)
    connection.enable_load_extension(False)


def is_damage(error: Exception) -> bool:
    """Whether the file is damaged. A full disk, a lock or a missing permission raises a subclass."""
    return type(error) is driver.DatabaseError


def verify(path: Path, schema: str) -> int:
    """Reads the whole file, changes nothing, and returns its version: 0 if there is no database yet.

    Raises DatabaseError if it is damaged, and DocentError if it is from a newer Docent.
    """
    size = path.stat().st_size if path.exists() else 0
    if not size:
        return 0
    if size < _SMALLEST_PAGE:  # SQLite takes some such files for empty, and writes over them.
        raise driver.DatabaseError("file is not a database")
    if Path(f"{path}-journal").exists():  # A first start was killed, and only a writer can roll that back.
        return 0
    with closing(read_only(path)) as db:
        db.execute("BEGIN")
        [(version,)] = db.execute("PRAGMA user_version")
        [(owner,)] = db.execute("PRAGMA application_id")
        if owner != APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchall():
            raise driver.DatabaseError("not a Docent database")
        refuse_newer(version, len(migrations(schema)), schema)
        if db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise driver.DatabaseError("database disk image is malformed")
    return int(version)


def refuse_newer(version: int, known: int, schema: str) -> None:
    if version > known:
        raise DocentError(f"The {schema} database is from a newer Docent. Upgrade Docent, or restore a backup.")


async def connect(path: Path, *, vectors: bool = True) -> aiosqlite.Connection:
    """Opens or creates the file, with the sqlite-vec extension if it holds vectors."""

    def open_file() -> driver.Connection:
        make_private_folder(path.parent)
        # A statement that is used again sorts a large table half as fast, and preparing one costs microseconds.
        connection = driver.connect(path, isolation_level=None, timeout=30, cached_statements=0)
        try:
            if vectors:
                load_vector_extension(connection)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")  # What is erased must not stay in free pages.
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
        refuse_newer(number, len(steps), schema)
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
