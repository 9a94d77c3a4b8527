"""Several adapters, each on its own shards of one stand-in Discord."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bot.core.messages import Reply
from bot.discord.settings import DiscordSettings
from rag import DocentError
from tests.fakes.discord_rig import Bot
from tests.fakes.discord_server import DiscordServer
from tests.fakes.process import PATIENCE, eventually


@asynccontextmanager
async def sharded(server, *shard_ids):
    bot = Bot(server, shard_count=2, shard_ids=shard_ids)
    try:
        await eventually(lambda: bot.platform.is_ready or bot.task.done())
        yield bot
    finally:
        bot.stop.set()
        await asyncio.wait_for(bot.task, PATIENCE)


async def test_each_hears_its_shard_and_replies_on_any_and_one_registers_the_commands():
    async with DiscordServer() as server:
        channels = [server.add_channel(guild=server.add_guild(server.alice, shard=shard)) for shard in (0, 1)]
        async with sharded(server, 1) as second, sharded(server, 0) as first:
            await server.mention(server.alice, channels[0], "zero")
            await server.mention(server.alice, channels[1], "one")
            zero, one = await first.heard(), await second.heard()
            assert (zero.text, one.text) == ("zero", "one")
            await first.show(one.address, Reply("Done."), await second.show(one.address, Reply("A draft")))
            assert channels[1].text == "Done."
            await eventually(lambda: server.commands)
            assert first.core.events.empty() and second.core.events.empty()
        assert sum(request.endswith("/commands") for request in server.requests) == 1


async def test_a_count_alone_runs_every_shard(monkeypatch):
    monkeypatch.setattr("discord.Client.before_identify_hook", lambda *_, **__: asyncio.sleep(0))
    async with DiscordServer() as server, sharded(server):
        assert [session.shard for session in server.sessions] == [(0, 2), (1, 2)]


@pytest.mark.parametrize("settings", [{}, {"shard_count": 1}])
async def test_too_few_shards_names_the_setting(settings):
    async with DiscordServer() as server:
        server.least_shards = 2
        with pytest.raises(DocentError, match="Set shard_count"):
            await asyncio.wait_for(Bot(server, **settings).task, PATIENCE)


@pytest.mark.parametrize("count", [None, 2])
def test_a_shard_must_exist(count):
    with pytest.raises(ValueError, match="needs a shard_count"):
        DiscordSettings(shard_count=count, shard_ids=[2])
