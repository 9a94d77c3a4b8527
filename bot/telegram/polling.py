"""Fetches updates by long polling."""

import asyncio
import logging
from contextlib import suppress

from telegram import Bot, Update

from bot.telegram.client import optional
from bot.telegram.connection import WANTED, Connection, Dispatch

HOLD_SECONDS = 1.5  # One stuck handler must not keep everyone's messages waiting.
_POLL_SECONDS = 30


class Poller:
    """Used in place of the library's Application, whose errors come as tracebacks and may show the token."""

    def __init__(self, bot: Bot, dispatch: Dispatch) -> None:
        self._bot = bot
        self._dispatch = dispatch
        self._connection = Connection(bot)
        self._offset: int | None = None
        self._holds: list[asyncio.Event] = []

    async def open(self) -> None:
        await self._connection.log_in()
        await optional("remove the webhook", self._bot.delete_webhook(read_timeout=5))  # one would block polling

    async def serve(self) -> None:
        while True:
            for update in await self._connection.persist(self._fetch):
                if safe := await self._dispatch(update):
                    self._holds.append(safe)
                self._offset = update.update_id + 1
            await self._wait_until_safe()

    async def close(self) -> None:
        """Updates count as delivered only at the next poll, so without this a restart would repeat the last ones."""
        if self._offset is not None:
            await self._wait_until_safe()
            poll = self._bot.get_updates(self._offset, limit=1, timeout=0, allowed_updates=WANTED)
            await optional("confirm the last updates", poll, logging.WARNING)

    async def _wait_until_safe(self) -> None:
        """Telegram forgets an update at the next poll."""
        with suppress(TimeoutError):
            async with asyncio.timeout(HOLD_SECONDS):
                for safe in self._holds:
                    await safe.wait()
        self._holds.clear()

    async def _fetch(self) -> tuple[Update, ...]:
        return await self._bot.get_updates(self._offset, timeout=_POLL_SECONDS, allowed_updates=WANTED)
