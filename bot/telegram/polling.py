"""Fetches updates by long polling."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from telegram.error import NetworkError

from bot.telegram.client import Client, optional
from bot.telegram.connection import WANTED, Connection, Dispatch, is_update

HOLD_SECONDS = 1.5  # A poll gives 100 updates at most, so one stuck handler must not hold them for long.
_PEEK_SECONDS = 0.05
_POLL_SECONDS = 30


class Poller(Connection):
    """Confirms an update to Telegram only once it is stored.

    The library's Updater confirms it before it is handled, so that a crash would lose the question. While one is
    held, polls start from it, and so still bring the newer ones.
    """

    def __init__(self, bot: Client, dispatch: Dispatch) -> None:
        super().__init__(bot, dispatch)
        self._next: int | None = None
        self._held: dict[int, tuple[asyncio.Event | None, float]] = {}  # by id, with when to give up on it
        self._may_have_webhook = True

    async def serve(self) -> None:
        while True:
            for update in await self._persist(self._fetch):
                if update["update_id"] not in self._held:
                    self._held[update["update_id"]] = await self._dispatch(update), time.monotonic() + HOLD_SECONDS
                    self._next = update["update_id"] + 1
            await self._release(_PEEK_SECONDS)

    async def close(self) -> None:
        """Confirms the last updates, which only a further poll does, so that a restart does not repeat them."""
        if self._next is not None:
            await self._release(HOLD_SECONDS)
            poll = self._bot.raw_updates(0, offset=self._offset, limit=1, allowed_updates=WANTED)
            await optional("confirm the last updates", poll, logging.WARNING)

    @property
    def _offset(self) -> int | None:
        """Telegram forgets the updates before it."""
        return next(iter(self._held), self._next)

    async def _release(self, seconds: float) -> None:
        """Lets go of the updates, oldest first, as they are stored within that time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for update_id, (safe, deadline) in list(self._held.items()):
                    if safe and time.monotonic() < deadline:
                        await safe.wait()
                    del self._held[update_id]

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
