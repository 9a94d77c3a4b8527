import asyncio

import pytest

from bot.core.answering import intake
from bot.core.platform import DeliveryError
from tests.fakes.chat import ANN, BEN, ELSEWHERE, OPERATOR, PUBLIC, chatting
from tests.fakes.process import eventually

pytestmark = pytest.mark.state

SUPPLY = "What is the maximum supply?"


async def test_rate_limits_for_a_person_and_a_place(tmp_path):
    async with chatting(tmp_path, PUBLIC + "[limits]\nper_person = 2\nper_place = 3") as chat:
        asked = [(ANN,), (ANN,), (ANN, ELSEWHERE), (BEN,), (BEN,), (BEN, ELSEWHERE), (OPERATOR,)]
        told = [(await chat.say(person, SUPPLY, *place)).text for person, *place in asked]
        assert ["84 million" in each for each in told] == [True, True, False, True, False, True, True]
        assert "one person, 2 a minute" in told[2] and "busy" in told[4]
        assert "under 4000 characters" in (await chat.say(BEN, "why " * 1001)).text
        assert [await chat.say(ANN, "hi") for _ in range(10)][-1] is None


async def test_a_redelivered_question_is_answered_once_even_after_a_restart(tmp_path):
    async with chatting(tmp_path) as chat:
        message = chat.incoming(ANN, SUPPLY)
        await asyncio.gather(chat.dispatcher.receive(chat, message), chat.dispatcher.receive(chat, message))
        assert len(chat.shown) == 1
    async with chatting(tmp_path) as chat:
        await chat.dispatcher.receive(chat, message)
        assert not chat.shown


async def recovered(chat):
    stop = asyncio.Event()
    recovering = asyncio.create_task(chat.docent.build(intake.Intake).recover({chat.name: chat}, stop))
    await eventually(lambda: any("Sources" in text for text in chat.versions))
    stop.set()
    await recovering


async def test_a_reply_begun_before_a_crash_is_edited_afterwards(tmp_path, scripted):
    working, scripted.answer = scripted.answer, ["ANSWERED\nIt is [1] about ", asyncio.Event()]
    async with chatting(tmp_path, PUBLIC + scripted.config) as chat:
        answering = asyncio.create_task(chat.say(ANN, SUPPLY))
        [draft] = await eventually(lambda: list(chat.shown))
        answering.cancel()
        await asyncio.wait([answering])
    scripted.answer = working
    async with chatting(tmp_path, PUBLIC + scripted.config) as chat:
        await recovered(chat)
        assert list(chat.shown) == [draft] and "84 million" in chat.shown[draft].text
        assert not await chat.docent.db.run("SELECT 1 FROM jobs WHERE job IS NOT NULL")


async def test_a_reply_outlasts_an_outage(tmp_path, monkeypatch):
    async def down(*_):
        raise DeliveryError("502", is_temporary=True)

    monkeypatch.setattr(intake, "RETRY_SECONDS", 0)
    async with chatting(tmp_path) as chat:
        chat.show = down
        await chat.say(ANN, SUPPLY)
        del chat.show
        await recovered(chat)
        assert len(chat.shown) == len(await chat.docent.db.run("SELECT 1 FROM turns")) == 1
