"""What each adapter tells the core when things go wrong."""

import asyncio
from dataclasses import replace

import pytest

from bot.core import presence
from bot.core.answering.live import LiveReply
from bot.core.messages import Address, Attachment, Person, Place, Reply
from bot.core.platform import DeliveryError, TooLargeError
from bot.discord import connection as gateway
from bot.discord import events
from bot.telegram import client, connection, polling
from rag import DocentError
from tests.fakes.discord_rig import Bot, connected
from tests.fakes.discord_server import DiscordServer
from tests.fakes.process import eventually
from tests.fakes.telegram_rig import Rig
from tests.fakes.telegram_server import ApiError, TelegramServer, bad_request, flood

pytestmark = pytest.mark.filterwarnings("ignore::telegram.warnings.PTBDeprecationWarning")


@pytest.fixture
async def rig(monkeypatch):
    monkeypatch.setattr(client, "RETRY_DELAYS", ())
    monkeypatch.setattr(client, "MAX_FLOOD_WAITS", 0)
    monkeypatch.setattr(connection, "FIRST_DELAY", 0.001)
    async with TelegramServer() as server, (rig := Rig(server)).running():
        await eventually(lambda: server.called("getUpdates"))
        yield rig


async def is_temporary(delivery):
    with pytest.raises(DeliveryError) as caught:
        await delivery
    return caught.value.is_temporary


def note(core, method):
    """Makes a method of the core list its last argument."""
    noted = []

    async def noting(*arguments):
        noted.append(arguments[-1])

    setattr(core, method, noting)
    return noted


@pytest.mark.parametrize("is_stopping", [False, True])
async def test_telegram_confirms_a_batch_only_once_all_of_it_is_safe(rig, monkeypatch, is_stopping):
    monkeypatch.setattr(polling, "HOLD_SECONDS", 600)
    holds = note(rig.core, "receive")
    for text in ("/ask one", "/ask two"):
        rig.say(text)
    await eventually(lambda: len(holds) == 2)
    holds[0].set()
    if is_stopping:
        rig.stop.set()
    for _ in range(5):  # Round trips, in which a poll that did not wait would get through.
        await rig.platform.is_member(str(rig.group.id), Person("telegram:1", "Someone"))
    waiting = len(rig.server.unconfirmed)
    holds[1].set()
    assert waiting == 2
    await eventually(lambda: not rig.server.unconfirmed)


async def test_a_stuck_handler_does_not_stop_telegrams_polling(rig, monkeypatch):
    monkeypatch.setattr(polling, "HOLD_SECONDS", 0.01)
    holds = note(rig.core, "receive")
    rig.say("/ask one")
    await eventually(lambda: holds and not rig.server.unconfirmed)


async def test_telegram_tells_an_outage_from_a_refusal(rig):
    refusals = [bad_request("message thread not found"), ApiError(403, "Forbidden: bot was kicked")]
    for fault in (502, ApiError(500, "Internal Server Error"), "drop", flood(1), *refusals):
        rig.server.fail("sendMessage", fault)
        assert await is_temporary(rig.show("Hello")) == (fault not in refusals), fault
    rig.stop.set()
    await eventually(lambda: not rig.platform.is_ready)
    assert await is_temporary(rig.show("Hello"))


async def test_discord_tells_an_outage_from_a_refusal():
    async with DiscordServer() as server:
        address = Address(Place("discord", server.guild.id, server.general.id), "key")
        async with connected(server) as bot:
            for status, is_outage in ((503, True), (0, True), (403, False), (404, False)):
                server.fail("POST /channels", status)
                assert await is_temporary(bot.show(address, Reply("Hello"))) == is_outage, status
        assert await is_temporary(bot.show(address, Reply("Hello")))


async def test_telegram_reports_only_removal_from_a_group(rig):
    left, server, other = note(rig.core, "community_left"), rig.server, rig.server.group()
    server.set_bot_status(server.private(rig.ann), rig.ann, "kicked")
    server.set_bot_status(server.group(), rig.ann, "member")
    server.set_bot_status(rig.group, rig.ann, "kicked")
    server.set_bot_status(other, rig.ann, "left")
    await rig.hear("/ask still there?")
    assert left == [str(rig.group.id), str(other.id)]
    assert "my_chat_member" in server.called("getUpdates")[0].params["allowed_updates"]


async def test_discord_reports_removal_but_not_an_unavailable_server():
    async with DiscordServer() as server:
        other = server.add_guild()
        async with connected(server) as bot:
            left = note(bot.core, "community_left")
            await server.remove_bot(server.guild, only_unavailable=True)
            await server.remove_bot(other)
            assert await eventually(lambda: left) == [other.id]


async def test_telegram_tells_a_person_who_has_opened_a_chat(rig):
    person = f"telegram:{rig.ann['id']}"
    assert not await is_temporary(rig.platform.tell(person, Reply("Too early")))
    chat = rig.server.private(rig.ann)
    await rig.platform.tell(person, Reply("Hello"))
    assert [sent.text for sent in chat.sent] == ["Hello"]


async def test_discord_tells_a_person_each_time():
    async with DiscordServer() as server, connected(server) as bot:
        chat = server.dm(server.alice)
        for text in ("One", "Two"):
            await bot.platform.tell(server.alice.key, Reply(text))
        assert chat.text == "One\nTwo"
        assert not await is_temporary(bot.platform.tell("discord:1", Reply("Nobody")))
        server.fail("POST /users/@me/channels", 503)
        assert await is_temporary(bot.platform.tell(server.bob.key, Reply("Later")))


# One bad update or error


@pytest.mark.parametrize(
    "fault", [404, 401, 403, 200, ApiError(404, "Not Found"), ApiError(401, "Unauthorized"), bad_request("odd")]
)
async def test_no_single_error_ends_telegrams_polling(rig, fault):
    rig.server.fail("getUpdates", fault)
    assert [(await rig.hear(text)).text for text in ("before", "after")] == ["before", "after"]


async def test_a_revoked_telegram_token_does_end_it(monkeypatch):
    async with TelegramServer() as server:
        server.fail("getUpdates", refusal := ApiError(401, "Unauthorized"))
        server.fail("getMe", None, refusal)
        with pytest.raises(DocentError, match="rejected the token"):
            await Rig(server).platform.run(asyncio.Event())


async def test_telegram_skips_only_the_update_that_it_cannot_read_and_logs_no_text(rig, caplog):
    rig.say("first")
    rig.server.push(message={"message_id": 1, "date": "my diary", "chat": rig.group.json(), "text": "my diary"})
    rig.say("my diary", poll={"question": "my diary"})
    rig.say("😀 my diary", entities=[{"type": "mention", "offset": 1, "length": 2}])
    rig.say("last")
    assert [(await rig.core.next()).text for _ in range(2)] == ["first", "last"]
    await eventually(lambda: not rig.server.unconfirmed)
    assert caplog.text.count("skipping update") == 3 and "diary" not in caplog.text


async def test_a_webhook_that_could_not_be_removed_is_tried_again(rig):
    async with TelegramServer() as server:
        server.webhook = "https://bot.example.org"
        server.fail("deleteWebhook", 502)
        async with (other := Rig(server)).running():
            assert (await other.hear("hello")).text == "hello"


async def test_telegram_is_not_listening_while_its_polls_fail(rig):
    assert rig.platform.is_listening
    rig.server.fail("getUpdates", *[502] * 10_000)
    await rig.hear("ends the poll under way")
    await eventually(lambda: not rig.platform.is_listening)
    rig.server.mend()
    await eventually(lambda: rig.platform.is_listening)


@pytest.mark.parametrize("settings", [{}, {"shard_count": 1}])
async def test_discord_outlives_an_event_and_a_frame_that_it_cannot_read(settings, monkeypatch, caplog):
    monkeypatch.setattr(gateway, "FIRST_RETRY_SECONDS", 0.001)
    async with DiscordServer() as server, connected(server, **settings) as bot:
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
async def test_one_refusal_does_not_end_discords_login(status, monkeypatch):
    monkeypatch.setattr(gateway, "FIRST_RETRY_SECONDS", 0.001)
    async with DiscordServer() as server:
        server.fail("GET /users/@me", status)
        async with connected(server) as bot:
            assert bot.platform.is_listening


async def test_discord_is_not_listening_while_the_gateway_is_down():
    async with DiscordServer() as server, connected(server) as bot:
        server.fail("GET /gateway$", 503, times=10_000)
        await server.disconnect(4000)
        await eventually(lambda: not bot.platform.is_listening)
        assert not bot.task.done()


async def test_discords_last_logins_of_the_day_are_spread_out(caplog):
    async with DiscordServer() as server:
        server.logins |= {"remaining": 10, "reset_after": 36_000_000}
        bot = Bot(server)
        await eventually(lambda: "waiting 3600 s" in caplog.text or server.identifies)
        bot.stop.set()
        await bot.task
        assert not server.identifies


# The true cause


async def test_telegram_tells_an_outage_from_a_stranger_and_from_a_large_file(rig):
    (file,) = (await rig.hear(document=rig.server.document("a.log", b"12345"))).attachments
    for fault in (502, 403, 404, "drop", flood(1)):
        rig.server.fail("getChatMember", fault)
        assert await is_temporary(rig.platform.is_member(str(rig.group.id), Person("telegram:1", "Someone"))), fault
        rig.server.fail("getFile", fault)
        assert await is_temporary(rig.platform.download(file, 5)), fault
    with pytest.raises(TooLargeError):
        await rig.platform.download(replace(file, size=0), 4)


async def test_discord_tells_an_outage_from_a_stranger_and_from_a_large_file():
    async with DiscordServer() as server, connected(server) as bot:
        [file] = (await server.say(server.bob, server.general, "", files={"a.log": b"12345"})).attachments
        file = Attachment("a.log", 0, file["url"])
        for status in (503, 403, 404):
            server.fail("GET /guilds", status)
            assert await is_temporary(bot.platform.is_member(server.guild.id, Person(server.bob.key, "bob"))), status
        server.fail("GET /attachments", 503)
        assert await is_temporary(bot.platform.download(file, 5))
        with pytest.raises(TooLargeError):
            await bot.platform.download(file, 4)


# Access


async def test_a_thread_that_cannot_be_looked_up_is_never_taken_for_a_channel(monkeypatch, caplog):
    monkeypatch.setattr(events, "LOOK_UP_DELAYS", (0, 0))
    async with DiscordServer() as server, connected(server) as bot:
        thread = await server.add_thread(server.general, server.bob, archived=True)
        server.fail(f"GET /channels/{thread.id}$", 503, times=3)
        await server.mention(server.bob, thread, "during the outage")
        await eventually(lambda: "cannot be looked up" in caplog.text or not bot.core.events.empty())
        await server.mention(server.bob, thread, "at its end")
        heard = await bot.heard()
        assert (heard.text, heard.place.channel, heard.place.thread) == ("at its end", server.general.id, thread.id)


@pytest.mark.parametrize("tells_permissions", [True, False])
async def test_a_channel_that_is_closed_to_the_bot_gets_nothing_public(tells_permissions):
    async with DiscordServer() as server:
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
            assert (await bot.heard()).text == "And here?"


# Removal and return


async def test_telegram_finds_removals_at_start_and_waits_out_an_outage(rig, monkeypatch):
    monkeypatch.setattr(presence, "RETRY_SECONDS", 0.001)
    async with TelegramServer() as server:
        other = Rig(server)
        unreachable, kicked, left = (server.group() for _ in range(3))
        left.members.clear()
        other.core.known = [*(str(group.id) for group in (unreachable, kicked, left, other.group)), "-7"]
        gone = note(other.core, "community_left")
        server.fail("getChatMember", 403, ApiError(403, "Forbidden: bot was kicked from the supergroup chat"))
        async with other.running():
            await eventually(lambda: other.core.presence.get(str(unreachable.id)))
    assert set(gone) == {str(kicked.id), str(left.id), "-7"}
    assert other.core.presence[str(other.group.id)]


async def test_telegram_reports_a_return(rig):
    for status, is_present in (("kicked", False), ("member", True)):
        rig.server.set_bot_status(rig.group, rig.ann, status)
        await rig.hear("/ask still there?")
        assert rig.core.presence == {str(rig.group.id): is_present}


@pytest.mark.parametrize("settings", [{}, {"shard_count": 2, "shard_ids": [0]}])
async def test_discord_finds_removals_at_start_among_its_own_shards_and_reports_a_return(settings):
    async with DiscordServer() as server:
        elsewhere, removed, down, kept = (server.add_guild(shard=shard) for shard in (1, 0, 0, 0))
        server.guilds.remove(removed)
        down.is_available = False
        async with connected(server, known=[each.id for each in (elsewhere, removed, down, kept)], **settings) as bot:
            await eventually(lambda: kept.id in bot.core.presence)
            expected = {removed.id: False, down.id: True, kept.id: True}
            assert bot.core.presence == expected | ({} if settings else {elsewhere.id: True})
            await server.add_bot(removed)
            await eventually(lambda: bot.core.presence[removed.id])


# Replies that are cut short


@pytest.mark.parametrize("by_command", [False, True])
async def test_a_draft_that_discord_will_not_edit_is_replaced(by_command):
    async with DiscordServer() as server, connected(server) as bot:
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


async def test_an_outage_between_the_parts_of_a_telegram_reply_repeats_none(rig):
    parts = [letter * 4000 for letter in "abc"]
    address, reply = (await rig.hear("/ask what?")).address, Reply("\n\n".join(parts))
    stored = [await rig.show("A draft")]

    async def store(message_ids):
        stored.append(message_ids)

    rig.server.fail("sendMessage", None, 502)
    assert await is_temporary(LiveReply(rig.platform, address, stored[-1], store).finish(reply))
    await LiveReply(rig.platform, address, stored[-1], store).finish(reply)
    assert rig.texts == parts
