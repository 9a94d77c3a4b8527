"""Runs `docent`, and writes the time and length of each stall of its event loop to stalls.txt."""

import argparse
import asyncio
import time
from pathlib import Path
from unittest.mock import patch

from bot.cli import app, serve

_TICK = 0.005
_serve = serve.run


async def _watch() -> None:
    with Path("stalls.txt").open("w", buffering=1) as stalls:
        while True:
            before, worked = time.monotonic(), time.thread_time()
            await asyncio.sleep(_TICK)
            if (late := time.monotonic() - before - _TICK) > _TICK:
                # The thread's own CPU time tells blocking work from waiting for a core or the GIL.
                print(before, late, time.thread_time() - worked, file=stalls)


async def _serve_watched(arguments: argparse.Namespace) -> int:
    watcher = asyncio.create_task(_watch())
    try:
        return await _serve(arguments)
    finally:
        watcher.cancel()


if __name__ == "__main__":
    with patch.object(serve, "run", _serve_watched):
        app.main()
