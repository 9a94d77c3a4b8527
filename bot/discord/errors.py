"""The ways a call to Discord fails."""

import aiohttp
import discord

from bot.core.platform import DeliveryError

CALL_FAILED = (discord.HTTPException, aiohttp.ClientError, OSError)

UNKNOWN_MESSAGE = 10008
TOKEN_EXPIRED = (10015, 50027)  # Unknown Webhook, Invalid Webhook Token
REPLY_REFUSED = 160002  # a reply needs Read Message History
THREAD_EXISTS = 160004
FILES_REFUSED = (403, 413)  # HTTP statuses: no Attach Files permission, too large


def undelivered(what: str, error: Exception) -> DeliveryError:
    is_temporary = not isinstance(error, discord.HTTPException) or is_outage(error.status)
    return DeliveryError(f"Discord would not {what}: {describe(error)}", is_temporary=is_temporary)


def is_outage(status: int) -> bool:
    return status == 429 or status >= 500


def describe(error: Exception) -> str:
    """One short line. A proxy's error can be a whole web page, and aiohttp's can hold a token in a URL."""
    if isinstance(error, discord.HTTPException):
        return " ".join(str(error).split())[:200] if error.code else f"status {error.status}"
    return str(error) if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
