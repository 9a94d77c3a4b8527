"""Starting, staying connected and stopping."""

import asyncio

import pytest

from bot.core.messages import Reply
from bot.core.platform import DeliveryError
from rag import DocentError
from tests.fakes.discord_rig import Bot, connected
from tests.fakes.discord_server import (
    GRANTED,
    MESSAGE_CONTENT,
    bits,
)
from tests.fakes.process import eventually


async def test_start_logs_the_invite_and_registers_the_commands(server, caplog):
    async with connected(server):
        assert "Discord: connected as Docent" in caplog.text
        assert f"client_id={server.bot.id}&scope=bot+applications.commands&permissions={bits(GRANTED)}" in caplog.text
        assert server.commands and server.menu_entries
        assert "intent" not in caplog.text


@pytest.mark.parametrize("token", ["wrong", "", "two\nlines"])
async def test_a_bad_token_gets_one_line(server, token):
    with pytest.raises(DocentError, match=r"^Discord refused the token\..*DISCORD_TOKEN\.$"):
        await Bot(server, token).task


async def test_a_token_reset_while_running_gets_the_same_line(server):
    with pytest.raises(DocentError, match="refused the token"):
        async with connected(server) as bot:
            await server.disconnect(4004)
            await asyncio.wait([bot.task])


async def test_a_wrong_api_base_is_named(server):
    with pytest.raises(DocentError, match=r"discord\.api_base"):
        await Bot(server, api_base=server.api_base + "/wrong").task


@pytest.mark.parametrize(
    ("request_", "status"),
    [("GET /users", 0), ("GET /users", 503), ("GET /gateway$", 503), ("GET /oauth2", 503), ("PUT", 403)],
)
async def test_failures_at_start_are_survived(server, request_, status):
    server.fail(request_, status, times=3)
    async with connected(server) as bot:
        await server.mention(server.alice, server.general, "Up?")
        assert (await bot.heard()).text == "Up?"


async def test_it_can_be_stopped_while_discord_is_down(server, caplog):
    server.fail("GET", 503, times=10_000)
    bot = Bot(server)
    await eventually(lambda: "Trying again in 0.02 s" in caplog.text)
    bot.stop.set()
    await bot.task
    with pytest.raises(DeliveryError):
        await bot.show(None, Reply("Too late"))


@pytest.mark.parametrize("flags_known", [True, False])
async def test_without_the_content_intent_it_serves_mentions_and_says_so(server, caplog, flags_known):
    server.content_intent = False
    server.fail("GET /oauth2", 503, times=0 if flags_known else 2)
    async with connected(server) as bot:
        await server.say(server.alice, server.general, "unreadable")
        await server.mention(server.alice, server.general, "readable")
        assert [(await bot.heard()).text for _ in range(2)] == ["", "readable"]
    assert "Message Content intent is off" in caplog.text
    assert [bool(each & MESSAGE_CONTENT) for each in server.identifies] == ([False] if flags_known else [True, False])


async def test_stop_finishes_the_answer_under_way(server, bot):
    async def answer_after_stop(platform, incoming):
        await bot.stop.wait()
        await platform.is_member(server.guild.id, incoming.sender)  # a round trip, in which the stop is acted on
        await platform.show(incoming.address, Reply("Finished"))

    bot.core.act = answer_after_stop
    await server.mention(server.alice, server.general, "Slow one")
    await bot.heard()
    bot.stop.set()
    await bot.task
    assert server.general.text == "Finished"


@pytest.mark.parametrize("settings", [{}, {"shard_count": 1}])
async def test_discord_outlives_an_event_and_a_frame_that_it_cannot_read(server, settings, caplog):
    async with connected(server, **settings) as bot:
        [session] = server.sessions
        await session.dispatch("MESSAGE_CREATE", {"channel_id": "my diary", "guild_id": server.guild.id})
        await server.mention(server.alice, server.general, "first")
        assert (await bot.heard()).text == "first" and server.sessions == [session]
        await session.socket.send_str("my diary")
        await eventually(lambda: set(server.sessions) - {session} and bot.platform.is_listening)
        await server.mention(server.alice, server.general, "second")
        assert (await bot.heard()).text == "second"
    assert "skipping a MESSAGE_CREATE" in caplog.text and "diary" not in caplog.text


@pytest.mark.parametrize("status", [401, 404])
async def test_one_refusal_does_not_end_discords_login(server, status):
    server.fail("GET /users/@me", status)
    async with connected(server) as bot:
        assert bot.platform.is_listening


async def test_discord_is_not_listening_while_the_gateway_is_down(server, bot):
    server.fail("GET /gateway$", 503, times=10_000)
    await server.disconnect(4000)
    await eventually(lambda: not bot.platform.is_listening)
    assert not bot.task.done()


async def test_discords_last_logins_of_the_day_are_spread_out(server, caplog):
    server.logins |= {"remaining": 10, "reset_after": 36_000_000}
    bot = Bot(server)
    await eventually(lambda: "waiting 3600 s" in caplog.text or server.identifies)
    bot.stop.set()
    await bot.task
    assert not server.identifies
