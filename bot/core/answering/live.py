"""A reply that is edited as it grows, no faster than the platform allows."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Self

from bot.core.messages import Address, Reply
from bot.core.platform import DeliveryError, Platform
from bot.core.tasks import is_set_within

log = logging.getLogger(__name__)


class LiveReply:
    def __init__(
        self,
        platform: Platform,
        address: Address,
        shown: Sequence[str] = (),
        on_shown: Callable[[list[str]], Awaitable[None]] | None = None,
    ) -> None:
        """`shown` are the messages of an earlier attempt. `on_shown` is told whenever they change."""
        self._on_shown = on_shown
        self._platform = platform
        self._address = address
        self._interval = platform.edit_interval(address.place)
        self._draft = ""
        self._finished = asyncio.Event()
        self._editor: asyncio.Task[None] | None = None
        self.shown = list(shown)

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
        await self._show(reply)

    async def _show(self, reply: Reply) -> None:
        try:
            await self._note(await self._platform.show(self._address, reply, self.shown))
        except DeliveryError as error:
            if error.shown is not None:  # The parts that did arrive must not be sent again.
                await self._note(error.shown)
            raise

    async def _note(self, shown: list[str]) -> None:
        before, self.shown = self.shown, shown
        if self._on_shown and shown != before:
            await self._on_shown(shown)

    async def _stop_editing(self) -> None:
        self._finished.set()
        if self._editor:
            await self._editor  # Never cut a send short: its message would be left behind.

    async def _edit(self) -> None:
        showing, pause = "", min(self._interval, 0.3)  # What is over at once needs no draft.
        while not await is_set_within(self._finished, pause):
            pause = self._interval
            if showing != self._draft:
                showing = self._draft
                try:
                    await self._show(Reply(showing))
                except DeliveryError as error:
                    log.warning("Could not show a draft: %s", error)
                    return
