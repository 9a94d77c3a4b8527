"""The terminal, or a pipe: input, output, a progress bar, and stopping on a signal."""

import asyncio
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from rag import Progress, no_progress
from rag.text import outside_code

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


async def read_line() -> str | None:
    """None at the end of input."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()
    # Not asyncio.to_thread: on Ctrl-C the loop would wait for that thread, and so for Enter.
    threading.Thread(target=lambda: line.set_result(sys.stdin.readline()), daemon=True).start()
    return await asyncio.wrap_future(line) or None


def print_markdown(text: str) -> None:
    text = _CONTROL.sub("", text)  # A document must not drive the terminal.
    if not sys.stdout.isatty():
        print(text, flush=True)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    def as_written(prose: str) -> str:
        """Line breaks and <words> stay, as they do in the chats."""
        return re.sub(r"(?<=\S)\n(?=\S)", "  \n", re.sub(r"(?<!\\)<", r"\\<", prose))

    Console().print(Markdown(outside_code(text, as_written)))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import console, progress

    columns = ("{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Indexing", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


def on_signal(number: signal.Signals, action: Callable[[], object]) -> None:
    with suppress(NotImplementedError):  # Windows
        asyncio.get_running_loop().add_signal_handler(number, action)


def cancel_on_sigterm() -> None:
    """So that the command cleans up, where it would be killed on the spot."""
    if task := asyncio.current_task():
        on_signal(signal.SIGTERM, task.cancel)
