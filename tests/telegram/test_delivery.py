"""Sending, editing and deleting replies."""

import asyncio
import traceback

import pytest

from bot.core.answering.live import LiveReply
from bot.core.messages import Button, Reply
from bot.core.platform import DeliveryError
from bot.telegram import client
from rag import File
from tests.fakes.process import eventually
from tests.fakes.roll import is_temporary
from tests.fakes.telegram_rig import Rig
from tests.fakes.telegram_server import TOKEN, ApiError, bad_request, flood

NOTES = (File("notes.md", "naïve ✓"),)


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


async def test_telegram_tells_an_outage_from_a_refusal(solo):
    refusals = [bad_request("message thread not found"), ApiError(403, "Forbidden: bot was kicked")]
    for fault in (502, ApiError(500, "Internal Server Error"), "drop", flood(1), *refusals):
        solo.server.fail("sendMessage", fault)
        assert await is_temporary(solo.show("Hello")) == (fault not in refusals), fault
    solo.stop.set()
    await eventually(lambda: not solo.platform.is_ready)
    assert await is_temporary(solo.show("Hello"))


async def test_an_outage_between_the_parts_of_a_telegram_reply_repeats_none(solo):
    parts = [letter * 4000 for letter in "abc"]
    address, reply = (await solo.hear("/ask what?")).address, Reply("\n\n".join(parts))
    stored = [await solo.show("A draft")]

    async def store(message_ids):
        stored.append(message_ids)

    solo.server.fail("sendMessage", None, 502)
    assert await is_temporary(LiveReply(solo.platform, address, stored[-1], store).finish(reply))
    await LiveReply(solo.platform, address, stored[-1], store).finish(reply)
    assert solo.texts == parts


async def test_a_refused_reply_leaves_no_outdated_draft_behind(rig):
    shown = await rig.show("a" * 4000 + "\n\nThe limit is 8")
    rig.group.delete(int(shown[0]))
    rig.server.fail("sendMessage", bad_request("TOPIC_CLOSED"))
    assert not await is_temporary(rig.show("a" * 4000 + "\n\nThe limit is 84.", shown))
    assert rig.texts == []
