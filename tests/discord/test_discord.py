"""The adapter alone: the real discord.py between the stand-in server and a core that only takes notes."""

import asyncio
import re
from dataclasses import replace

import pytest

from bot.core.commands import COMMANDS
from bot.core.messages import Attention, Button, Form, Person, Place, Reply
from bot.core.platform import DeliveryError
from bot.discord import handle, interactions
from rag import DocentError, File
from tests.fakes.discord_rig import Bot, connected
from tests.fakes.discord_server import FORUM, GRANTED, MESSAGE_CONTENT, NEWS, THREAD_NOTICE, VOICE, User, bits
from tests.fakes.process import eventually

LONG = "\n\n".join(f"Paragraph {number} " + "word " * 47 + "end." for number in range(20))


@pytest.fixture
async def address(server, bot):
    await server.mention(server.alice, server.general, "Why?")
    return (await bot.heard()).address


# Starting and stopping


async def test_start_logs_the_invite_and_registers_the_commands(server, caplog):
    async with connected(server):
        assert "Discord: connected as Docent" in caplog.text
        assert f"client_id={server.bot.id}&scope=bot+applications.commands&permissions={bits(GRANTED)}" in caplog.text
        assert server.commands.keys() == COMMANDS.keys() - {"retract", "why", "teach"}
        assert server.menu_entries == {"Ask Docent", "Retract answer", "Why this answer", "Teach Docent"}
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


# Events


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


# Threads


@pytest.mark.parametrize("text", ["Why?", "😀 " * 200, ""])
async def test_a_question_opens_one_thread(server, bot, text):
    message = await server.mention(server.alice, server.general, text)
    question = await bot.heard()
    address = await bot.platform.open_conversation(question)
    assert await bot.platform.open_conversation(question) == address
    await bot.show(address, Reply("Because."))
    assert address.place == replace(question.place, thread=message.id)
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


# Showing replies


async def test_a_reply_grows_and_shrinks_in_place(server, bot, address):
    buttons = tuple(Button(f"{number} " + "long " * 30, f"pick:{number}") for number in range(7))
    first = await bot.show(address, Reply("Soon", buttons))
    grown = await bot.show(address, Reply(LONG, buttons), first)
    assert grown == [each.id for each in server.general.from_bot] and grown[:1] == first
    assert [len(each.buttons) for each in server.general.from_bot] == [0, 0, 7]
    assert await bot.show(address, Reply("Short"), grown) == first
    assert server.general.text == "Short"
    await bot.show(address, Reply(LONG), first)
    assert server.general.text.split() == LONG.split()


async def test_a_repeated_send_shows_once(server, bot, address):
    server.fail("POST .*/messages", 0, skip=1, after_effect=True)
    with pytest.raises(DeliveryError):
        await bot.show(address, Reply("A draft. " + LONG))
    await bot.show(address, Reply(LONG))
    assert server.general.text.split() == LONG.split()


async def test_rate_limits_and_server_errors_are_waited_out(server, bot, address):
    server.fail("PATCH", 429, skip=2)
    server.fail("POST .*/messages", 502, skip=1, after_effect=True)
    shown = []
    for text in ("One", "One two", "One two three", LONG):
        shown = await bot.show(address, Reply(text), shown)
    assert server.general.text.split() == LONG.split()


async def test_deleted_messages_do_not_lose_the_answer(server, bot, address):
    server.general.messages.clear()
    shown = await bot.show(address, Reply("Working"))
    server.general.messages.clear()
    await bot.show(address, Reply("Done"), shown)
    assert server.general.text == "Done"


async def test_missing_permissions(server, bot, address):
    server.general.denied = {"read_message_history"}
    await bot.show(address, Reply("Unattached"))
    assert server.general.text == "Unattached"
    server.general.denied = {"send_messages"}
    with pytest.raises(DeliveryError, match="Missing Permissions"):
        await bot.show(replace(address, key="next"), Reply("Refused"))


async def test_nothing_pings_or_previews(server, bot, address):
    text = f"@everyone <@&{server.guild.staff_role}> {server.bob.mention} https://example.org [a](https://example.org)"
    await server.command(server.alice, server.general, "reindex")
    command = (await bot.heard()).address
    await server.command(server.alice, server.general, "ask", text)
    for each in (address, command, await bot.platform.open_conversation(await bot.heard())):
        shown = await bot.show(each, Reply(text))
        await bot.show(each, Reply(f"{text}\n\n{LONG}\n\n{text}"), shown)
    assert server.general.text.count("@everyone") == 5
    assert not server.pings and not any(each.has_preview for each in server.general.from_bot)


# Commands and buttons


@pytest.mark.parametrize("name", [name for name, command in COMMANDS.items() if command.slash])
async def test_every_command_is_deferred_then_answered(server, bot, name):
    argument = "text" if COMMANDS[name].argument else None
    used = await server.command(server.alice, server.general, name, argument)
    incoming = await bot.heard()
    assert used.acknowledged
    assert (incoming.command, incoming.text, incoming.sender.key) == (name, argument or "", server.alice.key)
    await bot.show(incoming.address, Reply(LONG))
    assert used.text.split() == LONG.split()
    assert {each.private for each in used.messages} == {COMMANDS[name].private}


async def test_a_command_that_was_removed_says_so(server, bot):
    server.commands["old"] = {}
    used = await server.command(server.alice, server.general, "old")
    assert "no longer exists" in await eventually(lambda: used.text)


async def test_ask_shows_the_question_and_opens_a_thread_on_it(server, bot):
    used = await server.command(server.alice, server.general, "ask", "What is max_size?")
    await bot.show(await bot.platform.open_conversation(await bot.heard()), Reply("A limit."))
    assert used.text == r"**alice** asked: What is max\_size?"
    assert (used.original.thread.name, used.original.thread.text) == ("What is max_size?", "A limit.")


async def test_ask_in_a_dm_answers_below_the_question(server, bot):
    used = await server.command(server.alice, server.dm(server.alice), "ask", "Why?")
    address = await bot.platform.open_conversation(await bot.heard())
    await bot.show(address, Reply("Because."))
    assert (address.place.community, used.text) == (None, "**alice** asked: Why?\nBecause.")


async def test_a_private_reply_to_a_public_command_leaves_nothing_in_public(server, bot):
    used = await server.command(server.bob, server.general, "reindex")
    await bot.show((await bot.heard()).address, Reply("Operators only.", private=True))
    assert [(each.content, each.private) for each in used.messages] == [("Operators only.", True)]


async def test_a_second_reply_to_a_command_keeps_the_first(server, bot):
    used = await server.command(server.alice, server.general, "reindex")
    address = (await bot.heard()).address
    await bot.show(address, Reply("First"))
    await bot.show(replace(address, key="second"), Reply("Second"))
    assert used.text == "First\nSecond"


@pytest.mark.parametrize("started", [True, False])
@pytest.mark.parametrize("by_clock", [True, False])
async def test_after_the_token_expires_the_reply_goes_on_as_an_ordinary_message(
    server, bot, monkeypatch, started, by_clock
):
    used = await server.command(server.alice, server.general, "reindex")
    address = (await bot.heard()).address
    shown = await bot.show(address, Reply("10%")) if started else []
    used.expired = True
    monkeypatch.setattr(handle.Handle, "expired", by_clock)
    moved = await bot.show(address, Reply("90%"), shown)
    assert await bot.show(address, Reply("Done"), moved) == moved
    assert [(each.content, each.interaction) for each in server.general.messages] == [("Done", None)]
    assert bool(server.refused) != by_clock


async def test_a_private_reply_never_falls_back_to_the_channel(server, bot):
    used = await server.command(server.alice, server.general, "setup")
    address = (await bot.heard()).address
    used.expired = True
    with pytest.raises(DeliveryError):
        await bot.show(address, Reply("For you alone"))
    assert server.general.text == ""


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
    assert (await bot.heard()).text == "Que"
    choices = await eventually(lambda: typed.choices)
    assert len(choices) == 25 and all(re.fullmatch(r"Question \d+\?", each) for each in choices)

    monkeypatch.setattr(interactions, "SUGGEST_SECONDS", 0.01)
    bot.core.suggestions = None
    slow = await server.autocomplete(server.alice, server.general, "ask", "Que")
    await eventually(lambda: slow.choices == [])


# Files

NOTES = (File("notes.md", "naïve ✓"),)
UPLOADED = {"notes.md": "naïve ✓".encode()}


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


@pytest.mark.parametrize("by_command", [False, True])
async def test_files_are_on_the_last_part_once(server, bot, address, by_command):
    if by_command:
        await server.command(server.alice, server.general, "ask", "Why?")
        address = (await bot.heard()).address
    shown = []
    for text in (LONG, LONG, "Short", LONG):
        shown = await bot.show(address, Reply(text, files=NOTES), shown)
        *earlier, last = server.general.from_bot
        assert (last.id, last.files, len(last.attachments)) == (shown[-1], UPLOADED, 1)
        assert not any(each.files for each in earlier)


async def test_without_attach_files_the_text_still_arrives(server, bot, address, caplog):
    server.general.denied = {"attach_files"}
    shown = []
    for text in ("Sent", "Edited"):
        shown = await bot.show(address, Reply(text, files=NOTES), shown)
        assert [(each.content, each.files) for each in server.general.from_bot] == [(text, {})]
    assert "Attach Files" in caplog.text


# Menus, forms, forums and pings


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


async def test_mentions_in_an_argument_stay_raw(server, bot):
    argument = f"add {server.bob.mention} <@&{server.guild.staff_role}>"
    await server.command(server.alice, server.general, "staff", argument)
    assert (await bot.heard()).text == argument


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
    assert first.place == Place("discord", server.guild.id, forum.id, post.id)


@pytest.mark.parametrize("by_command", [False, True])
async def test_pings_notify_those_named_once_and_nobody_else(server, bot, address, by_command):
    if by_command:
        await server.command(server.alice, server.general, "ask", "Why?")
        address = (await bot.heard()).address
    role = f"<@&{server.guild.staff_role}>"
    text = f"@everyone {server.alice.mention}\n\n{LONG} {role}"
    reply = Reply(text, pings=(server.bob.key, f"role:{server.guild.staff_role}", "telegram:1"))
    await bot.show(address, reply, await bot.show(address, reply))
    assert server.notified == [server.bob.mention, role]
    assert server.general.text.startswith(f"{server.bob.mention} {role}\n")
    assert len(server.pings) == 1
    server.pings.clear()


async def test_delete_passes_over_what_is_gone_and_reports_a_refusal(server, bot, address):
    ids = await bot.show(address, Reply(LONG))
    await bot.platform.delete(address.place, ids[:1])
    server.fail("DELETE", 403)
    with pytest.raises(DeliveryError):
        await bot.platform.delete(address.place, ids)
    await bot.platform.delete(address.place, ids)
    assert not server.general.from_bot
