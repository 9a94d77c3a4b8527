"""Reading from and writing to the terminal, or a pipe."""

import asyncio
import re
import sys
import threading
from concurrent.futures import Future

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
