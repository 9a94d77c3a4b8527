"""What a chat message is for, and whether it is finished."""

import threading

import pytest

from rag.languages.language import load_language
from rag.models.catalog import MULTILINGUAL_EMBEDDER, PARAPHRASE_EMBEDDER
from rag.models.onnx.adapter import adapted_graph
from rag.models.onnx.model_cache import GRAPH, converted_folder
from rag.models.registry import Models
from rag.understand.fragments import Ending, ending_of
from rag.understand.intent import ADAPTER, intents_of
from rag.understand.kernel_ridge import KernelRidge


@pytest.mark.parametrize(
    ("code", "text", "ending"),
    [
        ("en", "how do I change the", Ending.CUT),
        ("en", "it crashes with", Ending.CUT),
        ("en", "my screen won't turn on", Ending.LOOSE),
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


@pytest.mark.parametrize(
    "text", ["dalej to samo", "tombolnya tidak ada", "sigo sin verlo", "画面が真っ白です", "не вижу"]
)
async def test_what_an_english_model_cannot_read_is_never_chatter(text):
    embedder = await Models().embedder(PARAPHRASE_EMBEDDER)
    assert (await intents_of(text, embedder, "en")).best(-0.5) == "question"


async def test_scoring_stays_off_the_event_loop(monkeypatch):
    threads, scores = [], KernelRidge.scores
    monkeypatch.setattr(KernelRidge, "scores", lambda *given: threads.append(threading.get_ident()) or scores(*given))
    await intents_of("fine by me", await Models().embedder(PARAPHRASE_EMBEDDER), "en")
    assert threads and threading.get_ident() not in threads


def test_the_adapter_also_works_from_a_read_only_cache(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    (graph := tmp_path / GRAPH).symlink_to(converted_folder(PARAPHRASE_EMBEDDER, "embedder") / GRAPH)
    with monkeypatch.context() as patch:
        patch.setattr(type(graph), "write_bytes", refuse)
        in_memory = adapted_graph(graph, ADAPTER)
    assert adapted_graph(graph, ADAPTER).read_bytes() == in_memory
