"""Tells the language of a knowledge base from a sample of its text."""

import re
from collections import Counter
from collections.abc import Iterable

from rag.text.strings import UNSPACED

OTHER = "und"  # not English, and none of those below

_SCRIPTS = {"ja": "\u3040-\u30ff", "zh": UNSPACED, "ko": "\uac00-\ud7af", "ru": "\u0400-\u04ff", OTHER: "\u0370-\u0e7f"}
_STOP_LISTS = {
    "en": "EN_PLUS", "pt": "PORTUGUESE", "es": "SPANISH", "de": "GERMAN", "fr": "FRENCH", "it": "ITALIAN",
    "nl": "DUTCH", "sv": "SWEDISH", "no": "NORWEGIAN", "tr": "TURKISH",
}  # fmt: skip
# An English model is useless on the rest, so English needs more than a bare majority.
_ENGLISH_SHARE = 0.75


def common_words(code: str) -> frozenset[str]:
    from bm25s import stopwords

    return frozenset(getattr(stopwords, f"STOPWORDS_{_STOP_LISTS.get(code)}", ()))


def detect_language(samples: Iterable[str]) -> str:
    lists = {code: common_words(code) for code in _STOP_LISTS}
    votes: Counter[str] = Counter()
    everything = []
    for sample in samples:
        everything += (words := re.findall(r"[^\W\d_]+", sample.lower()))
        if code := _by_script(sample) or _by_words(words, lists):
            votes[code] += len(sample)
    if len(everything) > 200 and sum(word in lists["en"] for word in everything) < len(everything) / 25:
        del votes["en"]  # Stray words in a language with no list.
        votes[OTHER] += 1
    if votes["en"] >= _ENGLISH_SHARE * votes.total():
        return "en"
    return max(votes.keys() - {"en"}, key=lambda code: (votes[code], code))


def _by_script(text: str) -> str | None:
    """Technical text in any script is full of Latin letters, so a small share settles it."""
    return next(
        (code for code, script in _SCRIPTS.items() if len(re.findall(f"[{script}]", text)) > len(text) / 8), None
    )


def _by_words(words: list[str], lists: dict[str, frozenset[str]]) -> str | None:
    counts = {code: len(common.intersection(words)) for code, common in lists.items()}
    best = max(counts, key=counts.__getitem__)  # English wins a tie.
    return best if counts[best] >= (1 if best == "en" else 2) else None
