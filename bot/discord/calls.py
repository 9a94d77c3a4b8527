"""The ways a call to Discord fails, and the one call that discord.py cannot make: a download with a limit."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord

from bot.core.messages import Attachment
from bot.core.platform import DeliveryError, TooLargeError

log = logging.getLogger(__name__)

CALL_FAILED = (discord.HTTPException, aiohttp.ClientError, OSError)
DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(total=60)

UNKNOWN_MESSAGE = 10008
TOKEN_EXPIRED = (10015, 50027)  # Unknown Webhook, Invalid Webhook Token
REPLY_REFUSED = 160002  # a reply needs Read Message History
THREAD_EXISTS = 160004
FILES_REFUSED = (403, 413)  # HTTP statuses: no Attach Files permission, too large


@contextmanager
def required(what: str) -> Iterator[None]:
    """Turns a failed call into a DeliveryError."""
    try:
        yield
    except CALL_FAILED as error:
        is_temporary = not isinstance(error, discord.HTTPException) or is_outage(error.status)
        # Not chained: the address of a file or a webhook is a secret, and aiohttp's errors hold it.
        raise DeliveryError(f"Discord would not {what}: {describe(error)}", is_temporary=is_temporary) from None


@contextmanager
def optional(what: str) -> Iterator[None]:
    """Logs a failed call that the bot can do without."""
    try:
        yield
    except CALL_FAILED as error:
        log.warning("Discord: could not %s: %s", what, describe(error))


def is_outage(status: int) -> bool:
    return status == 429 or status >= 500


def describe(error: Exception) -> str:
    """An error as one short line. A proxy's can be a whole web page, and aiohttp's can hold a token in a URL."""
    if isinstance(error, discord.HTTPException):
        return " ".join(str(error).split())[:200] if error.code else f"status {error.status}"
    return str(error) if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__


async def download(attachment: Attachment, limit: int) -> bytes:
    """Fetches a file from its signed address, which needs no token."""
    if attachment.size > limit:
        raise TooLargeError(limit)
    data = bytearray()
    with required("hand over the file"):
        async with aiohttp.request("GET", attachment.handle, timeout=DOWNLOAD_TIMEOUT) as response:
            if response.status != 200:
                raise discord.HTTPException(response, None)
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > limit:
                    raise TooLargeError(limit)
    return bytes(data)
