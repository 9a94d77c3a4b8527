"""Logging in and fetching updates, through outages."""

import asyncio
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from telegram import Bot, Update
from telegram.error import Conflict, InvalidToken, RetryAfter, TelegramError

from bot.telegram.client import describe, optional, seconds_to_wait
from rag.errors import DocentError

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_DELAY = 1.0
LONGEST_DELAY = 30.0
HOLD_SECONDS = 1.5  # One stuck handler must not keep everyone's messages waiting.
_POLL_SECONDS = 30
_CONFLICT_QUIET_SECONDS = 600
_WANTED = (Update.MESSAGE, Update.CALLBACK_QUERY, Update.MY_CHAT_MEMBER)
_BAD_TOKEN = "Telegram rejected the token. Copy it again from @BotFather (/token) into TELEGRAM_TOKEN in .env."


class Poller:
    """Used in place of the library's Application, whose errors come as tracebacks and may show the token."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._offset: int | None = None
        self._last_conflict = -math.inf
        self._holds: list[asyncio.Event] = []

    async def log_in(self) -> None:
        if not re.fullmatch(r"[\w:-]+", self._bot.token, re.ASCII):  # it becomes part of a URL
            raise DocentError(_BAD_TOKEN)
        await self._persist(self._bot.initialize)
        await optional("remove the webhook", self._bot.delete_webhook(read_timeout=5))  # one would block polling

    async def updates(self) -> AsyncIterator[Update]:
        while True:
            for update in await self._persist(self._fetch):
                yield update
                self._offset = update.update_id + 1
            await self._wait_until_safe()

    def hold(self) -> asyncio.Event:
        """Telegram forgets an update at the next poll, so that poll waits for this event."""
        self._holds.append(safe := asyncio.Event())
        return safe

    async def _wait_until_safe(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(HOLD_SECONDS):
                for safe in self._holds:
                    await safe.wait()
        self._holds.clear()

    async def confirm(self) -> None:
        """Updates count as delivered only at the next poll, so without this a restart would repeat the last ones."""
        if self._offset is not None:
            await self._wait_until_safe()
            poll = self._bot.get_updates(self._offset, limit=1, timeout=0, allowed_updates=_WANTED)
            await optional("confirm the last updates", poll, logging.WARNING)

    async def _fetch(self) -> tuple[Update, ...]:
        return await self._bot.get_updates(self._offset, timeout=_POLL_SECONDS, allowed_updates=_WANTED)

    async def _persist(self, call: Callable[[], Awaitable[T]]) -> T:
        delay = FIRST_DELAY
        unreachable = False
        while True:
            try:
                result = await call()
            except InvalidToken:
                raise DocentError(_BAD_TOKEN) from None  # the library's message quotes the token
            except RetryAfter as error:
                await asyncio.sleep(seconds_to_wait(error))
                continue
            except Conflict:
                self._report_conflict()
            except TelegramError as error:
                if not unreachable:
                    log.warning("Telegram: cannot reach the server (%s). Trying again.", describe(error))
                unreachable = True
            else:
                if unreachable:
                    log.info("Telegram: the server answers again.")
                return result
            await asyncio.sleep(delay)
            delay = min(delay * 2, LONGEST_DELAY)

    def _report_conflict(self) -> None:
        # Two pollers take turns to win, so a successful poll does not mean that the conflict is over.
        if time.monotonic() - self._last_conflict > _CONFLICT_QUIET_SECONDS:
            log.error(
                "Telegram: another program is taking this bot's messages (409 conflict). "
                "Stop the other copy or its webhook, or give each its own token."
            )
        self._last_conflict = time.monotonic()
