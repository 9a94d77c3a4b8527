"""`docent backup`."""

import argparse
import asyncio
import os
import signal
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from bot.cli.config import load_settings
from bot.core.state.db.base import Database, StateError
from bot.core.state.db.connect import inspect_database
from bot.core.state.db.copy import copy_to_file
from bot.core.state.db.files import draft_in
from rag import DocentError


async def run(arguments: argparse.Namespace) -> int:
    settings, target = load_settings(arguments.config), arguments.file
    if target.exists():
        raise DocentError(f"{target} exists already. Name a new file.")
    if not target.parent.is_dir():
        raise DocentError(f"There is no folder {target.parent}. Create it first.")
    async with inspect_database(settings) as db:
        if db is None:
            raise DocentError("There is no state yet, so nothing to back up.")
        async with draft_copy(db, target.parent, settings.data_dir) as draft:
            draft.replace(target)
    print(f"Backed up the state to {target}.")
    return 0


@asynccontextmanager
async def draft_copy(db: Database, folder: Path, data_dir: Path) -> AsyncIterator[Path]:
    """One moment of the database, taken without holding up its writers. Move it into place, or it is deleted."""
    with _stoppable(), draft_in(folder, data_dir) as draft:
        try:
            await copy_to_file(db, draft)
        except StateError as error:
            raise DocentError(f"Could not write a copy in {folder}: {error.__cause__}.") from error
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        yield draft


@contextmanager
def _stoppable() -> Iterator[None]:
    """SIGTERM unwinds the block as Ctrl-C does, so that it cleans up."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    with suppress(NotImplementedError):  # Windows
        loop.add_signal_handler(signal.SIGTERM, task.cancel, "SIGTERM")
    try:
        yield
    except asyncio.CancelledError as error:
        if error.args != ("SIGTERM",):
            raise
        raise DocentError("Stopped before it was done. The unfinished copy is deleted.") from None
    finally:
        with suppress(NotImplementedError):
            loop.remove_signal_handler(signal.SIGTERM)
