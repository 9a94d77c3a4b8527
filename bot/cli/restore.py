"""`docent restore`."""

import argparse
import shutil
import time
from pathlib import Path
from tempfile import mkdtemp

from bot.cli.backup import draft_copy
from bot.cli.config import load_settings
from bot.core.settings import Settings, Tokens
from bot.core.state.db.base import StateError
from bot.core.state.db.connect import open_database, secure_data
from bot.core.state.db.copy import copy_state, prepare_restored
from bot.core.state.db.sqlite import companions, inspect_sqlite, open_sqlite, refuse_if_open, serving_alone
from rag import DocentError


async def run(arguments: argparse.Namespace) -> int:
    settings, backup = load_settings(arguments.config), arguments.file
    if not backup.is_file():
        raise DocentError(f"There is no file {backup}.")
    secure_data(settings)
    with serving_alone(settings.state_file, Tokens.model_fields):
        try:
            kept = await _restore(backup, settings)
        except StateError as error:
            raise DocentError(f"{backup} was not restored: {error.__cause__}. The state is as it was.") from error
    print(f"Restored the state from {backup}." + (f" The one that it replaced is in {kept}." if kept else ""))
    return 0


async def _restore(backup: Path, settings: Settings) -> Path | None:
    state = settings.state_file
    async with inspect_sqlite(backup) as source:
        if source is None or not await source.columns("turns"):
            raise DocentError(f"{backup} is not a backup of Docent's state. Name a file that `docent backup` wrote.")
        async with draft_copy(source, state.parent, settings.data_dir) as draft:
            async with open_sqlite(draft) as db:
                await prepare_restored(db)
                if settings.state_url:
                    async with open_database(settings) as target:
                        await copy_state(db, target)
                    return None
            kept = _set_aside(state) if state.exists() else None
            for log in companions(state):  # SQLite would replay the old log into the new file.
                log.unlink(missing_ok=True)
            draft.replace(state)
    return kept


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
