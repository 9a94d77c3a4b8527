"""The adapter alone: the real discord.py between the stand-in server and a core that only takes notes."""

import logging

import pytest

from bot.core import backoff
from bot.discord import connection, interactions
from tests.fakes.discord_rig import connected
from tests.fakes.discord_server import DiscordServer
from tests.fakes.process import PATIENCE


@pytest.fixture
async def server(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "bot")
    monkeypatch.setattr(backoff, "FIRST_SECONDS", 0.01)
    monkeypatch.setattr(connection, "READY_SECONDS", 0.01)
    for deadline in ("SUGGEST_SECONDS", "FORM_SECONDS"):
        monkeypatch.setattr(interactions, deadline, PATIENCE)
    monkeypatch.setattr("discord.client.ExponentialBackoff.delay", lambda _: 0.01)
    async with DiscordServer() as server:
        yield server
    assert not server.pings
    assert not [each for channel in server.channels.values() for each in channel.from_bot if each.has_preview]
    logged = "".join(record.getMessage() for record in caplog.get_records("call"))
    assert "Ignoring exception" not in logged and "could not take a command" not in logged


@pytest.fixture
async def bot(server):
    async with connected(server) as bot:
        yield bot


@pytest.fixture
async def address(server, bot):
    await server.mention(server.alice, server.general, "Why?")
    return (await bot.heard()).address
