"""The Bot API client, and what to do when a call fails."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, TypeVar

from telegram import Bot
from telegram.error import BadRequest, NetworkError, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from bot.core.platform import DeliveryError
from bot.core.settings import TelegramSettings

log = logging.getLogger(__name__)
T = TypeVar("T")

RETRY_DELAYS = (0.5, 1.0, 2.0, 4.0)
MAX_FLOOD_WAITS = 10


class _Request(HTTPXRequest):
    """The library would take a proxy's 404 for a bad token and its 403 for a ban, and would quote its page."""

    async def do_request(self, url: str, method: str, *args: Any, **kwargs: Any) -> tuple[int, bytes]:
        status, body = await super().do_request(url, method, *args, **kwargs)
        if method != "POST":  # a file
            return status, body
        # Telegram's own 404 means a malformed token, which only logging in can meet.
        if not _is_from_telegram(status, body) or (status == 404 and not url.endswith("/getMe")):
            raise NetworkError(f"Status {status}, with no answer from the Bot API")
        return status, body


def _is_from_telegram(status: int, body: bytes) -> bool:
    try:
        answer = json.loads(body.decode(errors="replace"))
    except ValueError:
        return False
    return isinstance(answer, dict) and "ok" in answer and (status >= 300 or "result" in answer)


class Client(Bot):
    async def raw_updates(self, seconds: int, **parameters: object) -> Any:
        """Unparsed, since `get_updates` fails a whole batch for one update, and then logs all of its text."""
        return await self._post("getUpdates", {"timeout": seconds, **parameters}, read_timeout=seconds + 5)


def make_bot(token: str, settings: TelegramSettings) -> Client:
    # Both libraries log URLs, which hold the token: httpx at INFO, the other at DEBUG.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    logging.getLogger("telegram").setLevel(logging.INFO)
    # This one prints a traceback when a download gets an error page.
    logging.getLogger("telegram.request.BaseRequest").setLevel(logging.CRITICAL)
    base = str(settings.api_base or "https://api.telegram.org").rstrip("/")
    return Client(
        token,
        base_url=f"{base}/bot",
        base_file_url=f"{base}/file/bot",
        # Patient, because a send that times out may have arrived, and its retry would be a duplicate.
        request=_Request(read_timeout=30, pool_timeout=30),
        get_updates_request=_Request(connection_pool_size=1),
    )


async def retrying(call: Callable[[], Awaitable[T]]) -> T:
    """Wait out flood control, and retry server and network faults.

    Nothing is paced in advance: Telegram allows bursts, and says how long to wait when it has had enough.
    """
    delays = list(RETRY_DELAYS)
    flood_waits = 0
    while True:
        try:
            return await call()
        except RetryAfter as error:
            flood_waits += 1
            if flood_waits > MAX_FLOOD_WAITS:
                raise
            await asyncio.sleep(seconds_to_wait(error))
        except NetworkError as error:
            if isinstance(error, BadRequest) or not delays:  # the library counts a 400 as a network error
                raise
            await asyncio.sleep(delays.pop(0))


async def optional(what: str, call: Awaitable[object], level: int = logging.DEBUG) -> None:
    """Make a call that the bot can do without."""
    try:
        await call
    except Exception as error:
        log.log(level, "Telegram: could not %s: %s", what, describe(error))


def undelivered(what: str, error: TelegramError) -> DeliveryError:
    is_outage = isinstance(error, RetryAfter | NetworkError) and not isinstance(error, BadRequest)
    return DeliveryError(f"Telegram did not {what}: {describe(error)}", is_temporary=is_outage)


def seconds_to_wait(error: RetryAfter) -> float:
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


def describe(error: Exception) -> str:
    """One line without the token, which a proxy's error page may repeat."""
    if not isinstance(error, TelegramError):
        return f"an answer that cannot be read: {type(error).__name__}"
    return re.sub(r"\d+(:|%3A)[\w-]{20,}", "<token>", " ".join(error.message.split()))[:200]
