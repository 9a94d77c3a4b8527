"""Reduces a question to the terms that say what it asks, by the vocabulary of one FAQ."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from rag.languages.language import Language
from rag.languages.parsed import ParsedText, near_spellings
from rag.text import words
from rag.text.strings import WORD, fold

_MARKED = re.compile(r"\w+[+#]+")  # C++ is not C#
_SHORTEST_TYPO = 4  # letters
_FEW_ENTRIES = 10


@dataclass(frozen=True)
class Term:
    word: str
    stem: str
    weight: float  # 1 if at most one entry has it, and near 0 if all do
    is_name: bool  # No other word can stand for it, as Linux cannot for Windows.


class TermReader:
    def __init__(self, entries: Collection[Sequence[str]], language: Language, threshold: float) -> None:
        """`entries` holds each entry's phrasings. `threshold` is the rapidfuzz score from which a word is a typo."""
        self._language, self._threshold, self._size = language, threshold, len(entries)
        self._stem = language.stemmer()
        texts = [" ".join(phrasings) for phrasings in entries]
        self._vocabulary = sorted({word for text in texts for word in words(text) if word.isalpha()})
        self._entries_with = Counter(stem for text in texts for stem in set(map(self._stem, words(text))))
        # People capitalise freely, so what the FAQ ever writes in lower case is no name.
        self._plain = {self._stem(fold(word)) for text in texts for word in WORD.findall(text) if word.islower()}

    def terms(self, text: str) -> list[Term]:
        message = ParsedText(text, self._language)
        empty = message.positions("stop", "filler", "negation") - message.positions("telling")
        named = " ".join(entity.text for entity in message.entities if entity.kind in ("name", "quoted"))
        names = set(map(self._stem, words(named))) - self._plain
        stems = {self._stem(word): word for position, word in enumerate(message.words) if position not in empty}
        found = [Term(word, stem, self._weight(stem), stem in names) for stem, word in stems.items()]
        return found + [Term(word, word, 1, is_name=True) for word in _MARKED.findall(fold(text))]

    def without_subject_numbers(self, text: str) -> str:
        """Drops a number that most entries have, such as one in the product's name. It goes without saying."""
        common = max(5, self._size / 2)
        return WORD.sub(
            lambda word: "" if word[0].isdigit() and self._entries_with[word[0]] >= common else word[0], text
        )

    def respell(self, text: str, is_word: Callable[[str], bool]) -> str:
        """Mends typos of the FAQ's words. What `is_word` knows is left alone: "contract" is no typo of "contact"."""

        def respelled(found: re.Match[str]) -> str:
            word = fold(found[0])
            if len(word) < _SHORTEST_TYPO or not word.isalpha() or self._stem(word) in self._entries_with:
                return found[0]
            for close, _, is_swap in near_spellings(word, self._vocabulary):
                is_slip = is_swap or fuzz.ratio(word, close) >= self._threshold
                if is_slip and close[0] == word[0] and len(close) >= _SHORTEST_TYPO and not is_word(word):
                    return close
            return found[0]

        return WORD.sub(respelled, text)

    def _weight(self, stem: str) -> float:
        others = max(self._entries_with[stem] - 1, 0)
        # A few entries that share a word do not make it the FAQ's subject.
        return (1 - others / max(self._size, _FEW_ENTRIES)) ** 2
