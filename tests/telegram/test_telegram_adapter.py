"""The adapter and the real python-telegram-bot against the loopback Bot API, with a recorder in place of the core."""

import asyncio
import logging
import traceback
from dataclasses import replace

import pytest

from bot.core.commands import COMMANDS
from bot.core.messages import Attention, Button, Person, Place, Reply
from bot.core.platform import DeliveryError
from bot.telegram import adapter, client, connection
from rag import DocentError, File
from tests.fakes.process import PATIENCE, eventually
from tests.fakes.telegram_rig import Rig
from tests.fakes.telegram_server import ANONYMOUS_ADMIN, BOT, TOKEN, ApiError, TelegramServer, bad_request, flood

# The library warns about its own `retry_after` whenever it raises RetryAfter.
pytestmark = pytest.mark.filterwarnings("ignore::telegram.warnings.PTBDeprecationWarning")

PHOTO = [{"file_id": "a", "file_unique_id": "a", "width": 1, "height": 1}]


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(client, "RETRY_DELAYS", (0,) * len(client.RETRY_DELAYS))
    monkeypatch.setattr(connection, "FIRST_DELAY", 0.001)
    monkeypatch.setattr(adapter, "PRESS_SECONDS", PATIENCE)


@pytest.fixture(scope="module")
async def shared():
    async with TelegramServer() as server:
        rig = Rig(server)
        async with rig.running():
            yield rig


@pytest.fixture
def rig(shared):
    """A running adapter and a fresh group."""
    shared.reset()
    return shared


@pytest.fixture
async def idle():
    """An adapter that has not been started, on a server of its own."""
    async with TelegramServer() as server:
        yield Rig(server)


# Events in


@pytest.mark.parametrize(
    ("written", "text", "command", "attention"),
    [
        ("just chatting with @someone", "just chatting with @someone", None, Attention.OVERHEARD),
        ("@docent_bot_fan hello", "@docent_bot_fan hello", None, Attention.OVERHEARD),
        ("@Docent_Bot, what is it?", "what is it?", None, Attention.ADDRESSED),
        ("😀😀 so @docent_bot what is it?", "😀😀 so what is it?", None, Attention.ADDRESSED),
        ("/ask what\nis it?", "what\nis it?", "ask", Attention.ADDRESSED),
        ("/ASK@docent_bot what?", "what?", "ask", Attention.ADDRESSED),
        ("/start payload", "", "help", Attention.ADDRESSED),
        ("/tmp is full @docent_bot", "/tmp is full", None, Attention.ADDRESSED),
        ("try /help", "try /help", None, Attention.OVERHEARD),
    ],
)
async def test_group_messages(rig, written, text, command, attention):
    event = await rig.hear(written)
    assert (event.text, event.command, event.attention) == (text, command, attention)
    assert event.sender == Person(f"telegram:{rig.ann['id']}", "Ann")
    assert event.place == Place("telegram", str(rig.group.id), str(rig.group.id))


async def test_a_private_chat_is_addressed_and_has_no_community(rig):
    rig.server.say(rig.server.private(rig.ann), rig.ann, "hello")
    event = await rig.core.next()
    assert (event.attention, event.place) == (Attention.ADDRESSED, Place("telegram", None, str(rig.ann["id"])))


async def test_captions_count_as_text(rig):
    event = await rig.hear(photo=PHOTO, caption="@docent_bot what is this?")
    assert (event.text, event.attention) == ("what is this?", Attention.ADDRESSED)
    assert (await rig.hear(photo=PHOTO)).text == ""


async def test_what_is_skipped(rig):
    rig.say("/ask@other_bot what?")
    rig.say("/ban him")
    rig.say("@docent_bot news", is_automatic_forward=True, sender_chat={"id": -1005, "type": "channel"})
    rig.say(new_chat_members=[rig.ann])
    rig.server.push(edited_message=rig.say("first") | {"text": "@docent_bot edited"})
    rig.say("last")
    assert [(await rig.core.next()).text for _ in range(2)] == ["first", "last"]


async def test_bots_are_flagged_but_anonymous_admins_are_people(rig):
    rig.server.say(rig.group, rig.server.user("Other", is_bot=True), "beep")
    assert (await rig.core.next()).sender.is_bot
    rig.server.say(rig.group, ANONYMOUS_ADMIN, "hello", sender_chat=rig.group.json())
    assert (await rig.core.next()).sender == Person(f"telegram:{rig.group.id}", "A group", is_anonymous=True)


async def test_a_reply_in_general_is_addressed_and_has_no_topic(rig):
    rig.group.is_forum = True
    [answer] = await rig.show("An answer")
    assert "message_thread_id" in rig.say("and then?", reply_to=int(answer))
    event = await rig.core.next()
    assert (event.attention, event.place.thread) == (Attention.ADDRESSED, None)
    assert (event.quoted.id, event.quoted.text, event.quoted.sender.is_bot) == (answer, "An answer", True)


async def test_a_topics_creation_notice_is_not_a_quoted_message(rig):
    event = await rig.hear("chatting", topic=rig.server.open_topic(rig.group, BOT, 42))
    assert (event.attention, event.quoted, event.place.thread) == (Attention.OVERHEARD, None, "42")


async def test_a_slow_answer_does_not_hold_up_the_next(rig):
    release = asyncio.Event()
    rig.core.react = lambda _: release.wait()
    assert [(await rig.hear(text)).text for text in ("one", "two")] == ["one", "two"]
    release.set()


async def test_a_migration_is_reported_once_and_before_what_follows(rig):
    old, rig.group = rig.group, rig.server.upgrade(rig.group, rig.ann)
    await rig.hear("hello")
    assert rig.core.moves == [(str(old.id), str(rig.group.id))]


async def test_a_reply_follows_a_group_that_migrated_unseen(rig):
    new = rig.server.upgrade(rig.group, rig.ann, announce=False)
    await rig.show("Done", await rig.show("Working"))
    assert [sent.text for sent in new.sent] == ["Done"]
    assert rig.core.moves == [(str(rig.group.id), str(new.id))]


# Buttons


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


# Replies out


async def test_another_adapter_can_finish_a_reply_from_its_address(rig):
    event = await rig.hear("/ask what?", topic=rig.server.open_topic(rig.group, rig.ann))
    shown = await rig.platform.show(event.address, Reply("Working"))
    assert await Rig(rig.server).platform.show(event.address, Reply("Done"), shown) == shown
    assert [(sent.text, str(sent.reply_to), str(sent.topic)) for sent in rig.group.sent] == [
        ("Done", event.id, event.place.thread)
    ]


async def test_a_reply_grows_and_shrinks_with_its_buttons_last(rig):
    buttons = (Button("Yes", "yes"),)
    first = await rig.show("Short", buttons=buttons)
    grown = await rig.show("😀" * 4500, first, buttons)
    assert grown[:1] == first and "".join(rig.texts) == "😀" * 4500
    assert [len(sent.buttons) for sent in rig.group.sent] == [0, 0, 1]
    assert await rig.show("Short", grown) == first
    assert rig.texts == ["Short"]


async def test_no_link_is_lost_to_the_entity_cap_or_previewed(rig):
    await rig.show(" ".join(f"[page{n}](https://example.org/{n})" for n in range(250)))
    assert [label for sent in rig.group.sent for label in sent.styled("text_link")] == [f"page{n}" for n in range(250)]
    assert not any(sent.has_preview for sent in rig.group.sent)


async def test_nobody_is_pinged(rig):
    text = "😀 @everyone **ask @alice now** @**bob** [@carol](https://example.org) [Dan](tg://user?id=1) me@example.org"
    await rig.show(text + " @erin", await rig.show(text))
    assert rig.server.pings == []
    assert rig.group.sent[0].styled("code") == ["@everyone", "@alice", "@bob", "@erin"]


async def test_an_unchanged_edit_is_a_success(rig):
    shown = await rig.show("Same")
    assert await rig.show("Same", shown) == shown
    assert rig.texts == ["Same"]


async def test_a_reply_survives_deletions(rig):
    question = await rig.hear("/ask what?")
    rig.group.delete(int(question.id))
    text = "a" * 4000 + "\n\n" + "b" * 4000
    shown = await rig.show(text, reply_to=question.id)
    rig.group.delete(int(shown[0]))
    assert await rig.show(text, shown) == [str(sent.id) for sent in rig.group.sent]
    assert rig.texts == ["a" * 4000, "b" * 4000]


async def test_a_refused_link_does_not_lose_the_answer(rig):
    rig.server.fail("sendMessage", bad_request("entity URL 'https://a.b' is invalid: Wrong HTTP URL"))
    await rig.show("**See** [this](https://a.b)")
    assert (rig.texts, rig.group.sent[0].styled("bold")) == (["See this"], ["See"])


async def test_flood_control_on_the_third_edit_is_waited_out(rig, monkeypatch):
    waits = []
    sleep = asyncio.sleep

    async def skip_long_sleeps(seconds):
        waits.append(seconds)
        await sleep(0 if seconds >= 30 else seconds)

    monkeypatch.setattr(client.asyncio, "sleep", skip_long_sleeps)
    rig.server.fail("editMessageText", None, None, flood(30))
    shown = []
    for text in ("One", "One two", "One two three", "One two three four"):
        shown = await rig.show(text, shown)
    assert waits.count(30) == 1
    assert rig.texts == ["One two three four"]


async def test_server_faults_are_retried_a_bounded_number_of_times(rig):
    rig.server.fail("sendMessage", 502, "drop", ApiError(500, "Internal Server Error"))
    await rig.show("Arrives")
    rig.server.fail("sendMessage", *[502] * 5)
    with pytest.raises(DeliveryError) as caught:
        await rig.show("Does not")
    assert TOKEN not in "".join(traceback.format_exception(caught.value))
    assert rig.texts == ["Arrives"]


async def test_a_refusal_is_not_retried(rig):
    rig.server.fail("sendMessage", bad_request("TOPIC_CLOSED"), ApiError(403, "Forbidden: bot was kicked"))
    for reason in ("(?i)topic_closed", "kicked"):
        with pytest.raises(DeliveryError, match=reason):
            await rig.show("Hello")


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


# Starting and stopping


@pytest.mark.parametrize("privacy", [True, False])
async def test_start_up(idle, caplog, privacy):
    caplog.set_level(logging.DEBUG)
    idle.server.privacy, idle.server.webhook = privacy, True
    async with idle.running():
        await idle.hear("/ask@docent_bot what?")
    assert idle.server.menus == {
        "default": ["ask", "new", "help", "forget", "setup", "sources"],
        "all_chat_administrators": list(COMMANDS),
        "all_private_chats": list(COMMANDS),
    }
    assert "Telegram: connected as @docent_bot" in caplog.messages
    assert ("won't arrive" in caplog.text and "/setprivacy" in caplog.text) == privacy
    assert TOKEN not in caplog.text and "remove" not in caplog.text


@pytest.mark.parametrize("token", ["4242:wrong-secret", "4242:wrong-secret\nmore"])
async def test_a_bad_token_is_one_line_that_does_not_show_it(idle, token):
    with pytest.raises(DocentError, match=r"^Telegram rejected the token.*TELEGRAM_TOKEN.*$") as caught:
        await Rig(idle.server, token).platform.run(asyncio.Event())
    assert "wrong-secret" not in "".join(traceback.format_exception(caught.value))


async def test_outages_conflicts_and_a_failed_menu_do_not_stop_it(idle, caplog):
    conflict = ApiError(409, "Conflict: terminated by other getUpdates request")
    idle.server.fail("getMe", 502, "drop", 503)
    idle.server.fail("setMyCommands", 500)
    idle.server.fail("getUpdates", conflict, conflict, None, conflict)
    async with idle.running():
        assert [(await idle.hear(text)).text for text in ("one", "two")] == ["one", "two"]
    assert [caplog.text.count(line) for line in ("cannot reach", "409 conflict", "command menu")] == [1, 1, 1]
    assert TOKEN not in caplog.text and "Traceback" not in caplog.text


async def test_it_can_be_stopped_while_the_server_is_down(idle):
    idle.server.fail("getMe", *[502] * 100)
    async with idle.running() as task:
        await eventually(lambda: len(idle.server.called("getMe")) > 1)
    assert task.result() is None and idle.server.called("getUpdates") == []


async def test_stopping_finishes_answers_and_leaves_later_messages_for_the_next_run(idle):
    release = asyncio.Event()

    async def answer(event):
        await release.wait()
        await idle.platform.show(event.address, Reply("Finished"))

    idle.core.react = answer
    async with idle.running() as task:
        await idle.hear("/ask what?")
        idle.stop.set()
        await eventually(lambda: idle.server.called("getUpdates")[-1].params["timeout"] == 0)
        idle.say("later")
        assert not task.done()
        release.set()
    assert idle.texts == ["Finished"]
    assert [update["message"]["text"] for update in idle.server.unconfirmed] == ["later"]


# Files

NOTES = (File("notes.md", "naïve ✓"),)


async def test_documents_and_photos_are_attachments_but_stickers_are_not(rig):
    (log,) = (await rig.hear(document=rig.server.document("a.log", b"12345"))).attachments
    (photo,) = (await rig.hear(photo=rig.server.photo(b"jpeg"))).attachments
    assert (log.name, log.size, log.is_image, photo.is_image) == ("a.log", 5, False, True)
    assert [await rig.platform.download(each, 5) for each in (log, photo)] == [b"12345", b"jpeg"]
    for claimed in (log, replace(log, size=0)):
        with pytest.raises(DeliveryError, match="over 4 bytes"):
            await rig.platform.download(claimed, 4)
    sticker = PHOTO[0] | {"type": "regular", "is_animated": False, "is_video": False}
    assert (await rig.hear(sticker=sticker)).attachments == ()


@pytest.mark.parametrize("faults", [[404], [502] * 5, ["drop"] * 5])
async def test_a_failed_download_does_not_show_the_token(rig, caplog, faults):
    (log,) = (await rig.hear(document=rig.server.document("a.log", b"12345"))).attachments
    rig.server.fail("download", *faults)
    with pytest.raises(DeliveryError) as raised:
        await rig.platform.download(log, 5)
    assert TOKEN.partition(":")[2] not in "".join(traceback.format_exception(raised.value)) + caplog.text


async def test_a_file_follows_the_text_once(rig):
    shown = []
    for text in ("Short", "Short", "word " * 1000, "Short"):
        shown = await rig.show(text, shown, files=NOTES)
        assert shown == [str(sent.id) for sent in rig.group.sent]
        assert rig.group.files == [rig.group.sent[-1].file] == [("notes.md", "naïve ✓".encode())]
    await rig.show("No file", shown)
    assert rig.texts == ["No file"]


async def test_a_refused_file_leaves_the_text(rig):
    rig.server.fail("sendDocument", bad_request("not enough rights to send documents to the chat"))
    assert await rig.show("Text", files=NOTES) == [str(rig.group.sent[0].id)]
    assert rig.texts == ["Text"]


async def test_pings_mention_those_named_and_nobody_else(rig):
    odd = rig.server.user("😀 @someone")
    address = (await rig.hear("/ask why")).address
    pings = (f"telegram:{odd['id']}", f"telegram:{rig.ann['id']}", "role:1", "discord:2", f"telegram:{rig.group.id}")
    await rig.platform.show(address, Reply("**Help** @everyone", pings=pings))
    [sent] = rig.group.sent
    assert sent.text == "😀 someone, Ann\nHelp @everyone"
    assert (sent.styled("text_mention"), sent.styled("bold")) == (["😀 someone", "Ann"], ["Help"])
    assert rig.server.pings == [odd["id"], rig.ann["id"]]
    rig.server.pings.clear()


async def test_delete_passes_over_what_is_gone_and_reports_a_refusal(rig):
    place = (await rig.hear("/ask why")).place
    ids = [*await rig.show("One"), *await rig.show("Two")]
    await rig.platform.delete(place, ids[:1])
    rig.server.fail("deleteMessage", bad_request("message can't be deleted"))
    with pytest.raises(DeliveryError):
        await rig.platform.delete(place, ids)
    await rig.platform.delete(place, ids)
    assert rig.texts == []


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


async def test_a_quoted_message_brings_its_file(rig):
    log = await rig.hear(document=rig.server.document("crash.log", b"boom"))
    [file] = (await rig.hear("/ask", reply_to=int(log.id))).quoted.attachments
    assert await rig.platform.download(file, 100) == b"boom"
