"""The Discord adapter, connected to the stand-in server."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from bot.discord.adapter import DiscordPlatform
from bot.discord.settings import DiscordSettings
from rag import Phrases
from rag.languages.language import load_language
from tests.fakes.discord_server import (
    TOKEN,
)
from tests.fakes.process import PATIENCE, eventually
from tests.fakes.roll import Roll

ENGLISH = Phrases(load_language("en"), {})
LONG = "\n\n".join(f"Paragraph {number} " + "word " * 47 + "end." for number in range(20))


class Core(Roll):
    def __init__(self):
        super().__init__()
        self.events = asyncio.Queue()
        self.suggestions = []
        self.act = None
        self.offered = None

    def phrase(self, name, /, **values):
        return ENGLISH(name, **values)

    async def form(self, platform, command):
        return self.offered

    async def receive(self, platform, incoming):
        self.events.put_nowait(incoming)
        if self.act:
            await self.act(platform, incoming)

    async def suggest(self, platform, typing):
        self.events.put_nowait(typing)
        if self.suggestions is None:
            await asyncio.Event().wait()
        return self.suggestions


class Bot:
    def __init__(self, server, token=TOKEN, known=(), **settings):
        self.core, self.stop = Core(), asyncio.Event()
        self.core.known = list(known)
        settings = {"api_base": server.api_base, "gateway_url": server.gateway_url} | settings
        self.platform = DiscordPlatform(token, DiscordSettings(**settings), self.core)
        self.show = self.platform.show
        self.task = asyncio.create_task(self.platform.run(self.stop))

    async def heard(self):
        return await asyncio.wait_for(self.core.events.get(), PATIENCE)

    async def asked(self):
        """The next /ask, as the core passes it back: with its question as the text."""
        command = await self.heard()
        return replace(command, text=command.arguments["question"])


@asynccontextmanager
async def connected(server, **settings):
    def syncs():
        return sum(request.endswith("/commands") for request in server.requests)

    before, bot = syncs(), Bot(server, **settings)
    try:
        await eventually(lambda: syncs() > before or bot.task.done(), lambda: server.requests)
        yield bot
    finally:
        bot.stop.set()
        await asyncio.wait_for(bot.task, PATIENCE)
