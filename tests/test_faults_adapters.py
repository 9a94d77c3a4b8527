"""What each adapter tells the core when things go wrong."""

import asyncio

import pytest

from bot.core.messages import Address, Person, Place, Reply
from bot.core.platform import DeliveryError
from bot.telegram import client, polling
from tests.support.discord_server import DiscordServer
from tests.support.process import eventually
from tests.support.telegram_server import ApiError, TelegramServer, bad_request, flood
from tests.test_discord import connected
from tests.test_telegram_adapter import Rig

pytestmark = pytest.mark.filterwarnings("ignore::telegram.warnings.PTBDeprecationWarning")


@pytest.fixture
async def rig(monkeypatch):
    monkeypatch.setattr(client, "RETRY_DELAYS", ())
    monkeypatch.setattr(client, "MAX_FLOOD_WAITS", 0)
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
