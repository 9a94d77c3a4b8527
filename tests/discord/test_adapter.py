"""What else the core asks and is told: membership, typing, private messages and the bot's servers."""

import pytest

from bot.core.messages import Attachment, Person, Reply
from bot.core.platform import TooLargeError
from tests.fakes.discord_rig import connected
from tests.fakes.process import eventually
from tests.fakes.roll import is_temporary, note


async def test_is_member(server, bot):
    assert await bot.platform.is_member(server.guild.id, Person(server.bob.key, "bob"))
    assert not await bot.platform.is_member(server.guild.id, Person("discord:1", "stranger"))
    assert not await bot.platform.is_member(server.guild.id, Person(f"telegram:{server.bob.id}", "bob"))


async def test_typing_shows_and_never_fails(server, bot, address):
    server.fail("POST .*/typing", 403)
    async with bot.platform.typing(address):
        await eventually(lambda: any(request.endswith("/typing") for request in server.requests))
    async with bot.platform.typing(address):
        await eventually(lambda: server.general.typing)


async def test_discord_reports_removal_but_not_an_unavailable_server(server):
    other = server.add_guild()
    async with connected(server) as bot:
        left = note(bot.core, "community_left")
        await server.remove_bot(server.guild, only_unavailable=True)
        await server.remove_bot(other)
        assert await eventually(lambda: left) == [other.id]


async def test_discord_tells_a_person_each_time(server, bot):
    chat = server.dm(server.alice)
    for text in ("One", "Two"):
        await bot.platform.tell(server.alice.key, Reply(text))
    assert chat.text == "One\nTwo"
    assert not await is_temporary(bot.platform.tell("discord:1", Reply("Nobody")))
    server.fail("POST /users/@me/channels", 503)
    assert await is_temporary(bot.platform.tell(server.bob.key, Reply("Later")))


async def test_discord_tells_an_outage_from_a_stranger_and_from_a_large_file(server, bot):
    [file] = (await server.say(server.bob, server.general, "", files={"a.log": b"12345"})).attachments
    file = Attachment("a.log", 0, file["url"])
    for status in (503, 403, 404):
        server.fail("GET /guilds", status)
        assert await is_temporary(bot.platform.is_member(server.guild.id, Person(server.bob.key, "bob"))), status
    server.fail("GET /attachments", 503)
    assert await is_temporary(bot.platform.download(file, 5))
    with pytest.raises(TooLargeError):
        await bot.platform.download(file, 4)


@pytest.mark.parametrize("settings", [{}, {"shard_count": 2, "shard_ids": [0]}])
async def test_discord_finds_removals_at_start_among_its_own_shards_and_reports_a_return(server, settings):
    elsewhere, removed, down, kept = (server.add_guild(shard=shard) for shard in (1, 0, 0, 0))
    server.guilds.remove(removed)
    down.is_available = False
    async with connected(server, known=[each.id for each in (elsewhere, removed, down, kept)], **settings) as bot:
        await eventually(lambda: kept.id in bot.core.presence)
        expected = {removed.id: False, down.id: True, kept.id: True}
        assert bot.core.presence == expected | ({} if settings else {elsewhere.id: True})
        await server.add_bot(removed)
        await eventually(lambda: bot.core.presence[removed.id])


async def test_only_a_channel_of_the_same_server_can_be_named(server):
    foreign = server.add_channel(guild=server.add_guild())
    async with connected(server) as bot:
        await server.mention(server.alice, server.general, "Here")
        here = (await bot.heard()).place
        named = [bot.platform.place_named(name, here) for name in (server.general.id, foreign.id, "1", "general")]
    assert named == [here, None, None, None]
