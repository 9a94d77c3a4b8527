import asyncio
import logging
import re
from dataclasses import replace

import pytest

from tests.fakes.chat import ANN, BEN, CLOSED, ELSEWHERE, OPERATOR, PRIVATE, chatting

pytestmark = pytest.mark.state

QUESTION = "What is the maximum supply?"


async def served(chat, *where):
    return "84 million" in (await chat.say(where[0], QUESTION, *where[1:])).text


async def test_the_code_works_once_and_enables_only_its_place(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    async with chatting(tmp_path, "") as chat:
        await chat.docent.access.offer_setup()
        code = re.search(r"/setup (\w+)", caplog.text)[1]
        for attempt, refusal in (("/setup", "Only an operator"), ("/setup WRONG", "wrong or already used")):
            assert refusal in (await chat.say(BEN, attempt)).text
        assert "Only an operator" in (await chat.say(replace(BEN, is_anonymous=True), f"/setup {code}")).text
        assert not await served(chat, BEN)

        await chat.say(ANN, f"/setup {code.lower()}")
        assert await served(chat, BEN)
        assert "already used" in (await chat.say(BEN, f"/setup {code}", ELSEWHERE)).text
        assert not await served(chat, BEN, ELSEWHERE)

        await chat.say(ANN, "/setup", ELSEWHERE)
        assert await served(chat, BEN, ELSEWHERE)
        await chat.say(ANN, "/setup off", ELSEWHERE)
        assert not await served(chat, BEN, ELSEWHERE)


async def test_private_chats_are_for_operators_and_members(tmp_path):
    async with chatting(tmp_path, CLOSED) as chat:
        await chat.say(OPERATOR, "/setup")
        chat.members = {("10", ANN.key), ("20", BEN.key)}
        assert [await served(chat, person, PRIVATE) for person in (OPERATOR, ANN, BEN)] == [True, True, False]


async def test_reindex_is_for_operators_and_runs_one_at_a_time(tmp_path):
    async with chatting(tmp_path) as chat:
        assert "Only an operator" in (await chat.say(ANN, "/reindex")).text
        (tmp_path / "docs/supply.md").unlink()
        await asyncio.gather(chat.say(OPERATOR, "/reindex"), chat.say(OPERATOR, "/reindex"))
        final = [shown.text for shown in chat.shown.values()]
        assert sum("already under way" in text for text in final) == 1
        assert sum("0 added, 0 changed, 1 removed, 0 failed" in text for text in final) == 1
        assert not await served(chat, ANN)
