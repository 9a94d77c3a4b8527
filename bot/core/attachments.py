"""Reads an attached text or log file as part of a question."""

import re
from collections.abc import Sequence

from bot.core.messages import Attachment
from bot.core.platform import DeliveryError, Platform
from rag.errors import DocentError
from rag.files import decode

_EXCERPT = 1200  # characters
_MOST_FILES = 3
_TELLING = re.compile(r"error|exception|fatal|fail|panic|denied|refused|cannot|unable|not found", re.I)


async def attached_text(platform: Platform, attachments: Sequence[Attachment], limit: int) -> str | None:
    """None if a file is too large, or is not text. Images are passed over."""
    texts = []
    for attachment in [each for each in attachments if not each.is_image][:_MOST_FILES]:
        if attachment.size > limit:
            return None
        try:
            texts.append(decode(await platform.download(attachment, limit)))
        except (DeliveryError, DocentError):
            return None
    return "\n".join(texts)


def excerpt(text: str) -> str:
    """A short file whole. Of a log, its errors, else its end."""
    if len(text) <= _EXCERPT:
        return text.strip()
    errors = dict.fromkeys(line.strip()[:300] for line in text.splitlines() if _TELLING.search(line))
    return ("\n".join(errors) or text)[-_EXCERPT:].strip()
