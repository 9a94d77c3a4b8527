"""The daily cap on hosted models."""

import asyncio

import pytest

from rag import Spend
from rag.models.provider import deployment
from rag.settings import Endpoint
from tests.fakes.app import ask, indexed
from tests.fakes.chat import ANN, BEN, OPERATOR, PUBLIC, chatting
from tests.fakes.model_server import ModelServer
from tests.fakes.process import QUOTED_SUPPLY

pytestmark = pytest.mark.state

SUPPLY = "What is the maximum supply?"


def paid(scripted, dollars, more=""):
    model = scripted.config.replace("scripted", "gpt-4o-mini")
    return f"{PUBLIC}{model}daily_dollars = {dollars}\n{more}\n[cache]\nenabled = false\n[index]\nquestions = 0\n"


async def spent(docent):
    [(dollars,)] = await docent.db.run("SELECT coalesce(sum(dollars), 0) FROM spend")
    return dollars


async def test_the_cap_holds_for_calls_at_once_and_across_a_restart_and_the_operator_is_told_once(tmp_path, scripted):
    scripted.answer = [release := asyncio.Event(), "ANSWERED\n84 million [1]"]
    async with chatting(tmp_path, paid(scripted, 0.0006)) as chat:  # enough to reserve one call
        answers = asyncio.as_completed([ask(chat.docent, SUPPLY) for _ in range(3)])
        assert [QUOTED_SUPPLY in (await next(answers)).text for _ in range(2)] == [True, True]
        release.set()
        assert (await next(answers)).text == "84 million [1]" and len(scripted.calls) == 1
        assert not chat.told, "reservations that collide are no reason for alarm"
        replies = [(await chat.say(person, SUPPLY)).text for person in (ANN, BEN) * 5]
        assert all(QUOTED_SUPPLY in text for text in replies[-2:])
        assert [person for person, text in chat.told if "spend cap" in text] == [OPERATOR.key]
        assert 0 < await spent(chat.docent) <= 0.0006
    scripted.calls.clear()
    async with chatting(tmp_path, paid(scripted, 0.0006)) as chat:
        assert QUOTED_SUPPLY in (await chat.say(ANN, SUPPLY)).text
        assert not scripted.calls and not chat.told


async def test_past_the_cap_a_free_fallback_answers(tmp_path, scripted):
    async with ModelServer() as own:
        config = paid(scripted, 0, f'fallbacks = [{{model = "openai/own", api_base = "{own.url}"}}]')
        async with indexed(tmp_path, config) as bot:
            assert (await ask(bot, SUPPLY)).text.endswith("[1]") and not scripted.calls


async def test_a_hosted_embedder_counts_and_past_the_cap_keywords_still_answer(tmp_path, scripted):
    config = f'[index]\nembedder = {{model = "openai/text-embedding-3-small", api_base = "{scripted.url}"}}\n'
    async with indexed(tmp_path, config) as bot:
        assert (before := await spent(bot)) > 0, "indexing counts too"
        await ask(bot, "When are invoices sent?")
        assert await spent(bot) > before
        await bot.db.run("UPDATE spend SET dollars = 2")
        scripted.calls.clear()
        assert "84 million" in (await ask(bot, SUPPLY, "When are invoices sent?")).text and not scripted.calls


async def test_a_hosted_reranker_counts_and_stops_at_the_cap(tmp_path, scripted):
    reranker = f'reranker = {{model = "cohere/rerank-v3.5", api_base = "{scripted.url}/rerank"}}'
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COHERE_API_KEY", "made-up")
        async with indexed(tmp_path, f"[llm]\ndaily_dollars = 0.003\n[search]\n{reranker}") as bot:
            for question in ("What is there for Windows?", "Anything on Windows?"):  # Two pages fit each.
                assert (await ask(bot, question)).cited
            assert len(scripted.prompts("rerank")) == 1 and await spent(bot) == pytest.approx(0.002)
            await bot.db.run("UPDATE spend SET dollars = 0")
            await ask(bot, question)
            assert len(scripted.prompts("rerank")) == 2, "only the cap kept it from the reranker"


@pytest.mark.parametrize("tenth", [Spend(dollars=0.1), Spend(tokens=100)])
async def test_background_work_gets_half(tmp_path, tenth):
    async with chatting(tmp_path, "[llm]\ndaily_dollars = 1.01\ndaily_tokens = 1000") as chat:
        granted = [bool(await chat.docent.ledger.reserve(tenth, background=turn < 7)) for turn in range(14)]
    assert granted == [True] * 5 + [False] * 2 + [True] * 5 + [False] * 2


def test_a_hosted_model_of_unknown_price_counts_tokens_and_a_local_one_is_free():
    hosted = deployment(Endpoint(model="openai/new", api_base="https://llm.example.org"), 4096)
    assert hosted.spend(7, 3) == Spend(0, 10)
    assert not deployment(Endpoint(model="ollama_chat/llama3.2"), 4096).spend(7, 3)
