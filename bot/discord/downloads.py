"""Fetches attachments. Their addresses are signed, so they need no token and stay out of errors."""

import aiohttp

from bot.core.messages import Attachment
from bot.core.platform import DeliveryError
from bot.discord.errors import CALL_FAILED, describe

TIMEOUT = aiohttp.ClientTimeout(total=60)


async def download(attachment: Attachment, limit: int) -> bytes:
    too_large = DeliveryError(f"The file is over {limit:,} bytes.")
    if attachment.size > limit:
        raise too_large
    data = bytearray()
    try:
        # discord.py's own download cannot stop at a limit.
        async with aiohttp.ClientSession(timeout=TIMEOUT) as session, session.get(attachment.handle) as response:
            if response.status != 200:
                raise DeliveryError(f"Discord did not hand over the file: status {response.status}")
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > limit:
                    raise too_large
    except CALL_FAILED as error:
        raise DeliveryError(f"Discord did not hand over the file: {describe(error)}") from None
    return bytes(data)
