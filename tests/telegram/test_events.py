"""Updates as the core's events."""

from dataclasses import replace

import pytest

from bot.core.messages import Attention, Person, Place
from bot.core.platform import DeliveryError
from tests.fakes.telegram_server import ANONYMOUS_ADMIN, BOT

PHOTO = [{"file_id": "a", "file_unique_id": "a", "width": 1, "height": 1}]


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
    rig.server.edit(rig.say("first"), "/pause")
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


async def test_documents_and_photos_are_attachments_but_stickers_are_not(rig):
    (log,) = (await rig.hear(document=rig.server.document("a.log", b"12345"))).attachments
    (photo,) = (await rig.hear(photo=rig.server.photo(b"jpeg"))).attachments
    assert (log.name, log.size, log.is_image, photo.is_image) == ("a.log", 5, False, True)
    assert [await rig.platform.download(each, 5) for each in (log, photo)] == [b"12345", b"jpeg"]
    for claimed in (log, replace(log, size=0)):
        with pytest.raises(DeliveryError, match="over 4 bytes"):
            await rig.platform.download(claimed, 4)
    sticker = PHOTO[0] | {"type": "regular", "is_animated": False, "is_video": False}
    rig.say(sticker=sticker)
    assert (await rig.hear("next")).text == "next"


async def test_a_quoted_message_brings_its_file(rig):
    log = await rig.hear(document=rig.server.document("crash.log", b"boom"))
    [file] = (await rig.hear("/ask", reply_to=int(log.id))).quoted.attachments
    assert await rig.platform.download(file, 100) == b"boom"
