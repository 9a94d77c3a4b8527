"""What else the core asks and is told: buttons, migrations, membership, typing, files and links."""

import asyncio
import traceback
from dataclasses import replace

import pytest

from bot.core import presence
from bot.core.messages import Address, Button, Person, Place, Reply
from bot.core.platform import DeliveryError, TooLargeError
from bot.telegram import adapter
from rag import File
from tests.fakes.process import PATIENCE, eventually
from tests.fakes.roll import is_temporary, note
from tests.fakes.telegram_rig import Rig
from tests.fakes.telegram_server import ANONYMOUS_ADMIN, TOKEN, ApiError, TelegramServer, flood


async def test_a_migration_is_reported_once_and_before_what_follows(rig):
    old, rig.group = rig.group, rig.server.upgrade(rig.group, rig.ann)
    await rig.hear("hello")
    assert rig.core.moves == [(str(old.id), str(rig.group.id))]


async def test_a_reply_follows_a_group_that_migrated_unseen(rig):
    new = rig.server.upgrade(rig.group, rig.ann, announce=False)
    await rig.show("Done", await rig.show("Working"))
    assert [sent.text for sent in new.sent] == ["Done"]
    assert rig.core.moves == [(str(rig.group.id), str(new.id))]


async def test_a_press_arrives_and_is_acknowledged(rig):
    [carrier] = await rig.show("Which?", buttons=(Button("L" * 200, "pick:1"),))
    [button] = rig.group.sent[0].buttons
    assert len(button["text"]) <= 64
    press = rig.server.press(rig.group.sent[0], rig.ann, button["callback_data"])
    event = await rig.core.next()
    assert (event.button, event.quoted.id, event.sender.name) == ("pick:1", carrier, "Ann")
    await eventually(lambda: press in rig.server.press_answers)
    assert rig.server.press_answers[press] == {}


async def test_a_private_reply_to_a_press_is_an_alert(rig):
    await rig.show("Which?")
    rig.core.react = lambda event: rig.platform.show(event.address, Reply("**Thanks** " + "😀" * 200, private=True))
    press = rig.server.press(rig.group.sent[0], rig.ann, "vote")
    answer = await eventually(lambda: rig.server.press_answers.get(press))
    assert answer["show_alert"] and answer["text"].startswith("Thanks 😀")
    assert rig.texts == ["Which?"]


@pytest.mark.parametrize(
    ("reply", "is_alert"),
    [
        (Reply("Noted", private=True), True),
        (Reply("Noted " * 50, private=True), False),
        (Reply("Noted", (Button("More", "gaps:2"),), private=True), False),
        (Reply("Noted", files=(File("list.txt", "a"),), private=True), False),
    ],
)
async def test_in_a_private_chat_only_what_an_alert_shows_whole_is_one(rig, reply, is_alert):
    chat = rig.server.private(rig.ann)
    await rig.platform.show(Address(Place("telegram", None, str(chat.id)), "which"), Reply("Which?"))
    rig.core.react = lambda event: rig.platform.show(event.address, reply)
    press = rig.server.press(chat.sent[-1], rig.ann, "vote")
    await eventually(lambda: press in rig.server.press_answers)
    assert bool(rig.server.press_answers[press]) is is_alert


async def test_a_slow_press_is_acknowledged_meanwhile_and_its_late_alert_stays_private(rig, monkeypatch):
    monkeypatch.setattr(adapter, "PRESS_SECONDS", 0)
    release = asyncio.Event()
    rig.core.react = lambda _: release.wait()
    await rig.show("Which?")
    press = rig.server.press(rig.group.sent[0], rig.ann, "pick")
    await eventually(lambda: press in rig.server.press_answers)
    release.set()
    with pytest.raises(DeliveryError):
        await rig.platform.show((await rig.core.next()).address, Reply("For you", private=True))
    assert rig.texts == ["Which?"]


async def test_typing_repeats_through_failures_and_leaves_the_allowance_to_replies(rig, monkeypatch):
    monkeypatch.setattr(adapter, "TYPING_SECONDS", 0.001)
    rig.server.fail("sendChatAction", 502, flood(60))
    async with rig.platform.typing((await rig.hear("/ask what?")).address):
        await eventually(lambda: len(rig.server.called("sendChatAction", rig.group)) > 20)
    await asyncio.wait_for(asyncio.gather(*(rig.show(f"Reply {n}") for n in range(20))), PATIENCE)
    assert len(rig.texts) == 20


async def test_membership(rig):
    async def is_member(user, community=rig.group.id):
        return await rig.platform.is_member(str(community), Person(f"telegram:{user['id']}", "Someone"))

    banned = rig.server.user("Banned")
    rig.group.members[banned["id"]] = {"status": "kicked", "until_date": 0}
    assert await is_member(rig.ann)
    assert not await is_member(banned)
    assert not await is_member(rig.server.user("Stranger"))
    assert not await is_member(rig.ann, community=-1)
    assert not await rig.platform.is_member(str(rig.group.id), Person(f"discord:{rig.ann['id']}", "Namesake"))


@pytest.mark.parametrize("faults", [[404], [502] * 5, ["drop"] * 10])  # aiohttp itself retries a dropped GET
async def test_a_failed_download_does_not_show_the_token(rig, caplog, faults):
    (log,) = (await rig.hear(document=rig.server.document("a.log", b"12345"))).attachments
    rig.server.fail("download", *faults)
    with pytest.raises(DeliveryError) as raised:
        await rig.platform.download(log, 5)
    assert TOKEN.partition(":")[2] not in "".join(traceback.format_exception(raised.value)) + caplog.text


@pytest.mark.parametrize(
    ("chat", "topic", "link"),
    [
        ("-1001234567890", None, "https://t.me/c/1234567890/7"),
        ("-1001234567890", "5", "https://t.me/c/1234567890/5/7"),
        ("-100123", None, None),
        ("123", None, None),
    ],
)
async def test_only_supergroups_have_links(rig, chat, topic, link):
    assert rig.platform.link(Place("telegram", chat, chat, topic), "7") == link


async def test_a_private_address_is_never_a_group(rig):
    private = rig.server.private(rig.ann)
    await rig.platform.show(rig.platform.private_address(await rig.hear("/gaps")), Reply("Secret", private=True))
    assert ([sent.text for sent in private.sent], rig.texts) == (["Secret"], [])
    rig.server.say(rig.group, ANONYMOUS_ADMIN, "/gaps", sender_chat=rig.group.json())
    with pytest.raises(DeliveryError):
        rig.platform.private_address(await rig.core.next())


async def test_telegram_reports_only_removal_from_a_group(solo):
    left, server, other = note(solo.core, "community_left"), solo.server, solo.server.group()
    server.set_bot_status(server.private(solo.ann), solo.ann, "kicked")
    server.set_bot_status(server.group(), solo.ann, "member")
    server.set_bot_status(solo.group, solo.ann, "kicked")
    server.set_bot_status(other, solo.ann, "left")
    await solo.hear("/ask still there?")
    assert left == [str(solo.group.id), str(other.id)]
    assert "my_chat_member" in server.called("getUpdates")[0].params["allowed_updates"]


async def test_telegram_tells_a_person_who_has_opened_a_chat(solo):
    person = f"telegram:{solo.ann['id']}"
    assert not await is_temporary(solo.platform.tell(person, Reply("Too early")))
    chat = solo.server.private(solo.ann)
    await solo.platform.tell(person, Reply("Hello"))
    assert [sent.text for sent in chat.sent] == ["Hello"]


async def test_telegram_tells_an_outage_from_a_stranger_and_from_a_large_file(solo):
    (file,) = (await solo.hear(document=solo.server.document("a.log", b"12345"))).attachments
    for fault in (502, 403, 404, "drop", flood(1)):
        solo.server.fail("getChatMember", fault)
        assert await is_temporary(solo.platform.is_member(str(solo.group.id), Person("telegram:1", "Someone"))), fault
        solo.server.fail("getFile", fault)
        assert await is_temporary(solo.platform.download(file, 5)), fault
    with pytest.raises(TooLargeError):
        await solo.platform.download(replace(file, size=0), 4)


async def test_telegram_finds_removals_at_start_and_waits_out_an_outage(solo, monkeypatch):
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


async def test_telegram_reports_a_return(solo):
    for status, is_present in (("kicked", False), ("member", True)):
        solo.server.set_bot_status(solo.group, solo.ann, status)
        await solo.hear("/ask still there?")
        assert solo.core.presence == {str(solo.group.id): is_present}
