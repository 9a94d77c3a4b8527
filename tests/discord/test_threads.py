"""The thread that a question opens."""

from dataclasses import replace

import pytest

from bot.core.messages import Place, Reply
from tests.fakes.discord_rig import connected
from tests.fakes.discord_server import NEWS, VOICE


@pytest.mark.parametrize("text", ["Why?", "😀 " * 200, ""])
async def test_a_question_opens_one_thread(server, bot, text):
    message = await server.mention(server.alice, server.general, text)
    question = await bot.heard()
    address = await bot.platform.open_conversation(question)
    assert await bot.platform.open_conversation(question) == address
    await bot.show(address, Reply("Because."))
    assert address.place == replace(question.place, thread=message.id, is_one_conversation=True)
    assert (message.thread.text, server.general.text) == ("Because.", "")
    assert message.thread.name[0] == (text or "Question")[0]


async def test_where_no_thread_may_open_it_replies_inline(server):
    places = [server.add_channel(VOICE), server.dm(server.alice), await server.add_thread(server.general, server.bob)]
    places += [server.add_channel(denied={each}) for each in ("create_public_threads", "send_messages_in_threads")]
    places.append(full := server.add_channel(NEWS))
    server.fail(f"POST /channels/{full.id}/.*/threads", 400, code=160006)
    async with connected(server) as bot:
        for channel in places:
            message = await server.mention(server.alice, channel, "Why?")
            await bot.show(await bot.platform.open_conversation(await bot.heard()), Reply("Because."))
            assert [(each.content, each.reply_to) for each in channel.from_bot] == [("Because.", message)]
    assert not server.refused


async def test_threads_can_be_switched_off(server):
    async with connected(server, threads=False) as bot:
        await server.mention(server.alice, server.general, "Why?")
        question = await bot.heard()
        assert await bot.platform.open_conversation(question) == question.address


async def test_ask_shows_the_question_and_opens_a_thread_on_it(server, bot):
    used = await server.command(server.alice, server.general, "ask", "What is max_size?")
    await bot.show(await bot.platform.open_conversation(await bot.asked()), Reply("A limit."))
    assert used.text == r"**alice** asked: What is max\_size?"
    assert (used.original.thread.name, used.original.thread.text) == ("What is max_size?", "A limit.")


async def test_ask_in_a_dm_answers_below_the_question(server, bot):
    used = await server.command(server.alice, server.dm(server.alice), "ask", "Why?")
    address = await bot.platform.open_conversation(await bot.asked())
    await bot.show(address, Reply("Because."))
    assert (address.place.community, used.text) == (None, "**alice** asked: Why?\nBecause.")


async def test_a_thread_is_open_to_other_channels_only_if_every_member_reads_its_own(server):
    channels = [server.add_channel(denied={"read_message_history"}), server.add_channel(is_hidden=True)]
    threads = [await server.add_thread(channel, server.bob) for channel in channels]
    public, hidden = (Place("discord", server.guild.id, each.parent.id, each.id) for each in threads)
    elsewhere = Place("discord", server.guild.id, server.general.id)
    async with connected(server) as bot:
        assert await bot.platform.is_open_to(public, elsewhere)
        assert not await bot.platform.is_open_to(hidden, elsewhere)
        assert await bot.platform.is_open_to(hidden, replace(hidden, thread=None))
