"""Messages as the core's events."""

from dataclasses import replace

import pytest

from bot.core.messages import Attention, Person, Place
from bot.core.platform import DeliveryError
from bot.discord import events
from tests.fakes.discord_rig import connected
from tests.fakes.discord_server import FORUM, THREAD_NOTICE, User
from tests.fakes.process import eventually


async def test_a_mention_becomes_plain_data(server, bot):
    server.alice.roles = (server.guild.staff_role,)
    message = await server.say(server.alice, server.general, f"{server.bot.mention}, is {server.bob.mention} right?")
    incoming = await bot.heard()
    assert (incoming.id, incoming.address.reply_to, incoming.text) == (message.id, message.id, "is @bob right?")
    assert incoming.place == Place("discord", server.guild.id, server.general.id)
    assert incoming.sender == Person(server.alice.key, "alice", (server.guild.staff_role,))


async def test_attention(server, bot):
    alice, bob, general = server.alice, server.bob, server.general
    ours, theirs = await server.add_thread(general, server.bot), await server.add_thread(general, bob)
    archived = await server.add_thread(general, server.bot, archived=True)
    by_bot, by_bob = await server.say(server.bot, general, "Answer"), await server.say(bob, ours, "Hm")
    await bot.heard()
    for channel, text, parent, attention in [
        (general, f"<@!{server.bot.id}> hi", None, Attention.ADDRESSED),
        (general, f"<@&{server.guild.bot_role}> hi", None, Attention.ADDRESSED),
        (general, "hi", by_bot, Attention.ADDRESSED),
        (server.dm(alice), "hi", None, Attention.ADDRESSED),
        (ours, "hi", None, Attention.OWN_THREAD),
        (archived, "hi", None, Attention.OWN_THREAD),
        (ours, "hi", by_bob, Attention.OVERHEARD),
        (ours, f"hi {bob.mention}", None, Attention.OVERHEARD),
        (ours, f"hi <@&{server.guild.staff_role}>", None, Attention.OVERHEARD),
        (theirs, "hi", None, Attention.OVERHEARD),
        (general, "hi @everyone", None, Attention.OVERHEARD),
    ]:
        await server.say(alice, channel, text, reply_to=parent, ping=False)
        incoming = await bot.heard()
        assert incoming.attention == attention, (channel, text)
        assert incoming.text.startswith("hi")
        assert incoming.place.thread == (channel.id if channel.parent else None)
        assert incoming.place.community == (channel.guild and channel.guild.id)
        assert (incoming.quoted and (incoming.quoted.id, incoming.quoted.text)) == (
            parent and (parent.id, parent.content)
        )


async def test_other_bots_are_flagged_but_notices_and_our_own_messages_are_dropped(server, bot):
    await server.say(server.bot, server.general, "Mine")
    await server.say(server.alice, server.general, "A thread's name", type=THREAD_NOTICE)
    await server.mention(User("other", bot=True), server.general, "Beep")
    incoming = await bot.heard()
    assert (incoming.text, incoming.sender.is_bot) == ("Beep", True)


async def test_attachments_arrive_and_download_within_a_limit(server, bot):
    await server.mention(server.alice, server.general, "Why?", files={"a.log": b"12345", "b.png": b"png"})
    log, image = (await bot.heard()).attachments
    assert [(each.name, each.size, each.is_image) for each in (log, image)] == [("a.log", 5, False), ("b.png", 3, True)]
    assert await bot.platform.download(log, 5) == b"12345"
    for claimed in (log, replace(log, size=1)):
        with pytest.raises(DeliveryError, match="over 4 bytes"):
            await bot.platform.download(claimed, 4)
    server.hosted.clear()
    with pytest.raises(DeliveryError, match=r"status 404$"):
        await bot.platform.download(log, 5)


@pytest.mark.parametrize("announced", [True, False])
async def test_only_a_posts_first_message_opens_it(server, announced):
    forum = server.add_channel(FORUM)
    async with connected(server) as bot:
        post = await server.add_thread(forum, server.alice, name="Title", archived=not announced)
        await server.open_post(post, "Body")
        first = await bot.heard()
        await server.say(server.alice, post, "More")
        second = await bot.heard()
    assert [(each.text, each.opens_post) for each in (first, second)] == [("Title\nBody", True), ("More", False)]
    assert first.place == Place("discord", server.guild.id, forum.id, post.id, is_one_conversation=True)


async def test_a_thread_that_cannot_be_looked_up_is_never_taken_for_a_channel(server, monkeypatch, caplog):
    monkeypatch.setattr(events, "LOOK_UP_DELAYS", (0, 0))
    async with connected(server) as bot:
        thread = await server.add_thread(server.general, server.bob, archived=True)
        server.fail(f"GET /channels/{thread.id}$", 503, times=3)
        await server.mention(server.bob, thread, "during the outage")
        await eventually(lambda: "cannot be looked up" in caplog.text or not bot.core.events.empty())
        await server.mention(server.bob, thread, "at its end")
        heard = await bot.heard()
        assert (heard.text, heard.place.channel, heard.place.thread) == ("at its end", server.general.id, thread.id)
