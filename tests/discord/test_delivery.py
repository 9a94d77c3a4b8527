"""Sending, editing and deleting replies."""

from dataclasses import replace

import pytest

from bot.core.messages import Address, Button, Place, Reply
from bot.core.platform import DeliveryError
from bot.discord.tokens import InteractionToken
from rag import File
from tests.fakes.discord_rig import LONG, connected
from tests.fakes.roll import is_temporary

NOTES = (File("notes.md", "naïve ✓"),)
UPLOADED = {"notes.md": "naïve ✓".encode()}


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
    for each in (address, command, await bot.platform.open_conversation(await bot.asked())):
        shown = await bot.show(each, Reply(text))
        await bot.show(each, Reply(f"{text}\n\n{LONG}\n\n{text}"), shown)
    assert server.general.text.count("@everyone") == 5
    assert not server.pings and not any(each.has_preview for each in server.general.from_bot)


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
    monkeypatch.setattr(InteractionToken, "is_expired", by_clock)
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


async def test_discord_tells_an_outage_from_a_refusal(server):
    address = Address(Place("discord", server.guild.id, server.general.id), "key")
    async with connected(server) as bot:
        for status, is_outage in ((503, True), (0, True), (403, False), (404, False)):
            server.fail("POST /channels", status)
            assert await is_temporary(bot.show(address, Reply("Hello"))) == is_outage, status
    assert await is_temporary(bot.show(address, Reply("Hello")))


@pytest.mark.parametrize("by_command", [False, True])
async def test_a_draft_that_discord_will_not_edit_is_replaced(server, bot, by_command):
    if by_command:
        await server.command(server.alice, server.general, "ask", "Why?")
    else:
        await server.mention(server.alice, server.general, "Why?")
    address = (await bot.heard()).address
    shown = await bot.show(address, Reply("The limit is 8"))
    server.fail("PATCH", 403, times=10, code=50013)
    shown = await bot.show(address, Reply("The limit is 84."), shown)
    assert [(each.id, each.content) for each in server.general.from_bot] == [(*shown, "The limit is 84.")]
    server.fail("POST", 403, times=10, code=50013)
    assert not await is_temporary(bot.show(address, Reply("The limit is 84 million."), shown))
    assert not server.general.from_bot
