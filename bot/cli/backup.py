"""`docent backup`."""

import argparse
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.cli.config import load_settings
from bot.core.state.copying import copy_state
from bot.core.state.database import Database, StateError
from bot.core.state.opening import inspect_database
from bot.core.state.sqlite import SqliteDatabase, open_sqlite
from rag.errors import DocentError


async def run(arguments: argparse.Namespace) -> int:
    settings, target = load_settings(arguments.config), arguments.file
    if target.exists():
        raise DocentError(f"{target} exists already. Name a new file.")
    if not target.parent.is_dir():
        raise DocentError(f"There is no folder {target.parent}. Create it first.")
    async with inspect_database(settings) as db:
        if db is None:
            raise DocentError("There is no state yet, so nothing to back up.")
        async with draft_copy(db, target.parent) as draft:
            draft.replace(target)
    print(f"Backed up the state to {target}.")
    return 0


@asynccontextmanager
async def draft_copy(db: Database, folder: Path) -> AsyncIterator[Path]:
    """One moment of the database, taken without holding up its writers. Move it into place, or it is deleted."""
    with TemporaryDirectory(dir=folder, prefix=".docent-") as scratch:
        draft = Path(scratch).absolute() / "state.db"
        draft.touch(mode=0o600)  # It holds people's questions.
        try:
            if isinstance(db, SqliteDatabase):
                await db.run("VACUUM INTO ?", str(draft))
            else:
                async with open_sqlite(draft) as file, db.transaction():
                    await db.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                    await copy_state(db, file)
        except StateError as error:
            raise DocentError(f"Could not write a copy in {folder}: {error.__cause__}.") from error
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        yield draft
