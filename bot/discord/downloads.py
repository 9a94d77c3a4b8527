"""Fetches attachments. Their addresses are signed, so they need no token and stay out of errors."""

import aiohttp

from bot.core.messages import Attachment
from bot.core.platform import DeliveryError, TooLargeError
from bot.discord.errors import CALL_FAILED, describe, is_outage

TIMEOUT = aiohttp.ClientTimeout(total=60)


async def download(attachment: Attachment, limit: int) -> bytes:
    if attachment.size > limit:
        raise TooLargeError(limit)
    data = bytearray()
    try:
        # discord.py's own download cannot stop at a limit.
        async with aiohttp.ClientSession(timeout=TIMEOUT) as session, session.get(attachment.handle) as response:
            if response.status != 200:
                raise DeliveryError(
                    f"Discord did not hand over the file: status {response.status}",
                    is_temporary=is_outage(response.status),
                )
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > limit:
                    raise TooLargeError(limit)
    except CALL_FAILED as error:
        raise DeliveryError(f"Discord did not hand over the file: {describe(error)}", is_temporary=True) from None
    return bytes(data)
