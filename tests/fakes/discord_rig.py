"""The Discord adapter, connected to the stand-in server."""

import asyncio
import logging
from contextlib import asynccontextmanager

import pytest

from bot.core.settings import DiscordSettings
from bot.discord import connection, interactions
from bot.discord.adapter import DiscordPlatform
from tests.fakes.discord_server import (
    TOKEN,
    DiscordServer,
)
from tests.fakes.process import PATIENCE, eventually
from tests.fakes.roll import Roll


class Core(Roll):
    def __init__(self):
        super().__init__()
        self.events = asyncio.Queue()
        self.suggestions = []
        self.act = None
        self.offered = None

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


@pytest.fixture
async def server(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "bot")
    monkeypatch.setattr(connection, "FIRST_RETRY_SECONDS", 0.01)
    for deadline in ("SUGGEST_SECONDS", "FORM_SECONDS"):
        monkeypatch.setattr(interactions, deadline, PATIENCE)
    monkeypatch.setattr("discord.client.ExponentialBackoff.delay", lambda _: 0.01)
    async with DiscordServer() as server:
        yield server
    assert not server.pings
    assert not [each for channel in server.channels.values() for each in channel.from_bot if each.has_preview]
    assert "Ignoring exception" not in "".join(record.getMessage() for record in caplog.get_records("call"))


@pytest.fixture
async def bot(server):
    async with connected(server) as bot:
        yield bot
