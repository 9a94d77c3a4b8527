"""What a crowd must not queue behind, and what must hold when its work is done together."""

import asyncio
import threading

import pytest

from bot.cli.config import load_settings
from bot.core.state.db.base import StateError
from bot.core.state.db.connect import open_database
from bot.core.state.rate_limits import RateLimits
from rag.models.workers import map_texts, usable_cores
from rag.store import index
from tests.fakes.chat import ANN, BEN, PUBLIC, chatting
from tests.fakes.process import PATIENCE, eventually, write_project

pytestmark = pytest.mark.state


@pytest.fixture
async def db(tmp_path):
    async with open_database(load_settings(write_project(tmp_path, "", {}) / "config.toml")) as opened:
        yield opened


def counted(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(given) or real(*given, **named))
    return calls


async def test_a_question_is_stored_while_searches_fill_the_models_threads(tmp_path, monkeypatch):
    async with chatting(tmp_path, PUBLIC) as chat:
        await chat.say(BEN, "When are invoices sent?")
        go_on, started, stored = threading.Event(), [], asyncio.Event()
        searches = asyncio.create_task(map_texts(lambda text: started.append(text) or go_on.wait(), "x" * 64))
        try:
            await eventually(lambda: len(started) == usable_cores())
            message = chat.incoming(ANN, "What is the maximum supply?")
            asking = asyncio.create_task(chat.dispatcher.receive(chat, message, stored))
            await asyncio.wait_for(stored.wait(), PATIENCE)
            assert await chat.docent.db.run("SELECT 1 FROM jobs WHERE job IS NOT NULL")
        finally:
            go_on.set()
        await asyncio.gather(searches, asking)

        opened = counted(monkeypatch, index, "connect")
        await asyncio.gather(*(chat.docent.knowledge.intents(f"nice weather on day {day}") for day in range(20)))
        assert not opened


async def test_a_crowd_is_counted_in_few_transactions_and_exactly(db, monkeypatch):
    limits = RateLimits(db)
    assert all([await RateLimits(db).take(f"earlier {number}", {"hall": 25}) for number in range(5)])
    transactions = counted(monkeypatch, db, "transaction")
    granted = await asyncio.gather(*(limits.take(str(n), {f"person {n}": 1, "hall": 25}) for n in range(25)))
    assert granted == [True] * 20 + [False] * 5
    assert len(transactions) == 2
    restarted = RateLimits(db)
    assert [await restarted.take("again", {f"person {n}": 1}) for n in (19, 20)] == [False, True]


async def test_the_rest_are_counted_when_the_one_who_stores_for_them_is_cancelled(db):
    limits = RateLimits(db)
    first, *rest = [asyncio.create_task(limits.take(str(n), {f"person {n}": 1})) for n in range(4)]
    await asyncio.sleep(0)
    first.cancel()
    assert await asyncio.gather(*rest) == [True] * 3
    assert not await RateLimits(db).take("again", {"person 3": 1})


async def test_a_failed_transaction_takes_no_other_statement_with_it(db):
    add = "INSERT INTO operators (person) VALUES (?)"

    async def fail():
        async with db.transaction():
            await db.run(add, "undone")
            await db.run("SELECT nothing FROM nowhere")

    async def keep_adding():
        for number in range(20):
            await db.run(add, f"kept {number}")

    added, *failures = await asyncio.gather(keep_adding(), *(fail() for _ in range(5)), return_exceptions=True)
    assert added is None and all(isinstance(each, StateError) for each in failures)
    assert {person for (person,) in await db.run("SELECT person FROM operators")} == {f"kept {n}" for n in range(20)}
