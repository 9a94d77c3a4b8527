"""What polling and the webhook share: logging in, and the calls that must outlast an outage."""

import asyncio
import logging
import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from telegram import Update
from telegram.error import Conflict, InvalidToken, RetryAfter

from bot.core import backoff
from bot.telegram.client import Client, describe, seconds_to_wait
from rag import DocentError

log = logging.getLogger(__name__)
T = TypeVar("T")

# Starts the work on an unparsed update, and never raises.
# The event, if there is one, is set once a crash would no longer lose it.
Dispatch = Callable[[dict[str, Any]], Awaitable[asyncio.Event | None]]

LONGEST_DELAY = 30.0
WANTED = (
    Update.MESSAGE,
    Update.CHANNEL_POST,
    Update.EDITED_CHANNEL_POST,
    Update.EDITED_MESSAGE,
    Update.CALLBACK_QUERY,
    Update.MY_CHAT_MEMBER,
)
_CONFLICT_QUIET_SECONDS = 600
_BAD_TOKEN = "Telegram rejected the token. Copy it again from @BotFather (/token) into TELEGRAM_TOKEN in .env."


def is_update(data: object) -> bool:
    return isinstance(data, dict) and isinstance(data.get("update_id"), int)


class Connection(ABC):
    def __init__(self, bot: Client, dispatch: Dispatch) -> None:
        self._bot = bot
        self._dispatch = dispatch
        self._last_conflict = -math.inf
        self.is_working = False  # whether the last call got through

    async def open(self) -> None:
        if not re.fullmatch(r"[\w:-]+", self._bot.token, re.ASCII):  # it becomes part of a URL
            raise DocentError(_BAD_TOKEN)
        await self._persist(self._bot.initialize)

    async def serve(self) -> None:
        """Passes on updates until cancelled."""
        await asyncio.Event().wait()

    @abstractmethod
    async def close(self) -> None: ...

    async def _persist(self, call: Callable[[], Awaitable[T]]) -> T:
        """Repeats a call until it gets through. Only a bad token or setting ends that, with a DocentError."""
        delays = backoff.delays(LONGEST_DELAY)
        unreachable = False
        while True:
            try:
                result = await call()
            except DocentError:
                raise
            except InvalidToken:
                await self._check_token()
            except RetryAfter as error:
                await asyncio.sleep(seconds_to_wait(error))
                continue
            except Conflict:
                self._report_conflict()
            except Exception as error:
                if not unreachable:
                    log.warning("Telegram: cannot reach the server (%s). Trying again.", describe(error))
                unreachable = True
            else:
                if unreachable:
                    log.info("Telegram: the server answers again.")
                self.is_working = True
                return result
            self.is_working = False
            await asyncio.sleep(next(delays))

    async def _check_token(self) -> None:
        """Raises DocentError if the token is refused again, since one refusal may be a slip of the server's."""
        try:
            await self._bot.get_me()
        except InvalidToken:
            raise DocentError(_BAD_TOKEN) from None  # the library's message quotes the token
        except Exception as error:
            log.debug("Telegram: could not check the token: %s", describe(error))

    def _report_conflict(self) -> None:
        # Two pollers take turns to win, so a successful poll does not mean that the conflict is over.
        if time.monotonic() - self._last_conflict > _CONFLICT_QUIET_SECONDS:
            log.error(
                "Telegram: another program is taking this bot's messages (409 conflict). "
                "Stop the other copy or its webhook, or give each its own token."
            )
        self._last_conflict = time.monotonic()
