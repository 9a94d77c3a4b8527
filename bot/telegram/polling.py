"""Fetches updates by long polling."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from telegram.error import NetworkError

from bot.telegram.client import Client, optional
from bot.telegram.connection import WANTED, Connection, Dispatch, is_update

HOLD_SECONDS = 1.5  # One stuck handler must not keep everyone's messages waiting.
_POLL_SECONDS = 30


class Poller:
    """Used in place of the library's Application, whose errors come as tracebacks and may show the token."""

    def __init__(self, bot: Client, dispatch: Dispatch) -> None:
        self._bot = bot
        self._dispatch = dispatch
        self.connection = Connection(bot)
        self._offset: int | None = None
        self._holds: list[asyncio.Event] = []
        self._may_have_webhook = True

    async def open(self) -> None:
        await self.connection.log_in()

    async def serve(self) -> None:
        while True:
            for update in await self.connection.persist(self._fetch):
                if safe := await self._dispatch(update):
                    self._holds.append(safe)
                self._offset = update["update_id"] + 1
            await self._wait_until_safe()

    async def close(self) -> None:
        """Updates count as delivered only at the next poll, so without this a restart would repeat the last ones."""
        if self._offset is not None:
            await self._wait_until_safe()
            poll = self._bot.raw_updates(0, offset=self._offset, limit=1, allowed_updates=WANTED)
            await optional("confirm the last updates", poll, logging.WARNING)

    async def _wait_until_safe(self) -> None:
        """Telegram forgets an update at the next poll."""
        with suppress(TimeoutError):
            async with asyncio.timeout(HOLD_SECONDS):
                for safe in self._holds:
                    await safe.wait()
        self._holds.clear()

    async def _fetch(self) -> list[dict[str, Any]]:
        if self._may_have_webhook:
            await optional("remove the webhook", self._remove_webhook())
        seconds = _POLL_SECONDS if self.connection.is_working else 0  # so that the end of an outage shows at once
        batch = await self._bot.raw_updates(seconds, offset=self._offset, allowed_updates=WANTED)
        updates = list(filter(is_update, batch))
        if batch and not updates:  # Nothing to move the offset past, so the same would come again at once.
            raise NetworkError("An answer with no update in it")
        return updates

    async def _remove_webhook(self) -> None:
        """One would block polling."""
        await self._bot.delete_webhook(read_timeout=5)
        self._may_have_webhook = False
