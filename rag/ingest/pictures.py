"""Reads the pictures that members send, in a child process that starts on demand and ends when it is idle."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache

from rag.errors import DocentError
from rag.ingest.formats.worker import Worker

_SECONDS = 20
_MEGABYTES = 700
_IDLE_SECONDS = 300


@dataclass(frozen=True)
class Picture:
    text: str  # the lines that matter, without secrets
    has_secret: bool = False
    jpeg: bytes = field(default=b"", repr=False)  # a copy for a chat model; none if it has a secret


class PictureTooLargeError(DocentError):
    megapixels = 25


async def read_picture(data: bytes) -> Picture:
    """One at a time. Raises DocentError if it is no picture, or is past a limit."""
    thread, worker = _reader()
    return await asyncio.get_running_loop().run_in_executor(thread, worker.run, "rag.ingest.formats.picture", data)


@cache
def _reader() -> tuple[ThreadPoolExecutor, Worker]:
    return ThreadPoolExecutor(1, "pictures"), Worker(_SECONDS, _MEGABYTES, _IDLE_SECONDS)
