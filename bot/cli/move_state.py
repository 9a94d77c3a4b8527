"""`docent move-state`."""

import argparse

from bot.cli.config import load_settings
from bot.core.settings import Tokens
from bot.core.state.db.connect import open_database
from bot.core.state.db.copy import copy_state
from bot.core.state.db.sqlite import open_sqlite, serving_alone
from rag import DocentError


async def run(arguments: argparse.Namespace) -> int:
    settings = load_settings(arguments.config)
    if not settings.state_url:
        raise DocentError('There is nowhere to move it. Set state_url = "postgresql://..." first.')
    if not settings.state_file.is_file():
        raise DocentError(f"There is no state at {settings.state_file}, so nothing to move.")
    with serving_alone(settings.state_file, Tokens.model_fields):
        async with open_sqlite(settings.state_file) as source, open_database(settings) as target:
            rows = await copy_state(source, target)
    print(f"Copied {rows} rows to PostgreSQL. Delete {settings.state_file} once all is well: nothing in it expires.")
    return 0
