"""Finds the FAQ entry that a message asks for. A wrong match costs more than a miss, which is searched for anyway."""

import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from rag.languages.guards import conflict
from rag.languages.language import Language
from rag.languages.parsed import ParsedText, near_spellings
from rag.models.registry import Embedder, Reranker
from rag.text import words
from rag.text.strings import WORD, fold

# Closeness is a cosine, rescaled so that unrelated texts get 0 with any embedder.
_RELATED, _CLOSE, _VERY_CLOSE = 0.6, 0.7, 0.8  # the less the words agree, the more is needed
_MARGIN, _WIDE_MARGIN = 0.1, 0.2  # over the next entry
_REWORDED, _ADDED = 0.4, 0.2  # the share of a message's terms that may be new to the entry
_SHARED = 2  # terms that a rewording must keep
_MUTUAL = 6  # reranker logits
_AGREEING = 3  # nearest phrasings
_BROAD = 10  # phrasings that make an entry a topic rather than one question
_MARKED = re.compile(r"\w+[+#]+")  # C++ is not C#
_LONGEST = 400  # characters
_UNRELATED = ("Where is the station?", "Do cats eat fish?", "My printer is broken", "Who won the war?", "Tax rates")


@dataclass(frozen=True)
class _Question:
    text: str
    terms: frozenset[str]
    names: frozenset[str]  # those of the terms that are capitalised or quoted


class _Reader:
    """Reduces questions to the terms that say what they ask, by the vocabulary of one FAQ."""

    def __init__(self, phrasings: Mapping[str, Sequence[str]], language: Language) -> None:
        self._language = language
        self._stem = language.stemmer()
        groups = [[self._stem(word) for word in words(group)] for group in language.entries("synonyms")]
        self._synonyms = {stem: group[0] for group in groups for stem in group}
        entries_with = Counter(word for texts in phrasings.values() for word in set(words(" ".join(texts))))
        self._vocabulary = sorted(entries_with)
        self._known = set(map(self._stem, entries_with))
        # People capitalise freely, so what the FAQ ever writes in lower case is no name.
        written = WORD.findall(" ".join(text for texts in phrasings.values() for text in texts))
        self._plain = {self._term(fold(word)) for word in written if word.islower()}
        # The FAQ's own subject, such as the product's name, goes without saying.
        self._subject = {word for word, count in entries_with.items() if count >= max(5, len(phrasings) / 2)}

    def read(self, text: str) -> _Question:
        message = ParsedText(text, self._language)
        empty = message.positions("stop", "filler", "negation") - message.positions("telling")
        terms = {self._term(word) for position, word in enumerate(message.words) if position not in empty}
        terms.update(_MARKED.findall(fold(text)))
        named = " ".join(entity.text for entity in message.entities if entity.kind in ("name", "quoted"))
        names = set(map(self._term, words(named))) - self._plain
        return _Question(text, frozenset(terms), frozenset(terms & names))

    def subject_terms(self) -> set[str]:
        return set(map(self._term, self._subject))

    def without_subject_numbers(self, text: str) -> str:
        return WORD.sub(lambda word: "" if word[0].isdigit() and word[0] in self._subject else word[0], text)

    def respell(self, text: str) -> str:
        return WORD.sub(lambda word: self._respelled(word[0]), text)

    def _respelled(self, original: str) -> str:
        """Mends swapped letters, and in long words a lost or spare one. A changed letter is often another word."""
        word = fold(original)
        if len(word) < 5 or not word.isalpha() or self._stem(word) in self._known:
            return original
        for close, _, is_swap in near_spellings(word, self._vocabulary):
            slipped = len(close) != len(word) and min(len(close), len(word)) > 5
            if close[0] == word[0] and (slipped or is_swap):
                return close
        return original

    def _term(self, word: str) -> str:
        stem = self._stem(word)
        return self._synonyms.get(stem, stem)


class FaqMatcher:
    def __init__(
        self,
        phrasings: Mapping[str, Sequence[str]],
        vectors: NDArray[np.float32],
        floor: float,
        embedder: Embedder,
        language: Language,
        threshold: float,
    ) -> None:
        self._vectors, self._floor = vectors, floor
        self._embedder, self._language, self._threshold = embedder, language, threshold
        self._reader = _Reader(phrasings, language)
        self._subject = self._reader.subject_terms()
        self._entries = [entry for entry, texts in phrasings.items() for _ in texts]
        self._sizes = Counter(self._entries)
        self._questions = [self._reader.read(text) for texts in phrasings.values() for text in texts]
        self._spellings = [_spelling(question.text) for question in self._questions]
        self._exact: dict[str, str] = {}
        self._terms: dict[str, set[str]] = {}
        self._by_same_terms: dict[frozenset[str], list[int]] = {}
        for row, (entry, question) in enumerate(zip(self._entries, self._questions, strict=True)):
            self._exact.setdefault(self._spellings[row], entry)
            self._by_same_terms.setdefault(question.terms, []).append(row)
            self._terms.setdefault(entry, set()).update(question.terms)

    @classmethod
    async def build(
        cls, phrasings: Mapping[str, Sequence[str]], embedder: Embedder, language: Language, threshold: float
    ) -> "FaqMatcher":
        """`phrasings` is by entry id; `threshold` is the rapidfuzz score that counts as the same spelling."""
        vectors = await embedder.embed_queries([*_UNRELATED, *(text for texts in phrasings.values() for text in texts)])
        probes, vectors = vectors[: len(_UNRELATED)], vectors[len(_UNRELATED) :]
        floor = statistics.median((probes @ probes.T)[np.triu_indices(len(probes), 1)].tolist())
        return cls(phrasings, vectors, min(max(floor, 0), 0.99), embedder, language, threshold)

    async def match(self, text: str, reranker: Reranker | None = None) -> str | None:
        """The id of the entry that the message asks for, if there is little doubt."""
        spelling = _spelling(text)
        if spelling and spelling in self._exact:
            return self._exact[spelling]
        if not self._entries or len(text) > _LONGEST:
            return None
        asked = self._reader.read(self._reader.respell(text))
        if not asked.terms:
            return None
        vector = (await self._embedder.embed_queries([asked.text]))[0]
        closeness = (self._vectors @ vector - self._floor) / (1 - self._floor)
        return self._by_terms(asked, closeness) or await self._by_meaning(asked, closeness, reranker)

    def _by_terms(self, asked: _Question, closeness: NDArray[np.float32]) -> str | None:
        """The one entry with a phrasing that has the very same terms, and is alike in spelling or meaning."""
        rows = [
            row for row in self._by_same_terms.get(asked.terms, ()) if not self._conflicts(asked, self._questions[row])
        ]
        if len({self._entries[row] for row in rows}) != 1:
            return None
        spelled = max(fuzz.token_sort_ratio(_spelling(asked.text), self._spellings[row]) for row in rows)
        return self._entries[rows[0]] if spelled >= self._threshold or closeness[rows].max() >= _RELATED else None

    async def _by_meaning(
        self, asked: _Question, closeness: NDArray[np.float32], reranker: Reranker | None
    ) -> str | None:
        """The closest entry, if it stands clear of the next and the words bear it out."""
        rows: list[int] = np.argsort(-closeness).tolist()
        entry, best = self._entries[rows[0]], closeness[rows[0]]
        margin = best - next((closeness[row] for row in rows if self._entries[row] != entry), 0)
        nearest = [self._questions[row] for row in rows[:_AGREEING] if self._entries[row] == entry]
        new = asked.terms - self._terms[entry] - self._subject
        if best < _RELATED or margin < _MARGIN or new & asked.names or self._conflicts(asked, nearest[0]):
            return None
        # A broad entry whose phrasings are far nearer than any other's can spare one word.
        agreed = self._sizes[entry] >= _BROAD and len(nearest) == _AGREEING and margin >= _WIDE_MARGIN
        contains = any(not self._missing(asked, known) for known in nearest)
        if agreed and contains and len(new) <= 1 and new != asked.terms:
            return entry
        if not new and best >= _CLOSE and any(self._covers(asked, known) for known in nearest):
            return entry
        if best >= _VERY_CLOSE and self._rewords(asked, nearest[0], new):
            return entry
        if not reranker or best < _CLOSE or self._missing(asked, nearest[0]) & nearest[0].names:
            return None
        # Read both ways, because a narrower question is relevant to a broader one but not the reverse.
        texts = asked.text, nearest[0].text
        logits = [(await reranker.score(first, [second]))[0] for first, second in (texts, texts[::-1])]
        return entry if min(logits) >= _MUTUAL else None

    def _rewords(self, asked: _Question, known: _Question, new: frozenset[str]) -> bool:
        """Whether the message's new words can be other words for what it leaves out of the phrasing."""
        missing = self._missing(asked, known)
        # Embeddings cannot tell a synonym from a sibling, such as Linux for Windows, so no lone swap is trusted.
        if len(missing) == len(new) == 1 or missing & known.names:
            return False
        # A word that only other entries use points at them.
        if any(new & terms for terms in self._terms.values()):
            return False
        shared = (asked.terms & known.terms) - self._subject
        # New words with none left out narrow the question rather than reword it.
        allowed = _REWORDED if missing else _ADDED
        return len(shared) >= _SHARED and len(new) <= allowed * len(asked.terms)

    def _missing(self, asked: _Question, known: _Question) -> frozenset[str]:
        return known.terms - asked.terms - self._subject

    def _covers(self, asked: _Question, known: _Question) -> bool:
        """Whether the message says most of what the phrasing does, and all of its names."""
        missing = self._missing(asked, known)
        most = len(missing) <= len(known.terms - self._subject) / 2 and len(missing) < len(known.terms) / 2
        return most and not missing & known.names and not self._conflicts(asked, known)

    def _conflicts(self, asked: _Question, known: _Question) -> bool:
        first, second = (self._reader.without_subject_numbers(question.text) for question in (asked, known))
        return conflict(first, second, self._language) is not None


def _spelling(text: str) -> str:
    """The text without case, accents and closing punctuation. Other marks stay."""
    return " ".join(fold(text).replace("’", "'").split()).strip("¿¡?!.。？！ ")
