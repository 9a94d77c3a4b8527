"""Autocomplete, menu entries, forms and buttons."""

import re
from dataclasses import replace

import pytest

from bot.core.messages import Button, Form, Reply
from bot.discord import interactions
from tests.fakes.discord_rig import connected
from tests.fakes.process import eventually


async def test_another_process_can_finish_a_reply_and_take_its_buttons(server):
    async with connected(server) as first:
        used = await server.command(server.alice, server.general, "reindex")
        address = (await first.heard()).address
        shown = await first.show(address, Reply("Working"))
    async with connected(server) as second:
        await second.show(address, Reply("Which?", (Button("Linux", "pick:1"),)), shown)
        pressed = await server.press(server.bob, used.original, "Linux")
        incoming = await second.heard()
        assert pressed.acknowledged
        assert (incoming.button, incoming.quoted.id, incoming.sender.name) == ("pick:1", used.original.id, "bob")
        await second.show(incoming.address, Reply("Noted", private=True))
        await second.show(await second.platform.open_conversation(incoming), Reply("For Linux"))
    assert [(each.content, each.private) for each in pressed.messages] == [("Noted", True), ("For Linux", False)]
    assert used.text == "Which?"


async def test_autocomplete_keeps_to_the_limits(server, bot, monkeypatch):
    bot.core.suggestions = ["x" * 101, *(f"Question {number}?" for number in range(30))]
    typed = await server.autocomplete(server.alice, server.general, "ask", "Que")
    assert (await bot.heard()).arguments == {"question": "Que"}
    choices = await eventually(lambda: typed.choices)
    assert len(choices) == 25 and all(re.fullmatch(r"Question \d+\?", each) for each in choices)

    monkeypatch.setattr(interactions, "SUGGEST_SECONDS", 0.01)
    bot.core.suggestions = None
    slow = await server.autocomplete(server.alice, server.general, "ask", "Que")
    await eventually(lambda: slow.choices == [])


async def test_a_menu_entry_carries_its_message_and_is_answered_in_a_thread_on_it(server, bot):
    target = await server.say(server.alice, server.general, "It crashes", files={"crash.log": b"boom"})
    await bot.heard()
    used = await server.menu(server.bob, target, "Ask Docent")
    asked = await bot.heard()
    assert (asked.command, asked.text, asked.sender.key) == ("ask", "", server.bob.key)
    assert (asked.quoted.id, asked.quoted.text, asked.quoted.sender.key) == (target.id, "It crashes", server.alice.key)
    assert await bot.platform.download(asked.quoted.attachments[0], 100) == b"boom"
    await bot.show(await bot.platform.open_conversation(replace(asked, text="It crashes")), Reply("Restart it"))
    assert (target.thread.name, target.thread.text) == ("It crashes", "Restart it")
    assert f"https://discord.com/channels/{server.guild.id}/{server.general.id}/{target.id}" in used.text

    await server.say(server.bob, server.general, "Same here", reply_to=target)
    assert [file.name for file in (await bot.heard()).quoted.attachments] == ["crash.log"]


async def test_a_form_is_cut_to_fit_and_its_submission_is_answered_privately(server, bot):
    target = await server.say(server.alice, server.general, "An answer")
    await bot.heard()
    await server.menu(server.bob, target, "Teach Docent")
    assert (await bot.heard()).command == "teach"  # the core offered no form

    bot.core.offered = Form("Title " * 20, "teach:1", (("Question", ""), ("Answer", "😀\n" * 2000)))
    opened = await server.menu(server.bob, target, "Teach Docent")
    await eventually(lambda: opened.modal, lambda: server.refused)
    assert opened.form == {"Question": "", "Answer": "😀\n" * 1333}
    sent = await server.submit(server.bob, opened, "Why?", "One\nTwo")
    heard = await bot.heard()
    assert (heard.command, heard.button, heard.fields) == (None, "teach:1", ("Why?", "One\nTwo"))
    await bot.show(bot.platform.private_address(heard), Reply("Saved"))
    assert [(each.content, each.private) for each in sent.messages] == [("Saved", True)]


@pytest.mark.parametrize("tells_permissions", [True, False])
async def test_a_channel_that_is_closed_to_the_bot_gets_nothing_public(server, tells_permissions):
    server.tells_permissions = tells_permissions
    closed = server.add_channel(denied={"view_channel"})
    async with connected(server) as bot:
        for channel in (closed, await server.add_thread(closed, server.bob, archived=True)):
            used = await server.command(server.bob, channel, "ask", "Anyone here?")
            await eventually(lambda used=used: used.acknowledged)
            assert "access to this channel" in used.text and not channel.from_bot
        await server.command(server.bob, closed, "forget")
        assert (await bot.heard()).command == "forget"
        await server.command(server.bob, server.general, "ask", "And here?")
        assert (await bot.heard()).arguments == {"question": "And here?"}
