"""What a chat message is for, and whether it is finished."""

import pytest

from rag.languages.language import load_language
from rag.models.catalog import MULTILINGUAL_EMBEDDER, PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.understand.fragments import Ending, ending_of
from rag.understand.intent import intents_of


@pytest.mark.parametrize(
    ("code", "text", "ending"),
    [
        ("en", "how do I change the", Ending.CUT),
        ("en", "it crashes on", Ending.CUT),
        ("en", "this is the error:", Ending.CUT),
        ("en", "what is the token for", Ending.LOOSE),
        ("en", "how do i upgrade", Ending.LOOSE),
        ("en", "how do i upgrade my plan", Ending.OPEN),
        ("en", "what is the token for?", Ending.CLOSED),
        ("es", "cómo cambio la", Ending.CUT),
        ("zh", "怎么安装？", Ending.CLOSED),
        ("en", "", Ending.OPEN),
    ],
)
def test_how_a_message_ends(code, text, ending):
    assert ending_of(text, load_language(code)) is ending


async def test_another_language_is_judged_by_meaning_too():
    embedder = await Models().embedder(MULTILINGUAL_EMBEDDER)
    expected = {
        "jaja vale, perfecto": "chatter",
        "¿y dónde descargo la factura?": "question",
        "prefiero hablar con alguien de verdad": "person",
        "ya está arreglado": "solved",
    }
    assert {text: (await intents_of(text, embedder, "es")).best() for text in expected} == expected


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("the labels print sideways", True),
        ("i already turned that off", True),
        ("should mention it's a company phone", True),
        ("at the gym so can't look yet", False),
        ("ignore that, I was reading the wrong page", False),
        ("why didn't I try that sooner", False),
    ],
)
async def test_a_statement_may_ask_and_a_question_may_not(text, asks):
    embedder = await Models().embedder(PARAPHRASE_EMBEDDER)
    assert ((await intents_of(text, embedder, "en")).best() == "question") is asks


async def test_a_full_stop_changes_nothing():
    embedder = await Models().embedder(PARAPHRASE_EMBEDDER)
    assert await intents_of("Fine, I will wait.", embedder, "en") == await intents_of(
        "Fine, I will wait", embedder, "en"
    )
