"""Copies the whole state from one database to another."""

import re

from bot.core.state.database import Database, marks
from rag.errors import DocentError
from rag.store.sqlite import migrations

_PARAMETERS = 10_000  # in one statement


def tables() -> list[str]:
    """In the order that they were made, which puts each before those that refer to it."""
    return re.findall(r"CREATE TABLE (\w+)", "".join(statement for step in migrations("state") for statement in step))


async def copy_state(source: Database, target: Database) -> int:
    """All of it or nothing, into an empty target of the same version. Returns the number of rows."""
    copied = 0
    async with target.transaction():
        for table in tables():
            if await target.run(f"SELECT 1 FROM {table} LIMIT 1"):
                raise DocentError(f"The target already holds {table}, and nothing was copied. Use an empty database.")
            rows = await source.run(f"SELECT * FROM {table}")
            step = _PARAMETERS // len(rows[0]) if rows else 1
            for start in range(0, len(rows), step):
                page = rows[start : start + step]
                values = ", ".join(f"({marks(row)})" for row in page)
                await target.run(f"INSERT INTO {table} VALUES {values}", *(value for row in page for value in row))
            copied += len(rows)
    return copied
