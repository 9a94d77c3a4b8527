"""Copies the whole state from one database to another."""

from pathlib import Path

from bot.core.state.db.base import Database, marks
from bot.core.state.db.sqlite import SqliteDatabase, open_sqlite
from rag import DocentError

_PARAMETERS = 10_000  # in one statement
# Every table of the state, each before those that refer to it.
TABLES = (
    *("turns", "turn_messages", "votes", "handoffs", "lessons", "gaps", "solved", "quotes"),
    *("fresh_starts", "attended", "jobs"),
    *("operators", "communities", "departures", "setup_codes", "staff", "switches", "removals"),
    *("synthetic_questions", "faq_answers", "uploads", "upload_offers", "spend", "allowances"),
)


async def copy_state(source: Database, target: Database) -> int:
    """All of it or nothing, into an empty target. Returns the number of rows.

    The source may be of an older version, and lack tables and columns.
    """
    copied = 0
    async with target.transaction():
        for table in TABLES:
            if await target.run(f"SELECT 1 FROM {table} LIMIT 1"):
                raise DocentError(f"The target already holds {table}, and nothing was copied. Use an empty database.")
            if columns := ", ".join(await source.columns(table)):
                copied += await _copy_table(source, target, table, columns)
    return copied


async def copy_to_file(db: Database, path: Path) -> None:
    """Writes one moment of the state to a new SQLite file, without holding up its writers."""
    if isinstance(db, SqliteDatabase):
        path.touch(mode=0o600)  # It holds people's questions.
        await db.run("VACUUM INTO ?", str(path))
    else:
        async with open_sqlite(path) as file, db.transaction():
            await db.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            await copy_state(db, file)


async def prepare_restored(db: SqliteDatabase) -> None:
    """Makes a copy of a backup fit to serve from."""
    await db.run("PRAGMA journal_mode = WAL")  # A copy does not inherit it.
    await db.run("UPDATE jobs SET job = NULL")  # What was waiting then has been answered since.


async def _copy_table(source: Database, target: Database, table: str, columns: str) -> int:
    rows = await source.run(f"SELECT {columns} FROM {table}")
    step = _PARAMETERS // len(rows[0]) if rows else 1
    for start in range(0, len(rows), step):
        page = rows[start : start + step]
        values = ", ".join(f"({marks(row)})" for row in page)
        await target.run(f"INSERT INTO {table} ({columns}) VALUES {values}", *(value for row in page for value in row))
    return len(rows)
