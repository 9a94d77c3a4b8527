"""Tells the core which servers and groups the bot is in, also when it changed while the bot was down."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from bot.core.logs import trace
from bot.core.platform import DeliveryError, Platform, Receiver

log = logging.getLogger(__name__)

CHECK_SECONDS = 6 * 3600.0
RETRY_SECONDS = 600.0


class Presence:
    def __init__(self, platform: Platform, receiver: Receiver) -> None:
        self._platform = platform
        self._receiver = receiver

    async def note(self, community: str, is_present: bool) -> None:
        """Never raises: the next check makes up for a failure."""
        tell = self._receiver.community_joined if is_present else self._receiver.community_left
        try:
            await tell(self._platform, community)
        except Exception as error:
            log.error("Could not record whether the bot is in %s:%s\n%s", self._platform.name, community, trace(error))

    async def keep_checking(self, is_present: Callable[[str], Awaitable[bool | None]]) -> None:
        """`is_present` gives None for a community that is not its to judge, and raises DeliveryError in an outage."""
        while True:
            try:
                is_complete = await self._check(is_present)
            except Exception as error:
                log.error("Could not check where the bot is on %s\n%s", self._platform.name, trace(error))
                is_complete = False
            await asyncio.sleep(CHECK_SECONDS if is_complete else RETRY_SECONDS)

    async def _check(self, is_present: Callable[[str], Awaitable[bool | None]]) -> bool:
        is_complete = True
        for community in await self._receiver.communities(self._platform):
            try:
                if (found := await is_present(community)) is not None:
                    await self.note(community, found)
            except DeliveryError as error:
                log.warning("%s", error)
                is_complete = False
        return is_complete
