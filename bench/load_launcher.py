"""Runs `docent`, and writes the time and length of each stall of its event loop to stalls.txt."""

import asyncio
import sys
import time
from collections.abc import Awaitable
from pathlib import Path
from unittest.mock import patch

from bot.cli import app

_TICK = 0.005
_run = asyncio.run


async def _watch() -> None:
    with Path("stalls.txt").open("w", buffering=1) as stalls:
        while True:
            before, worked = time.monotonic(), time.thread_time()
            await asyncio.sleep(_TICK)
            if (late := time.monotonic() - before - _TICK) > _TICK:
                # The thread's own CPU time tells blocking work from waiting for a core or the GIL.
                print(before, late, time.thread_time() - worked, file=stalls)


async def _watched(command: Awaitable[int]) -> int:
    watcher = asyncio.create_task(_watch())
    try:
        return await command
    finally:
        watcher.cancel()


if __name__ == "__main__":
    if "numpy" in sys.modules:
        sys.exit("numpy was loaded before `docent` could limit its threads. They would spin, and spoil every figure.")
    with patch.object(asyncio, "run", lambda command: _run(_watched(command))):
        app.main()
