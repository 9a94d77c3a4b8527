"""Opens the state that the settings name."""

from contextlib import AbstractAsyncContextManager

from bot.core.settings import Settings
from bot.core.state.database import Database
from bot.core.state.sqlite import open_sqlite


def open_database(settings: Settings) -> AbstractAsyncContextManager[Database]:
    return open_sqlite(settings.state_file)
