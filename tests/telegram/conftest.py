"""The adapter alone: the real python-telegram-bot between the stand-in server and a core that only takes notes."""

import warnings

import pytest
from telegram.warnings import PTBDeprecationWarning

from bot.core import backoff
from bot.telegram import adapter, client
from tests.fakes.process import PATIENCE, eventually
from tests.fakes.telegram_rig import Rig
from tests.fakes.telegram_server import TelegramServer


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_SECONDS", 0.001)
    monkeypatch.setattr(adapter, "PRESS_SECONDS", PATIENCE)
    # The library warns about its own `retry_after` whenever it raises RetryAfter.
    warnings.simplefilter("ignore", PTBDeprecationWarning)


@pytest.fixture(scope="module")
async def shared():
    async with TelegramServer() as server, (rig := Rig(server)).running():
        yield rig


@pytest.fixture
def rig(shared):
    """A running adapter and a fresh group."""
    shared.reset()
    return shared


@pytest.fixture
async def idle():
    """An adapter that has not been started, on a server of its own."""
    async with TelegramServer() as server:
        yield Rig(server)


@pytest.fixture
async def solo(idle, monkeypatch):
    """A running adapter on a server of its own, which retries no call."""
    monkeypatch.setattr(client, "MAX_RETRIES", 0)
    monkeypatch.setattr(client, "MAX_FLOOD_WAITS", 0)
    async with idle.running():
        await eventually(lambda: idle.server.called("getUpdates"))
        yield idle
