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


class Poller(Connection):
    """Confirms an update to Telegram only once it is stored.

    The library's Updater confirms it before it is handled, so that a crash would lose the question.
    """

    def __init__(self, bot: Client, dispatch: Dispatch) -> None:
        super().__init__(bot, dispatch)
        self._offset: int | None = None
        self._holds: list[asyncio.Event] = []
        self._may_have_webhook = True

    async def serve(self) -> None:
        while True:
            for update in await self._persist(self._fetch):
                if safe := await self._dispatch(update):
                    self._holds.append(safe)
                self._offset = update["update_id"] + 1
            await self._wait_until_safe()

    async def close(self) -> None:
        """Confirms the last updates, which only a further poll does, so that a restart does not repeat them."""
        if self._offset is not None:
            await self._wait_until_safe()
            poll = self._bot.raw_updates(0, offset=self._offset, limit=1, allowed_updates=WANTED)
            await optional("confirm the last updates", poll, logging.WARNING)

    async def _wait_until_safe(self) -> None:
        """Holds back the next poll, at which Telegram forgets the updates, until they are stored."""
        with suppress(TimeoutError):
            async with asyncio.timeout(HOLD_SECONDS):
                for safe in self._holds:
                    await safe.wait()
        self._holds.clear()

    async def _fetch(self) -> list[dict[str, Any]]:
        if self._may_have_webhook:  # One would block polling.
            await optional("remove the webhook", self._remove_webhook())
        seconds = _POLL_SECONDS if self.is_working else 0  # so that the end of an outage shows at once
        batch = await self._bot.raw_updates(seconds, offset=self._offset, allowed_updates=WANTED)
        updates = list(filter(is_update, batch))
        if batch and not updates:  # Nothing to move the offset past, so the same would come again at once.
            raise NetworkError("An answer with no update in it")
        return updates

    async def _remove_webhook(self) -> None:
        await self._bot.delete_webhook(read_timeout=5)
        self._may_have_webhook = False
