import asyncio

import pytest

from bot.core import intake
from bot.core.fairness import FairQueue
from bot.core.platform import DeliveryError
from rag.models.budget import Spend
from rag.models.provider import deployment
from rag.settings import Endpoint
from tests.support.chat import ANN, BEN, ELSEWHERE, OPERATOR, PUBLIC, chatting
from tests.support.process import eventually

SUPPLY = "What is the maximum supply?"


def paid(scripted, dollars):
    model = scripted.config.replace("scripted", "gpt-4o-mini")
    return f"{PUBLIC}{model}daily_dollars = {dollars}\n[cache]\nenabled = false\n[index]\nquestions = 0\n"


async def test_rate_limits_for_a_person_and_a_place(tmp_path):
    async with chatting(tmp_path, PUBLIC + "[limits]\nper_person = 2\nper_place = 3") as chat:
        asked = [(ANN,), (ANN,), (ANN, ELSEWHERE), (BEN,), (BEN,), (BEN, ELSEWHERE), (OPERATOR,)]
        busy = ["busy" in (await chat.say(person, SUPPLY, *place)).text for person, *place in asked]
        assert busy == [False, False, True, False, True, False, False]
        assert "under 4000 characters" in (await chat.say(BEN, "why " * 1001)).text
        assert [await chat.say(ANN, "hi") for _ in range(10)][-1] is None


def test_communities_take_turns_lanes_keep_order_and_a_crowd_leaves_room():
    queue = FairQueue(size=10, at_once=1)
    tickets = {name: queue.join(name[0], frozenset([name])) for name in ("a0", "a1", "a2", "a3", "b1")}
    order = []
    while tickets:
        [name] = [name for name, ticket in tickets.items() if ticket.called.is_set()]
        order.append(name)
        queue.leave(tickets.pop(name))
    assert order == ["a0", "a1", "b1", "a2", "a3"]

    queue = FairQueue(size=10, at_once=5)
    tickets = [queue.join("a", frozenset(["thread"])) for _ in range(10)]
    assert [ticket.called.is_set() for ticket in tickets] == [True] + [False] * 9
    assert not queue.admits("a") and queue.admits("b")


async def test_a_redelivered_question_is_answered_once_even_after_a_restart(tmp_path):
    async with chatting(tmp_path) as chat:
        message = chat.incoming(ANN, SUPPLY)
        await asyncio.gather(chat.desk.receive(chat, message), chat.desk.receive(chat, message))
        assert len(chat.shown) == 1
    async with chatting(tmp_path) as chat:
        await chat.desk.receive(chat, message)
        assert not chat.shown


async def recovered(chat):
    stop = asyncio.Event()
    recovering = asyncio.create_task(intake.recover(chat.docent, {chat.name: chat}, stop))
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


async def test_the_cap_holds_for_calls_at_once_and_across_a_restart_and_the_operator_is_told_once(tmp_path, scripted):
    scripted.answer = [0.3, "ANSWERED\n84 million [1]"]
    async with chatting(tmp_path, paid(scripted, 0.0006)) as chat:  # enough to reserve one call
        await asyncio.gather(*(chat.say(person, SUPPLY) for person in (ANN, BEN, OPERATOR)))
        assert len(scripted.calls) == 1
        assert sum("closest passage" in shown.text for shown in chat.shown.values()) == 2
        while "closest passage" not in (await chat.say(OPERATOR, SUPPLY)).text:
            pass
        assert [person for person, text in chat.told if "spend cap" in text] == [OPERATOR.key]
        [(spent,)] = await chat.docent.db.run("SELECT dollars FROM spend")
        assert 0 < spent <= 0.0006
    scripted.calls.clear()
    async with chatting(tmp_path, paid(scripted, 0.0006)) as chat:
        assert "closest passage" in (await chat.say(ANN, SUPPLY)).text
        assert not scripted.calls and not chat.told


@pytest.mark.parametrize("tenth", [Spend(dollars=0.1), Spend(tokens=100)])
async def test_background_work_gets_half(tmp_path, tenth):
    async with chatting(tmp_path, "[llm]\ndaily_dollars = 1.01\ndaily_tokens = 1000") as chat:
        granted = [bool(await chat.docent.ledger.reserve(tenth, background=turn < 7)) for turn in range(14)]
    assert granted == [True] * 5 + [False] * 2 + [True] * 5 + [False] * 2


def test_a_hosted_model_of_unknown_price_counts_tokens_and_a_local_one_is_free():
    assert deployment(Endpoint(model="openai/new", api_base="https://llm.example.org"), 4096).spend(7, 3) == Spend(
        0, 10
    )
    assert not deployment(Endpoint(model="ollama_chat/llama3.2"), 4096).spend(7, 3)
