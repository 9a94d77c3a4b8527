"""Lets background calls to a chat model give way to people's questions."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")


class BackgroundGate:
    def __init__(self) -> None:
        self._questions = 0
        self._quiet = asyncio.Event()
        self._quiet.set()
        self._interruptible: set[asyncio.Task[Any]] = set()

    @contextmanager
    def question(self) -> Iterator[None]:
        self._questions += 1
        self._quiet.clear()
        for task in self._interruptible:
            task.cancel()
        try:
            yield
        finally:
            self._questions -= 1
            if not self._questions:
                self._quiet.set()

    async def background(self, work: Callable[[], Coroutine[Any, Any, Result]], *, interruptible: bool) -> Result:
        """Starts `work` when nobody is waiting for an answer. If interruptible, it is redone after a question."""
        while True:
            while self._questions:
                await self._quiet.wait()
            task = asyncio.create_task(work())
            if interruptible:
                self._interruptible.add(task)
            try:
                await asyncio.wait([task])
            finally:
                task.cancel()
                self._interruptible.discard(task)
            if not task.cancelled():
                return task.result()
