import zlib

import numpy as np
import pytest

from rag.languages.guards import conflict
from rag.languages.language import Language, load_language
from rag.languages.terms import Analyzer
from rag.routes.faq_match import FaqMatcher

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

    def __init__(self, shared):
        self._shared = shared

    async def embed_queries(self, texts):
        vectors = np.zeros((len(texts), 4096), np.float32)
        vectors[:, 0] = self._shared
        for vector, text in zip(vectors, texts, strict=True):
            for term in Analyzer(ENGLISH).terms(text):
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


@pytest.mark.parametrize(("extra", "entry"), [(1, None), (8, "returns")])
async def test_only_a_broad_entry_can_spare_a_word(extra, entry):
    faq = {"returns": ["return a parcel", "parcel returns", *["returning parcels"] * extra], **FAQ}
    assert await match("return a heavy parcel", faq) == entry
