"""The real process between the loopback platforms and the scripted model."""

import asyncio
import gc
import os
import shutil
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from bench.load_chats import DiscordChats, Exchange, TelegramChats
from bench.load_model import script
from rag.sqlite import read_only
from tests.fakes import discord_server, telegram_server
from tests.fakes.model_server import ModelServer

ROOT = Path(__file__).parents[1]


class Stage:
    """Add channels before `serving`."""

    def __init__(self, folder: Path, docs: Path | None, model_seconds: float) -> None:
        """The project is examples/ and `docs`. Its index is kept between runs, and its state is not."""
        self.folder = folder
        self.platforms = DiscordChats(), TelegramChats()
        self.model: Any = ModelServer()
        script(self.model, model_seconds)
        shutil.rmtree(folder / "docs", ignore_errors=True)
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("data", ".*"))
        if docs:
            shutil.copytree(docs, folder / "docs" / "given")
        for file in folder.glob("data/state.db*"):
            file.unlink()
        gc.disable()  # The stand-ins keep every message, and a pause here would count as the bot's.

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[int]:
        """Gives the process id, once both platforms are connected."""
        discord, telegram = (each.server for each in self.platforms)
        async with discord, telegram, self.model:
            with (self.folder / "config.toml").open("a") as config:
                config.write(f"{discord.config}{telegram.config}{self.model.config}[index]\nquestions = 0\n")
                config.write(f"[access]\npublic = true\noperators = {[each.operator_key for each in self.platforms]}\n")
            tokens = {"DISCORD_TOKEN": discord_server.TOKEN, "TELEGRAM_TOKEN": telegram_server.TOKEN}
            with (self.folder / "bot.log").open("w") as log:
                async with self.process("bench.load_launcher", tokens=tokens, stdout=log, stderr=log) as bot:
                    while not (discord.commands and self.log.count(": connected as") == 2):
                        if bot.returncode is not None:
                            raise RuntimeError(f"The bot ended:\n{self.log}")
                        await asyncio.sleep(0.1)
                    yield bot.pid

    @asynccontextmanager
    async def process(
        self, *command: str, tokens: dict[str, str] | None = None, **pipes: Any
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        own = ("DOCENT_", "DISCORD_", "TELEGRAM_")
        environment = {key: value for key, value in os.environ.items() if not key.startswith(own)}
        environment |= {"PYTHONPATH": str(ROOT)} | (tokens or {})
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", *command, cwd=self.folder, env=environment, **pipes
        )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), 3)
                process.kill()
            await process.wait()

    def open_questions(self) -> int:
        with closing(read_only(self.folder / "data" / "state.db")) as db:
            return int(db.execute("SELECT count(job) FROM jobs").fetchone()[0])

    def longest_stall(self, since: float) -> tuple[float, float, float]:
        """Of the event loop: its milliseconds, those spent computing, and the seconds from `since` to it."""
        rows = [map(float, line.split()) for line in (self.folder / "stalls.txt").read_text().splitlines()]
        return max(((late * 1000, cpu * 1000, at - since) for at, late, cpu in rows if at >= since), default=(0, 0, 0))

    @property
    def log(self) -> str:
        return (self.folder / "bot.log").read_text()


async def finished(exchanges: Iterable[Exchange]) -> None:
    for exchange in exchanges:
        await exchange.done.wait()
