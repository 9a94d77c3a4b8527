"""The Bot API client, and what to do when a call fails."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from telegram import Bot
from telegram.error import BadRequest, ChatMigrated, NetworkError, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from bot.core import backoff
from bot.core.logs import without_secrets
from bot.core.platform import DeliveryError
from bot.telegram.settings import TelegramSettings
from bot.telegram.transport import transport

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_RETRIES = 4
LONGEST_DELAY = 2.0
MAX_FLOOD_WAITS = 10


class MigratedError(DeliveryError):
    """The group has become a supergroup, with another id."""

    def __init__(self, message: str, new_id: int) -> None:
        super().__init__(message)
        self.new_id = str(new_id)


class _Request(HTTPXRequest):
    """Keeps a proxy's error page from the library.

    That would take its 404 for a bad token and its 403 for a ban, and quote the page, which may repeat the token.
    """

    async def do_request(self, url: str, method: str, *args: Any, **kwargs: Any) -> tuple[int, bytes]:
        status, body = await super().do_request(url, method, *args, **kwargs)
        if method != "POST":  # a file
            return status, body if status < 300 else json.dumps({"description": f"Status {status}"}).encode()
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
        """Fetches updates unparsed, since `get_updates` fails a whole batch for one update, and logs its text."""
        return await self._post("getUpdates", {"timeout": seconds, **parameters}, read_timeout=seconds + 5)


def make_bot(token: str, settings: TelegramSettings) -> Client:
    # Both libraries log URLs, which hold the token: httpx at INFO, the other at DEBUG.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    logging.getLogger("telegram").setLevel(logging.INFO)
    base = str(settings.api_base or "https://api.telegram.org").rstrip("/")
    return Client(
        token,
        base_url=f"{base}/bot",
        base_file_url=f"{base}/file/bot",
        # Patient, because a send that times out may have arrived, and its retry would be a duplicate.
        request=_Request(read_timeout=30, pool_timeout=30, httpx_kwargs={"transport": transport()}),
        get_updates_request=_Request(connection_pool_size=1, httpx_kwargs={"transport": transport()}),
    )


async def retrying(call: Callable[[], Awaitable[T]]) -> T:
    """Makes a call, waiting out flood control and retrying server and network faults.

    Nothing is paced in advance: Telegram allows bursts, and says how long to wait when it has had enough.
    """
    delays = backoff.delays(LONGEST_DELAY)
    flood_waits = retries = 0
    while True:
        try:
            return await call()
        except RetryAfter as error:
            if (flood_waits := flood_waits + 1) > MAX_FLOOD_WAITS:
                raise
            await asyncio.sleep(seconds_to_wait(error))
        except TelegramError as error:
            if not is_outage(error) or (retries := retries + 1) > MAX_RETRIES:
                raise
            await asyncio.sleep(next(delays))


async def optional(what: str, call: Awaitable[object], level: int = logging.DEBUG) -> None:
    """Makes a call that the bot can do without."""
    try:
        await call
    except Exception as error:
        log.log(level, "Telegram: could not %s: %s", what, describe(error))


@contextmanager
def required(what: str) -> Iterator[None]:
    """Turns a failed call into a DeliveryError."""
    try:
        yield
    except TelegramError as error:
        message = f"Telegram did not {what}: {describe(error)}"
        if isinstance(error, ChatMigrated):
            raise MigratedError(message, error.new_chat_id) from None
        raise DeliveryError(message, is_temporary=is_outage(error)) from None  # The cause may hold the token.


def is_outage(error: TelegramError) -> bool:
    # The library counts a 400 as a network error.
    return isinstance(error, RetryAfter | NetworkError) and not isinstance(error, BadRequest)


def says(error: BadRequest, *phrases: str) -> bool:
    """Whether the error holds one of the phrases. The Bot API tells its 400s apart only by their wording."""
    return any(phrase in error.message.lower() for phrase in phrases)


def seconds_to_wait(error: RetryAfter) -> float:
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


def describe(error: Exception) -> str:
    """An error as one short line, with no secret in it."""
    if not isinstance(error, TelegramError):
        return f"an answer that cannot be read: {type(error).__name__}"
    return without_secrets(" ".join(error.message.split()))[:200]
