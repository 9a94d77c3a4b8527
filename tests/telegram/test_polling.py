"""Fetching updates, and confirming them only once they are stored."""

import asyncio

import pytest

from bot.core.messages import Person, Reply
from bot.telegram import polling
from tests.fakes.process import eventually
from tests.fakes.roll import note
from tests.fakes.telegram_rig import Rig
from tests.fakes.telegram_server import ApiError, TelegramServer, bad_request


async def test_a_slow_answer_does_not_hold_up_the_next(rig):
    release = asyncio.Event()
    rig.core.react = lambda _: release.wait()
    assert [(await rig.hear(text)).text for text in ("one", "two")] == ["one", "two"]
    release.set()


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


@pytest.mark.parametrize("is_stopping", [False, True])
async def test_telegram_confirms_an_update_only_once_it_and_those_before_it_are_safe(solo, monkeypatch, is_stopping):
    monkeypatch.setattr(polling, "HOLD_SECONDS", 600)
    holds = note(solo.core, "receive")
    for text in ("/ask one", "/ask two"):
        solo.say(text)
    await eventually(lambda: len(holds) == 2)
    holds[1].set()
    if is_stopping:
        solo.stop.set()
    for _ in range(5):  # Round trips, in which a poll that did not wait would get through.
        await solo.platform.is_member(str(solo.group.id), Person("telegram:1", "Someone"))
    waiting = len(solo.server.unconfirmed)
    holds[0].set()
    assert waiting == 2
    await eventually(lambda: not solo.server.unconfirmed)


async def test_an_update_that_is_not_yet_safe_holds_up_no_later_one(solo, monkeypatch):
    monkeypatch.setattr(polling, "HOLD_SECONDS", 600)
    holds = note(solo.core, "receive")
    solo.say("/ask one")
    await eventually(lambda: holds)
    solo.say("hello")
    await eventually(lambda: len(holds) == 2)
    polls = len(solo.server.called("getUpdates"))
    await eventually(lambda: len(solo.server.called("getUpdates")) > polls + 1)
    counts = len(holds), len(solo.server.unconfirmed)
    for hold in holds:
        hold.set()
    assert counts == (2, 2)  # Neither was handled again, or given up.
    await eventually(lambda: not solo.server.unconfirmed)


async def test_a_stuck_handler_does_not_stop_telegrams_polling(solo, monkeypatch):
    monkeypatch.setattr(polling, "HOLD_SECONDS", 0.01)
    holds = note(solo.core, "receive")
    solo.say("/ask one")
    await eventually(lambda: holds and not solo.server.unconfirmed)


@pytest.mark.parametrize(
    "fault", [404, 401, 403, 200, ApiError(404, "Not Found"), ApiError(401, "Unauthorized"), bad_request("odd")]
)
async def test_no_single_error_ends_telegrams_polling(solo, fault):
    solo.server.fail("getUpdates", fault)
    assert [(await solo.hear(text)).text for text in ("before", "after")] == ["before", "after"]


async def test_telegram_skips_only_the_update_that_it_cannot_read_and_logs_no_text(solo, caplog):
    solo.say("first")
    solo.server.push(message={"message_id": 1, "date": "my diary", "chat": solo.group.json(), "text": "my diary"})
    solo.say("my diary", poll={"question": "my diary"})
    solo.say("😀 my diary", entities=[{"type": "mention", "offset": 1, "length": 2}])
    solo.say("last")
    assert [(await solo.core.next()).text for _ in range(2)] == ["first", "last"]
    await eventually(lambda: not solo.server.unconfirmed)
    assert caplog.text.count("skipping update") == 3 and "diary" not in caplog.text


async def test_a_webhook_that_could_not_be_removed_is_tried_again(solo):
    async with TelegramServer() as server:
        server.webhook = "https://bot.example.org"
        server.fail("deleteWebhook", 502)
        async with (other := Rig(server)).running():
            assert (await other.hear("hello")).text == "hello"
