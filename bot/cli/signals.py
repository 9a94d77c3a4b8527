"""Stopping on a signal."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress


def on_signal(number: signal.Signals, action: Callable[[], object]) -> None:
    with suppress(NotImplementedError):  # Windows
        asyncio.get_running_loop().add_signal_handler(number, action)


def cancel_on_sigterm() -> None:
    """So that the command cleans up, where it would be killed on the spot."""
    if task := asyncio.current_task():
        on_signal(signal.SIGTERM, task.cancel)
