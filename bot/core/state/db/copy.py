"""Copies the whole state from one database to another."""

from bot.core.state.db.base import Database, marks
from rag import DocentError

_PARAMETERS = 10_000  # in one statement
# Every table of the state, each before those that refer to it.
TABLES = (
    *("turns", "turn_messages", "votes", "handoffs", "lessons", "gaps", "fresh_starts", "attended", "jobs"),
    *("operators", "communities", "departures", "setup_codes", "staff", "switches"),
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


async def _copy_table(source: Database, target: Database, table: str, columns: str) -> int:
    rows = await source.run(f"SELECT {columns} FROM {table}")
    step = _PARAMETERS // len(rows[0]) if rows else 1
    for start in range(0, len(rows), step):
        page = rows[start : start + step]
        values = ", ".join(f"({marks(row)})" for row in page)
        await target.run(f"INSERT INTO {table} ({columns}) VALUES {values}", *(value for row in page for value in row))
    return len(rows)
