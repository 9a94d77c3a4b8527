"""Reads the screenshots that come with a question, and says what was read."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from bot.core.platform import DeliveryError, TooLargeError
from bot.core.settings import Settings
from rag import DocentError, Phrases, PictureTooLargeError, read_picture
from rag.text import redact

log = logging.getLogger(__name__)

MOST_FILES = 3  # pictures, and as many text files
Load = Callable[[int], Awaitable[bytes]]  # Given the most bytes; past them it raises TooLargeError.


@dataclass
class Seen:
    text: str = ""  # joins the question
    note: str = ""  # opens the reply: what was read, and why anything was not
    jpegs: list[bytes] = field(default_factory=list, repr=False)  # for a chat model with vision
    has_secret: bool = False


async def look_at(pictures: Sequence[Load], settings: Settings, phrases: Phrases) -> Seen:
    """A picture that cannot be read costs only itself."""
    seen, texts, problems, megabytes = Seen(), [], [], settings.limits.picture_mb
    if len(pictures) > MOST_FILES:
        problems.append(phrases("too_many_files", limit=MOST_FILES))
    for load in pictures[:MOST_FILES]:
        if not megabytes:
            return Seen(note=phrases("no_images"))
        try:
            picture = await read_picture(await load(megabytes * 10**6))
        except (TooLargeError, PictureTooLargeError):
            problems.append(phrases("picture_too_large", limit=megabytes, pixels=PictureTooLargeError.megapixels))
        except DeliveryError as error:
            log.warning("Could not download a picture: %s", error)
            problems.append(phrases("no_download"))
        except DocentError as error:
            log.warning("Could not read a picture: %s", error)
            problems.append(phrases("bad_picture"))
        else:
            texts += [picture.text] if picture.text else []
            problems += [] if picture.text else [phrases("picture_no_text")]
            seen.jpegs += [picture.jpeg] if picture.jpeg else []
            seen.has_secret |= picture.has_secret
    seen.text = redact(joined := "\n".join(texts))
    if seen.text != joined:  # It spans two pictures.
        seen.jpegs, seen.has_secret = [], True
    shown = [f"{phrases('picture_read')}\n```\n{seen.text.replace('`', chr(39))}\n```"] if seen.text else []
    seen.note = "\n".join([*shown, *dict.fromkeys(problems)])
    return seen
