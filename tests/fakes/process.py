"""Runs the real `docent` process on a small project."""

import asyncio
import os
import re
import signal
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

COMMAND = [sys.executable, str(Path(__file__).parents[2] / "main.py")]
PATIENCE = 90  # seconds; only a failing test waits this long

DOCS = {
    "docker.md": """# Docker

## Install Docker on Linux

To install Docker on Linux, run `apt install docker.io` and add yourself to the docker group.

## Install Docker on Windows

To install Docker on Windows, download Docker Desktop and switch on WSL 2.
""",
    "billing.md": """# Billing

## Invoices

Invoices are sent by email on the first day of each month. Pay them by card or bank transfer.

## The billing app on Windows

The billing app on Windows keeps receipts in the Documents folder.
""",
    "supply.md": "# Supply\n\nThe maximum supply is 84 million coins.\n",
    "webhooks.md": "# Webhooks\n\nA failed webhook delivery is retried five times, one minute apart.\n",
}
QUOTED_SUPPLY = "[1]\nThe maximum supply is 84 million coins."  # as quoted with no chat model, after its heading


def write_project(folder, config="", docs=DOCS):
    """Writes the documents and a config.toml that ends with `config`."""
    for name, text in docs.items():
        path = folder / "docs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    (folder / "config.toml").write_text(f'sources = [{{ path = "docs" }}]\n{config}', encoding="utf-8")
    return folder


async def _start(folder, args, env, **pipes):
    inherited = {key: value for key, value in os.environ.items() if not re.match("DOCENT_|DISCORD_|TELEGRAM_", key)}
    return await asyncio.create_subprocess_exec(*COMMAND, *args, cwd=folder, env=inherited | env, **pipes)


@dataclass
class Result:
    code: int
    out: str
    err: str


async def docent(folder, *args, stdin="", **env):
    """Runs one command to its end."""
    pipe = asyncio.subprocess.PIPE
    process = await _start(folder, args, env, stdin=pipe, stdout=pipe, stderr=pipe)
    out, err = await asyncio.wait_for(process.communicate(stdin.encode()), PATIENCE)
    return Result(process.returncode, out.decode(), err.decode())


async def eventually(check, describe=lambda: ""):
    """Waits for `check()` to return something true, and returns that."""
    for _ in range(PATIENCE * 50):
        if found := check():
            return found
        await asyncio.sleep(0.02)
    raise AssertionError(f"It never happened.\n{describe()}")


class Running:
    def __init__(self, process):
        self.process = process
        self.log = ""
        self._reader = asyncio.create_task(self._read())

    async def _read(self):
        async for line in self.process.stdout:
            self.log += line.decode()

    async def logged(self, pattern):
        """Waits for the log to match, and returns the match."""
        await eventually(lambda: re.search(pattern, self.log) or self._reader.done(), lambda: self.log)
        match = re.search(pattern, self.log)
        assert match, f"The process ended without logging {pattern!r}:\n{self.log}"
        return match

    async def until(self, check, describe=lambda: ""):
        """Like `eventually`, but fails as soon as the log holds a traceback."""

        def checked():
            assert "Traceback" not in self.log, self.log
            return check()

        return await eventually(checked, lambda: f"{self.log}\n{describe()}")

    async def stop(self, how=signal.SIGTERM):
        """Signals the process and returns its exit status."""
        if self.process.returncode is None:
            self.process.send_signal(how)
        await asyncio.wait_for(self._reader, PATIENCE)
        return await self.process.wait()


@asynccontextmanager
async def running(folder, *args, **env):
    """`async with running(folder, DISCORD_TOKEN="...") as bot:` keeps the process up for the block."""
    pipes = {"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.PIPE}
    bot = Running(await _start(folder, args, env, stderr=asyncio.subprocess.STDOUT, **pipes))
    try:
        yield bot
    finally:
        print(bot.log)  # pytest shows it when the test fails
        await bot.stop(signal.SIGKILL)
