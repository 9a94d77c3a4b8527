"""Which questions share an answer."""

from types import SimpleNamespace

import pytest

from rag import Answer, Outcome, Question
from rag.languages.locale import Locale
from rag.routes.cache import AnswerCache
from rag.settings import RagSettings
from rag.understand.rewrite import FollowUpKind, Rewrite


async def kept(cache, question, language="en"):
    """The question whose answer the cache gives for this one. With none, it keeps this one's."""
    ctx = SimpleNamespace(
        snapshot=SimpleNamespace(generation="1", sources=[]), locale=Locale(language, RagSettings()), seen=None
    )
    async with cache.slot(ctx, Question(question), Rewrite(question, FollowUpKind.NONE)) as slot:
        found, slot.answer = slot.answer, Answer(Outcome.ANSWERED, question)
    return found and found.text


async def is_shared(first, second, language="en"):
    cache = AnswerCache(RagSettings().cache)
    return [await kept(cache, each, language) for each in (first, second)] == [None, first]


@pytest.mark.parametrize(
    "pair",
    [
        ("What is a generator?", "What is generation?"),
        ("How do I contact a university?", "How do I contact a universe?"),
        ("Is there a trial mode?", "Is there a trail mode?"),
        ("What is the reverse proxy?", "What is the reserve proxy?"),
        ("Who is banning users?", "Who is banned users?"),
        ("How do I close the window?", "How do I close Windows?"),
        ("Where is the news page?", "Where is the new page?"),
        ("Does it use https?", "Does it use http?"),
        ("What does !rank do?", "What does .rank do?"),
        ("What does /hello do?", "What does /thanks do?"),
        ("How do I make it say hello?", "How do I make it say thanks?"),
        ("is plan a free", "is the plan free"),
        ("What does cd .. do", "What does cd . do"),
        ("Is the limit 1.5?", "Is the limit 1,5?"),
        ("¿Qué es un año?", "¿Qué es un ano?", "es"),
    ],
)
async def test_another_question_gets_its_own_answer(pair):
    first, second, *language = pair
    assert not await is_shared(first, second, *language) and not await is_shared(second, first, *language)


@pytest.mark.parametrize(
    "pair",
    [
        ("What is the maximum supply?", "Hi, please tell me, what's maximum supply"),
        ("How do I delete a backup?", "how do i delete a backup please? Thanks!"),
        ("How do I list the policy?", "How do I list policies?"),
        ("Where are the invoices?", "Where are the invoice"),
        ("What is a webhook?", "what's the webhook"),
        ("如何安装钱包？", "请问，如何安装钱包", "zh"),
    ],
)
async def test_filler_words_and_plurals_do_not_matter(pair):
    first, second, *language = pair
    assert await is_shared(first, second, *language) and await is_shared(second, first, *language)


async def test_questions_with_the_same_stems_are_kept_side_by_side():
    cache, questions = AnswerCache(RagSettings().cache), ("Who is the organizer?", "Who is the organization?")
    assert [await kept(cache, each) for each in questions * 2] == [None, None, *questions]
