"""`docent backup`, `docent restore` and `docent move-state`."""

import argparse
import asyncio
import os
import shutil
import signal
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import mkdtemp

from bot.cli.config import load_settings
from bot.cli.platforms import PLATFORMS
from bot.core.settings import Settings
from bot.core.state.carry_over import CarryOver
from bot.core.state.db.base import Database, StateError
from bot.core.state.db.connect import inspect_database, open_database, secure_data
from bot.core.state.db.copy import copy_state, copy_to_file, prepare_restored
from bot.core.state.db.files import draft_in
from bot.core.state.db.sqlite import companions, inspect_sqlite, open_sqlite, refuse_if_open, serving_alone
from bot.core.state.removals import RemovalLog
from rag import DocentError


async def backup(arguments: argparse.Namespace) -> int:
    settings, target = load_settings(arguments.config), arguments.file
    if target.exists():
        raise DocentError(f"{target} exists already. Name a new file.")
    if not target.parent.is_dir():
        raise DocentError(f"There is no folder {target.parent}. Create it first.")
    async with inspect_database(settings) as db:
        if db is None:
            raise DocentError("There is no state yet, so nothing to back up.")
        async with _draft_copy(db, target.parent, settings.data_dir) as draft:
            draft.replace(target)
    print(f"Backed up the state to {target}.")
    return 0


@asynccontextmanager
async def _draft_copy(db: Database, folder: Path, data_dir: Path) -> AsyncIterator[Path]:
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


async def restore(arguments: argparse.Namespace) -> int:
    settings, file = load_settings(arguments.config), arguments.file
    if not file.is_file():
        raise DocentError(f"There is no file {file}.")
    secure_data(settings)
    with serving_alone(settings.state_file, PLATFORMS):
        try:
            kept = await _restore(file, settings)
        except StateError as error:
            raise DocentError(f"{file} was not restored: {error.__cause__}. The state is as it was.") from error
    print(f"Restored the state from {file}." + (f" The one that it replaced is in {kept}." if kept else ""))
    return 0


async def _restore(file: Path, settings: Settings) -> Path | None:
    state = settings.state_file
    async with inspect_sqlite(file) as source:
        if source is None or not await source.columns("turns"):
            raise DocentError(f"{file} is not a backup of Docent's state. Name a file that `docent backup` wrote.")
        async with _draft_copy(source, state.parent, settings.data_dir) as draft:
            async with open_sqlite(draft) as db:
                await prepare_restored(db)
                await (await _to_carry_over(settings)).apply(db, settings.history.turns)
                if settings.state_url:
                    async with open_database(settings) as target:
                        await copy_state(db, target)
                    return None
            kept = _set_aside(state) if state.exists() else None
            for log in companions(state):  # SQLite would replay the old log into the new file.
                log.unlink(missing_ok=True)
            draft.replace(state)
    return kept


async def _to_carry_over(settings: Settings) -> CarryOver:
    logged = RemovalLog(settings.data_dir)
    with suppress(DocentError):  # It is damaged.
        async with nullcontext() if settings.state_url else inspect_sqlite(settings.state_file) as db:
            if db:
                return await CarryOver.read(db, logged.read())
    if not logged.file.exists():
        print(f"There is no {logged.file}, so whatever was removed or forgotten since the backup comes back.")
    return CarryOver(logged.read())


def _set_aside(state: Path) -> Path:
    """A copy, so that a crash at any point leaves a state in place."""
    folder = Path(mkdtemp(dir=state.parent, prefix=time.strftime("replaced-%Y%m%d-%H%M%S-", time.gmtime())))
    try:
        for file in (state, Path(f"{state}-wal")):
            if file.exists():
                shutil.copy2(file, folder)
        refuse_if_open(state)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return folder


async def move_state(arguments: argparse.Namespace) -> int:
    settings = load_settings(arguments.config)
    if not settings.state_url:
        raise DocentError('There is nowhere to move it. Set state_url = "postgresql://..." first.')
    if not settings.state_file.is_file():
        raise DocentError(f"There is no state at {settings.state_file}, so nothing to move.")
    with serving_alone(settings.state_file, PLATFORMS):
        async with open_sqlite(settings.state_file) as source, open_database(settings) as target:
            rows = await copy_state(source, target)
    print(f"Copied {rows} rows to PostgreSQL. Delete {settings.state_file} once all is well: nothing in it expires.")
    return 0
