"""Whether a message is a saved question with a few words changed. It works in any language, with any embedder."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, SupportsFloat

import numpy as np
from rapidfuzz import fuzz

from rag.languages.guards import conflict
from rag.languages.language import Language
from rag.routes.comparing import ReadQuestion, max_sim, term_gaps
from rag.routes.faq_terms import TermReader
from rag.store.vectors import Vectors
from rag.text import words

_RELATED = 0.35  # the closeness below which it is no rewording
_VERY_CLOSE = 0.8  # the closeness of two questions that is enough by itself
_UNLIKE = 0.7  # the gap between two terms from which one cannot stand for the other
_ALIKE = 0.5  # the likeness from which two sentences are built the same way


class RewordingSignals(NamedTuple):
    """How well a message fits as a rewording of a saved question."""

    closeness: float  # of the message to the saved question with its answer
    added: float
    left_out: float
    overlap: float  # MaxSim. It counts against: like words around another subject are a near miss.
    objected: float  # 1 if they differ in a negation, a number or the kind of question


# A logistic regression, fitted on bench/saved/development.jsonl.
_WEIGHTS = RewordingSignals(closeness=6.2, added=-14.1, left_out=-6.7, overlap=-8.1, objected=-0.4)
_NEEDED = -8.4
_BEYOND_DOUBT = -6.5


class Verdict(IntEnum):
    DIFFERENT = 0
    LIKELY = 1  # It is offered as "not sure".
    SURE = 2
    CERTAIN = 3  # It comes before any passage.


@dataclass(frozen=True)
class Pair:
    """A message and a saved question."""

    asked: ReadQuestion
    question: ReadQuestion
    whole: ReadQuestion  # the question with the start of its answer
    reader: TermReader
    language: Language
    scale: float  # the embedder's distance between unrelated texts

    @cached_property
    def objection(self) -> str | None:
        return conflict(self.asked.text, self.question.text, self.language)

    @cached_property
    def likeness(self) -> float:
        """The share of words that the two have in common, in order."""
        return fuzz.ratio(words(self.asked.text), words(self.question.text)) / 100

    @cached_property
    def has_same_terms(self) -> bool:
        return not self.objection and _subject(self.asked, self.language) == _subject(self.question, self.language)

    @property
    def added(self) -> float:
        """The most that the message is about one of its terms, beyond what the saved answer is."""
        return float(np.minimum(_lead(self.asked, self.question), _lead(self.asked, self.whole)).max())

    @property
    def left_out(self) -> float:
        """The same for the saved question, against the message."""
        return float(_lead(self.question, self.asked).max())

    def is_ruled_out(self) -> bool:
        """Whether they differ in what models hardly see: a number, or in like sentences the order or one thing."""
        has_numbers = all(re.search(r"\d", each.text) for each in (self.asked, self.question))
        if not (self.asked.terms and self.question.terms) or (self.objection == "number" and has_numbers):
            return True
        return self.likeness >= _ALIKE and self.objection in (None, "direction") and self.looks_different

    @cached_property
    def looks_different(self) -> bool:
        """Whether their words say that they ask different things, however close they are."""
        asked, question, whole = self.asked, self.question, self.whole
        is_alike = self.likeness >= _ALIKE
        # A guard is sure of itself only where the rest is alike: a true paraphrase often has a "not" of its own.
        if self.objection and is_alike:
            return True
        if self.has_same_terms:
            return False
        added = np.minimum(term_gaps(asked, question), term_gaps(asked, whole)).max()
        is_swapped = is_alike and min(added, term_gaps(question, asked).max()) > _UNLIKE
        return is_swapped or (_names_differ(asked, question) and _names_differ(asked, whole))


def judge_rewording(pair: Pair) -> tuple[Verdict, float]:
    """The verdict, and a score to choose between pairs that share it."""
    fit = _fit(pair)
    return Verdict.CERTAIN if fit >= _BEYOND_DOUBT else Verdict.SURE if fit >= _NEEDED else Verdict.DIFFERENT, fit


def _fit(pair: Pair) -> float:
    def closeness(cosine: SupportsFloat) -> float:
        return 1 - (1 - float(cosine)) / pair.scale

    asked, question = pair.asked, pair.question
    if pair.looks_different or closeness(asked.vector @ pair.whole.vector) < _RELATED:
        return -np.inf
    if pair.has_same_terms:
        return _BEYOND_DOUBT
    least = _NEEDED if not pair.objection and closeness(asked.vector @ question.vector) >= _VERY_CLOSE else -np.inf
    if not (question.term_vectors.any() and asked.term_vectors.any()):  # The embedder has no token vectors.
        return least
    signals = RewordingSignals(
        closeness=closeness(asked.vector @ pair.whole.vector),
        added=pair.added / pair.scale,
        left_out=pair.left_out / pair.scale,
        overlap=closeness(max_sim(asked, question)),
        objected=bool(pair.objection),
    )
    return max(least, float(np.dot(_WEIGHTS, signals)))


def _subject(question: ReadQuestion, language: Language) -> set[str]:
    """Its stems, with one for all the verbs that only ask whether something goes with something else."""
    verbs = language.words("goes_with")
    return {"" if term.word in verbs else term.stem for term in question.terms}


def _lead(question: ReadQuestion, other: ReadQuestion) -> Vectors:
    """For each term of the question, how much nearer it is to the question than to the other."""
    return question.term_vectors @ (question.vector - other.vector)


def _names_differ(first: ReadQuestion, second: ReadQuestion) -> bool:
    """Each names something that the other does not mention, as Windows and Linux."""
    pairs = (first, second), (second, first)
    return all(any(term.is_name and term.stem not in other.stems for term in one.terms) for one, other in pairs)
