"""A reply that is edited as it grows, no faster than the platform allows."""

import asyncio
import logging
from typing import Self

from bot.core.messages import Address, Reply
from bot.core.platform import DeliveryError, Platform

log = logging.getLogger(__name__)


class LiveReply:
    def __init__(self, platform: Platform, address: Address) -> None:
        self._platform = platform
        self._address = address
        self._interval = platform.edit_interval(address.place)
        self._draft = ""
        self._finished = asyncio.Event()
        self._editor: asyncio.Task[None] | None = None
        self.shown: list[str] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop_editing()

    def draft(self, text: str) -> None:
        """Shows `text` soon, unless something newer comes first."""
        self._draft = text
        self._editor = self._editor or asyncio.create_task(self._edit())

    async def finish(self, reply: Reply) -> None:
        await self._stop_editing()
        self.shown = await self._platform.show(self._address, reply, self.shown)

    async def _stop_editing(self) -> None:
        self._finished.set()
        if self._editor:
            await self._editor  # Never cut a send short: its message would be left behind.

    async def _edit(self) -> None:
        showing, pause = "", min(self._interval, 0.3)  # What is over at once needs no draft.
        while not await self._finishes_within(pause):
            pause = self._interval
            if showing != self._draft:
                showing = self._draft
                try:
                    self.shown = await self._platform.show(self._address, Reply(showing), self.shown)
                except DeliveryError as error:
                    log.warning("Could not show a draft: %s", error)
                    return

    async def _finishes_within(self, seconds: float) -> bool:
        try:
            return await asyncio.wait_for(self._finished.wait(), seconds)
        except TimeoutError:
            return False
