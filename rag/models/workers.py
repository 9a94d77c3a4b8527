"""The threads that local models run on: one for each usable core, shared by all models, and one for triage."""

import asyncio
import functools
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# A long job queues this many texts at a time, so that a question waits for one batch at most.
_BATCH = 64
# Enough to keep the thread busy. With more, a backlog would come back to the event loop all in one turn.
_TRIAGE_AT_ONCE = 4

_shares: WeakValueDictionary[str | None, asyncio.Semaphore] = WeakValueDictionary()  # by owner; None is triage
_share: ContextVar[asyncio.Semaphore | None] = ContextVar("share", default=None)
_is_triage = ContextVar("is_triage", default=False)


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The cores this process may use. A container sees all of the host's, whatever its quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = quota_file.read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):  # no cgroup, or a quota of "max"
        return cores


def _give_way(niceness: int) -> None:
    """So that the event loop gets a core at once. On Linux, each thread has its own priority."""
    if sys.platform == "linux":
        os.nice(niceness)


@functools.cache
def _threads() -> int:
    return usable_cores()


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_threads(), "model", _give_way, (5,))


@functools.cache
def _triage_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "triage", _give_way, (1,))


def work_for(owner: str) -> None:
    """Puts this task's texts in a line with `owner`'s others, so that a crowd of them delays nobody else's."""
    _share.set(_shares.setdefault(owner, asyncio.Semaphore(2 * _threads())))  # enough to keep every thread busy


@contextmanager
def triage() -> Iterator[None]:
    """Gives the block's texts a thread of their own. For the few short ones that decide whether a search is needed.

    Behind the searches they would hold up every message, and ahead of them a flood of chatter would stop all answers.
    """
    before = _is_triage.set(True)
    try:
        yield
    finally:
        _is_triage.reset(before)


async def map_texts(function: Callable[[str], T], texts: Sequence[str]) -> list[T]:
    """`function` of each text, in order, computed off the event loop."""
    pool, share = _pool(), _share.get()
    if _is_triage.get() and len(texts) <= _TRIAGE_AT_ONCE:  # A whole FAQ that has changed needs every core.
        pool, share = _triage_pool(), _shares.setdefault(None, asyncio.Semaphore(_TRIAGE_AT_ONCE))

    async def compute(text: str) -> T:
        async with share or nullcontext():
            return await asyncio.get_running_loop().run_in_executor(pool, function, text)

    results: list[T] = []
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        results += await asyncio.gather(*map(compute, batch))
    return results
