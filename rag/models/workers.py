"""The threads that local models run on: one for each usable core, shared by all models."""

import asyncio
import functools
import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# A long job queues this many texts at a time, so that a question waits for one batch at most.
_BATCH = 64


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


async def map_texts(function: Callable[[str], T], texts: Sequence[str]) -> list[T]:
    """`function` of each text, in order, computed off the event loop."""
    loop = asyncio.get_running_loop()
    results: list[T] = []
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        results += await asyncio.gather(*(loop.run_in_executor(_pool(), function, text) for text in batch))
    return results
