"""The threads that local models run on: one for each usable core, shared by all models."""

import asyncio
import functools
import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# A long job queues this many texts at a time, so that a question waits for one batch at most.
_BATCH = 64

_shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
_share: ContextVar[asyncio.Semaphore | None] = ContextVar("share", default=None)


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The cores this process may use. A container sees all of the host's, whatever its quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = quota_file.read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):  # no cgroup, or a quota of "max"
        return cores


def _give_way() -> None:
    """So that the event loop gets a core at once. On Linux, each thread has its own priority."""
    if sys.platform == "linux":
        os.nice(5)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores(), thread_name_prefix="model", initializer=_give_way)


def work_for(owner: str) -> None:
    """Puts this task's texts in a line with `owner`'s others, so that a crowd of them delays nobody else's."""
    _share.set(_shares.setdefault(owner, asyncio.Semaphore(2 * usable_cores())))  # enough to keep every thread busy


async def map_texts(function: Callable[[str], T], texts: Sequence[str]) -> list[T]:
    """`function` of each text, in order, computed off the event loop."""

    async def compute(text: str) -> T:
        async with _share.get() or nullcontext():
            return await asyncio.get_running_loop().run_in_executor(_pool(), function, text)

    results: list[T] = []
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        results += await asyncio.gather(*map(compute, batch))
    return results
