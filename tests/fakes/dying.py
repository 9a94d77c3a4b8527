"""`python -m tests.fakes.dying JOB N` is killed before its Nth call to SQLite. With 0 it prints their number."""

import asyncio
import os
import signal
import sys
from pathlib import Path

import aiosqlite

from rag import sqlite

# An upgrade that would lose rows if it stopped half way.
UPGRADE = [
    "CREATE TABLE old_notes AS SELECT * FROM notes",
    "DROP TABLE notes",
    "CREATE TABLE notes (text TEXT, seen INTEGER)",
    "INSERT INTO notes SELECT text, 0 FROM old_notes",
    "DROP TABLE old_notes",
]
calls = 0


async def index():
    from bot.cli.config import load_settings
    from bot.core.indexing.worker import update_here
    from bot.core.state.db.connect import open_database
    from rag import no_progress

    settings = load_settings(Path("config.toml"))
    async with open_database(settings) as db:
        await update_here(settings, db, no_progress, None)


async def migrate():
    steps = [*sqlite.migrations("state"), UPGRADE]
    sqlite.migrations = lambda _: steps
    db = await sqlite.connect(Path("state.db"))
    try:
        await sqlite.migrate(db, "state")
    finally:
        await db.close()


def die_at(limit):
    execute = aiosqlite.Connection._execute

    async def counted(*arguments, **options):
        global calls
        calls += 1
        if calls == limit:
            os.kill(os.getpid(), signal.SIGKILL)
        return await execute(*arguments, **options)

    aiosqlite.Connection._execute = counted


if __name__ == "__main__":
    die_at(int(sys.argv[2]))
    asyncio.run({"index": index, "migrate": migrate}[sys.argv[1]]())
    print(calls)
