"""Opens the state that the settings name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from bot.core.settings import Settings
from bot.core.state.db.base import Database
from bot.core.state.db.files import keep_to_owner, remove_abandoned
from bot.core.state.db.sqlite import inspect_sqlite, open_sqlite
from bot.core.state.removals import RemovalLog
from rag import DocentError
from rag.text import make_private_folder


def secure_data(settings: Settings) -> None:
    """Closes the data folder to other users, and clears it of what a killed backup or restore left."""
    make_private_folder(settings.data_dir)
    keep_to_owner(settings.data_dir, settings.data_dir / "uploads")
    remove_abandoned(settings.data_dir)


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    secure_data(settings)
    if settings.state_url:
        _require_driver()
        from bot.core.state.db.postgres import open_postgres
    async with open_postgres(settings.state_url) if settings.state_url else open_sqlite(settings.state_file) as db:
        await RemovalLog(settings.data_dir).follow(db)
        yield db


@asynccontextmanager
async def inspect_database(settings: Settings) -> AsyncIterator[Database | None]:
    """Not migrated, so safe beside a running bot. None if there is no state yet."""
    if not settings.state_url:
        async with inspect_sqlite(settings.state_file) as file:
            yield file
        return
    _require_driver()
    from bot.core.state.db.postgres import inspect_postgres

    async with inspect_postgres(settings.state_url) as db:
        yield db if await db.version() else None


def _require_driver() -> None:
    if not find_spec("asyncpg"):
        raise DocentError('state_url needs the PostgreSQL driver. Install Docent with it: pipx install ".[postgres]"')
