import asyncio
import time
from dataclasses import replace

import pytest

from bot.core.messages import Attention
from tests.fakes.chat import ANN, BEN, CHANNEL, ELSEWHERE, THREAD, chatting

pytestmark = pytest.mark.state

DOCKER, BILLING, FOLLOW_UP = "How do I install Docker on Linux?", "When are invoices sent?", "and on Windows?"


@pytest.fixture
async def chat(tmp_path):
    async with chatting(tmp_path) as chat:
        yield chat


async def history(chat, *message, **more):
    return [turn.question for turn in await chat.docent.conversations.history(chat.incoming(*message, **more))]


@pytest.mark.parametrize("place", [CHANNEL, THREAD])
async def test_two_people_keep_their_own_subjects(chat, place):
    await chat.say(ANN, DOCKER, place)
    await chat.say(BEN, BILLING, place)
    assert "Docker Desktop" in (await chat.say(ANN, FOLLOW_UP, place)).text


async def test_a_reply_inherits_the_exchange_before_ones_own(chat):
    answer = await chat.say(ANN, DOCKER)
    await chat.say(BEN, BILLING)
    assert "Docker Desktop" in (await chat.say(BEN, FOLLOW_UP, reply_to=answer)).text


async def test_a_thread_is_shared_and_a_channel_is_not(chat):
    await chat.say(ANN, DOCKER, THREAD)
    await chat.say(ANN, BILLING)
    assert await history(chat, BEN, FOLLOW_UP, THREAD) == [DOCKER]
    assert await history(chat, BEN, FOLLOW_UP) == []
    assert await history(chat, ANN, FOLLOW_UP, ELSEWHERE) == []


async def test_a_quick_follow_up_waits_for_the_answer_before_it(chat):
    await asyncio.gather(chat.say(ANN, DOCKER), chat.say(ANN, FOLLOW_UP))
    assert "Docker Desktop" in chat.versions[-1]


async def test_history_is_five_turns_and_goes_stale_sooner_in_a_channel(chat, monkeypatch):
    questions = [f"How do I install Docker {number}?" for number in range(7)]
    for question in questions:
        await chat.say(ANN, question)
    await chat.say(ANN, BILLING, THREAD)
    assert await history(chat, ANN, FOLLOW_UP) == questions[2:]
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert await history(chat, ANN, FOLLOW_UP) == []
    assert await history(chat, ANN, FOLLOW_UP, THREAD) == [BILLING]


async def test_new_clears_only_the_senders_history(chat):
    await chat.say(ANN, DOCKER)
    await chat.say(BEN, BILLING)
    await chat.say(ANN, "/new")
    assert await history(chat, ANN, FOLLOW_UP) == []
    assert await history(chat, BEN, FOLLOW_UP) == [BILLING]


async def test_small_talk_bots_and_overheard_messages_are_not_stored(chat):
    assert await chat.say(ANN, DOCKER, THREAD, attention=Attention.OVERHEARD) is None
    assert await chat.say(replace(BEN, is_bot=True), DOCKER, THREAD) is None
    assert "Hello" in (await chat.say(ANN, "hi", THREAD)).text
    assert await history(chat, ANN, FOLLOW_UP, THREAD) == []
