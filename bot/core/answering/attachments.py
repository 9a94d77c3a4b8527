"""Reads attached text files, logs and screenshots as part of a question."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

from bot.core.answering.pictures import MOST_FILES, Seen, look_at
from bot.core.event import Event, RefusedError, redact_and_tell
from bot.core.messages import Attachment
from bot.core.platform import DeliveryError, TooLargeError
from bot.core.settings import Settings
from bot.core.state.jobs import Job
from rag import DocentError
from rag.text import decode, log_excerpt

log = logging.getLogger(__name__)


async def read_attachments(event: Event, job: Job, settings: Settings, picture_slots: asyncio.Semaphore) -> None:
    """Puts what matters of them after the question's text. Raises RefusedError."""
    message, phrases, seen = job.message, event.phrases, Seen()
    pictures = [each for each in message.attachments if each.is_image]
    files = [each for each in message.attachments if not each.is_image]
    attached = await _read_files(event, files, settings) if files else ""
    if pictures:
        async with picture_slots:  # So that pictures are not all downloaded, only to wait in memory.
            seen = await look_at([partial(_download, event, each) for each in pictures], settings, phrases)
    event.warning.is_owed |= seen.has_secret
    text = "\n".join(filter(None, [message.text, seen.text, attached])).strip()[: settings.question_characters]
    job.message, job.note, job.pictures = replace(message, text=text, attachments=()), seen.note, tuple(seen.jpegs)
    job.is_personal, job.has_secret = True, event.warning.is_owed


async def _download(event: Event, attachment: Attachment, limit: int) -> bytes:
    if attachment.size > limit:
        raise TooLargeError(limit)
    return await event.platform.download(attachment, limit)


async def _read_files(event: Event, files: list[Attachment], settings: Settings) -> str:
    if len(files) > MOST_FILES:
        raise RefusedError("too_many_files", limit=MOST_FILES)
    try:
        contents = [await _download(event, each, settings.limits.attachment_kb * 1000) for each in files]
        attached, had_secret = await asyncio.get_running_loop().run_in_executor(_reader(), _read, contents)
    except (TooLargeError, DocentError):
        raise RefusedError("bad_attachment", limit=settings.limits.attachment_kb) from None
    except DeliveryError as error:
        log.warning("Could not download an attachment in %s: %s", event.place.key, error)
        raise RefusedError("no_download") from None
    event.warning.is_owed |= had_secret
    return attached


@cache
def _reader() -> ThreadPoolExecutor:
    """One thread, so that a pile of files takes no more than that from the event loop and the searches."""
    return ThreadPoolExecutor(1, "attachments")


def _read(contents: list[bytes]) -> tuple[str, bool]:
    texts, found = zip(*(redact_and_tell(decode(content)) for content in contents), strict=True)
    return log_excerpt("\n".join(texts)), any(found)
