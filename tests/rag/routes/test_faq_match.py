import zlib
from functools import cache

import numpy as np
import pytest

from rag.languages.guards import conflict
from rag.languages.language import Language, load_language
from rag.languages.terms import Analyzer
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.onnx.local import LocalEmbedder
from rag.routes.faq_match import FaqMatcher
from rag.routes.paraphrase import JudgeModel, load_judge

ENGLISH = load_language("en")
FAQ = {
    "convert": ["convert csv to json"],
    "install": ["How do I install the desktop app on Windows?"],
    "migrate": ["How do I migrate to v2?"],
    "two-factor": ["How do I enable two-factor authentication?"],
    "password": ["How do I reset my password?", "I forgot my password"],
    "cpp": ["Is C++ supported?"],
}
SIBLINGS = {"linux": "window", "disabl": "enabl", "v3": "v2", "xml": "json"}


class GullibleEmbedder:
    """Sees neither word order nor the difference between siblings. `shared` lifts every cosine, as some models do."""

    def __init__(self, shared, language=ENGLISH):
        self._shared, self._language = shared, language

    def count_tokens(self, texts):
        return [len(text) for text in texts]

    async def embed_queries(self, texts):
        vectors = np.zeros((len(texts), 4096), np.float32)
        vectors[:, 0] = self._shared
        for vector, text in zip(vectors, texts, strict=True):
            for term in Analyzer(self._language).terms(text):
                vector[1 + zlib.crc32(SIBLINGS.get(term, term).encode()) % 4095] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


async def match(text, faq=FAQ, shared=0.01):
    return await (await FaqMatcher.build(faq, GullibleEmbedder(shared), ENGLISH, 85)).match(text)


@pytest.mark.parametrize("shared", [0.01, 3])
@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ("is c++ SUPPORTED", "cpp"),
        ("how do i reset my pasword", "password"),
        ("password reset please", "password"),
        ("installing the desktop app on windows", "install"),
        ("convert json to csv", None),
        ("convert csv to xml", None),
        ("How do I migrate to v3?", None),
        ("How do I disable two-factor authentication?", None),
        ("how do i install the desktop app on linux", None),
        ("How do I install the desktop app?", None),
        ("how do I reset my router password", None),
        ("why was my password reset", None),
        ("Is C# supported?", None),
        ("", None),
    ],
)
async def test_matching(text, entry, shared):
    assert await match(text, shared=shared) == entry


async def test_two_entries_that_fit_equally_match_only_exactly():
    faq = {"a": ["reset the password"], "b": ["reset a password"]}
    assert await match("reset my password", faq) is None
    assert await match("Reset a password!", faq) == "b"


async def test_an_empty_faq_matches_nothing():
    assert await match("anything at all", {}) is None
    assert await match("anything at all", {"empty": []}) is None


@pytest.mark.parametrize(
    ("a", "b", "reason"),
    [
        ("install v2", "install v3", "number"),
        ("Python 3.1", "Python 3.10", "number"),
        ("upgrade 2 to 3", "upgrade 3 to 2", "number"),
        ("it starts", "it doesn't start", "negation"),
        ("enabling sync", "disable sync", "opposite"),
        ("lock my wallet", "unlock my wallet", "opposite"),
        ("min stake", "maximum stake", "opposite"),
        ("csv to json", "json to csv", "direction"),
        ("csv -> json", "json -> csv", "direction"),
        ("move from Slack to Teams", "move to Slack from Teams", "direction"),
        ("When is the launch?", "Where is the launch?", "question"),
        ("When is the launch?", "What is the launch?", "question"),
        ("When is the launch?", "What day is the launch?", None),
        ("move from Slack to Teams", "move to Teams from Slack", None),
        ("how to convert csv to json", "convert csv into json", None),
        ("two keys for 1,000 users", "2 keys for 1000 users", None),
        ("I can't log in", "I cannot log in", None),
    ],
)
def test_guards(a, b, reason):
    assert conflict(a, b, ENGLISH) == conflict(b, a, ENGLISH) == reason


def test_guards_work_in_a_language_with_no_rule_words():
    assert conflict("版本 2", "版本 3", Language("zh", {})) == "number"
    assert conflict("怎么安装", "如何安装", Language("zh", {})) is None


@cache
def real_embedder():
    return LocalEmbedder(PARAPHRASE_EMBEDDER)


async def really_match(text, faq, threshold=85):
    matcher = await FaqMatcher.build(faq, real_embedder(), ENGLISH, threshold)
    return await matcher.match(text, load_judge(JudgeModel.SMALL))


CLUB = {
    **FAQ,
    "kayak": ["What is the price of the kayak?"],
    "contact": ["How do I contact the seller?"],
    "order": ["Where is my order?"],
    "theme": ["is there a dark theme for the forum pages on mobile"],
    "driver": ["how do i install the printer driver on windows"],
    "car": ["Where can I park my car?"],
}


@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ("what does the kayak cost", "kayak"),
        ("where can i park my vehicle", "car"),
        ("wheres my ordr", "order"),
        ("how do i contcat the seller", "contact"),
        ("How do I charge the kayak?", None),
        ("how do i contract the seller", None),
        ("is there a light theme for the forum pages on mobile", None),
        ("how do i install the printer driver on linux", None),
        ("how do i install the desktop app on linux", None),
        ("How do I install the desktop app?", None),
        ("how do I reset my router password", None),
        ("convert json to csv", None),
        ("convert csv to xml", None),
        ("How do I migrate to v3?", None),
        ("How do I disable two-factor authentication?", None),
        ("Is C# supported?", None),
        ("kayak", None),
        ("???", None),
    ],
)
async def test_every_word_must_be_accounted_for(text, entry):
    assert await really_match(text, CLUB) == entry


@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ("how do i reach the seller", "contact"),
        ("how do i message the seller", "contact"),
        ("how do i rate the seller", None),
    ],
)
async def test_the_paraphrase_model_settles_what_the_words_leave_in_doubt(text, entry):
    matcher = await FaqMatcher.build(CLUB, real_embedder(), ENGLISH, 85)
    assert await matcher.match(text) is None
    assert await really_match(text, CLUB) == entry


async def test_the_threshold_says_what_counts_as_a_typo():
    assert await really_match("wheres my ordr", CLUB, threshold=100) is None


@pytest.mark.parametrize(("text", "entry"), [("password reset pls", "password"), ("reset my router password", None)])
async def test_an_faq_of_one_entry(text, entry):
    assert await really_match(text, {"password": ["How do I reset my password?"]}) == entry


@pytest.mark.parametrize(
    ("code", "phrasing", "same", "others"),
    [
        (
            "es",
            "¿Cómo cambio mi contraseña?",
            "hola, quiero cambiar la contrasena",
            ["¿Cómo cambio mi correo?", "como cambio la contraseña del router"],
        ),
        (
            "pt",
            "Como instalar o aplicativo no Windows?",
            "instalar aplicativo windows",
            ["instalar aplicativo no linux"],
        ),
        ("ru", "Как сменить пароль?", "подскажите, как сменить мой пароль", ["как сменить почту", "как узнать пароль"]),
        ("zh", "如何重置密码？", "请问怎么重置密码", ["如何重置路由器？", "如何重置路由器密码？"]),
    ],
)
async def test_other_languages(code, phrasing, same, others):
    language = load_language(code)
    matcher = await FaqMatcher.build({"it": [phrasing]}, GullibleEmbedder(0.01, language), language, 85)
    assert [await matcher.match(text) for text in (same, *others)] == ["it", *[None] * len(others)]
