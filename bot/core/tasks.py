"""Background tasks, and waiting with a limit."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

_Result = TypeVar("_Result")


async def is_set_within(event: asyncio.Event, seconds: float) -> bool:
    try:
        return await asyncio.wait_for(event.wait(), seconds)
    except TimeoutError:
        return False


class Tasks(set[asyncio.Task[Any]]):
    """Holds each task until it ends, since the event loop keeps only a weak reference."""

    def start(self, work: Coroutine[Any, Any, _Result]) -> asyncio.Task[_Result]:
        self.add(task := asyncio.create_task(work))
        task.add_done_callback(self.discard)
        return task

    async def wait(self) -> None:
        """Returns when none is left, counting those that start meanwhile."""
        while running := [task for task in self if not task.done()]:
            await asyncio.wait(running)

    async def cancel(self) -> None:
        """Cancels them all, and waits for them to end."""
        for task in self:
            task.cancel()
        await asyncio.gather(*self, return_exceptions=True)
