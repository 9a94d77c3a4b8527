"""Reads attached text or log files as part of a question."""

import asyncio
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

from bot.core.event import Event, RefusedError, redact_and_tell
from bot.core.messages import Attachment, Incoming
from bot.core.platform import DeliveryError, TooLargeError
from bot.core.settings import Settings
from rag import DocentError
from rag.text import decode

log = logging.getLogger(__name__)

_EXCERPT = 1200  # characters
_MOST_FILES = 3
_TELLING = re.compile(r"error|exception|fatal|fail|panic|denied|refused|cannot|unable|not found", re.I)


def files_of(message: Incoming) -> list[Attachment]:
    """The attachments that may hold text."""
    return [each for each in message.attachments if not each.is_image]


async def with_files_read(event: Event, settings: Settings) -> Incoming:
    """The message, with what matters of its files after its text. Raises RefusedError."""
    message = event.message
    files, limit = files_of(message), settings.limits.attachment_kb * 1000
    unfit = RefusedError("bad_attachment", limit=settings.limits.attachment_kb)
    if len(files) > _MOST_FILES:
        raise RefusedError("too_many_files", limit=_MOST_FILES)
    if any(each.size > limit for each in files):
        raise unfit
    try:
        contents = [await event.platform.download(each, limit) for each in files]
        attached, had_secret = await asyncio.get_running_loop().run_in_executor(_reader(), _read, contents)
    except (TooLargeError, DocentError):
        raise unfit from None
    except DeliveryError as error:
        log.warning("Could not download an attachment in %s: %s", message.place.key, error)
        raise RefusedError("no_download") from None
    if had_secret:
        event.warning.is_owed = True
    return replace(message, text=f"{message.text}\n{attached}".strip()[: settings.question_characters], attachments=())


@cache
def _reader() -> ThreadPoolExecutor:
    """One thread, so that a pile of files takes no more than that from the event loop and the searches."""
    return ThreadPoolExecutor(1, "attachments")


def _read(contents: list[bytes]) -> tuple[str, bool]:
    texts, found = zip(*(redact_and_tell(decode(content)) for content in contents), strict=True)
    return _excerpt("\n".join(texts)), any(found)


def _excerpt(text: str) -> str:
    """A short file whole. Of a log, its errors, else its end."""
    if len(text) <= _EXCERPT:
        return text.strip()
    errors = dict.fromkeys(line.strip()[:300] for line in text.splitlines() if _TELLING.search(line))
    return ("\n".join(errors) or text)[-_EXCERPT:].strip()
