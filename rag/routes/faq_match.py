"""Finds the FAQ entry that a message asks for. A wrong match costs more than a miss, which is searched for anyway.

The nearest entry is used only if it and the message account for each other, word by word (MaxSim, both ways).
Nearness alone cannot tell "reset my password" from "reset my router password". Where the words leave doubt, the
paraphrase model settles it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from rag.languages.guards import conflict
from rag.languages.language import Language
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Embedder, token_embedder
from rag.normalizing import unit
from rag.routes.comparing import ReadQuestion, read_questions, term_gaps, unrelated_distance
from rag.routes.faq_terms import TermReader
from rag.routes.paraphrase import Judge
from rag.text.strings import fold

_LONGEST = 400  # characters
_NEAREST = 10  # phrasings of an entry that are compared word by word
_BROAD = 5  # phrasings that make an entry a topic rather than one question
_CLEAR_LEAD = 0.15  # More says only that the FAQ is small.
_SYNONYM = 0.35  # the widest gap at which one word may replace another: price for cost, but not dark for light


class FaqSignals(NamedTuple):
    """How well the nearest entry fits. A term's gap is 0 if the other side has it, and 1 if it has nothing like it."""

    worst_gap: float  # of any term, in the message or the phrasing
    shared: float  # how many terms it shares with one phrasing, on a log scale
    closeness: float  # of the whole message to the entry
    lead: float  # in closeness, over the next entry


class Candidate(NamedTuple):
    entry: str
    signals: FaqSignals
    message: str  # with its typos mended
    phrasings: list[str]  # the nearest first
    may_be_near_miss: bool


# A logistic regression: `python -m bench.fit_faq DATA` prints these.
WEIGHTS = FaqSignals(worst_gap=-4.0, shared=1.1, closeness=4.2, lead=14.5)
NEEDED = 4.5
_UNFITTED = 0.5  # needed besides with another model's token vectors, which the weights were not fitted to
_DOUBT = 1.0  # how far short of that an entry may fall, if the paraphrase model speaks for it
_JUDGED = 1.5  # the log odds that the model must give


class FaqMatcher:
    def __init__(
        self,
        entries: Mapping[str, Sequence[ReadQuestion]],
        scale: float,
        reader: TermReader,
        embedder: Embedder,
        language: Language,
    ) -> None:
        self._scale, self._reader, self._embedder, self._language = scale, reader, embedder, language
        self._ids, self._phrasings = list(entries), list(entries.values())
        self._vectors = [np.array([each.vector for each in phrasings]) for phrasings in self._phrasings]
        self._all = np.array([vector for vectors in self._vectors for vector in vectors])
        self._starts = np.cumsum([0, *map(len, self._vectors)])[:-1]
        self._centres = np.array([unit(vectors.mean(axis=0)) for vectors in self._vectors])
        self._exact = {_spelling(each.text): entry for entry in reversed(self._ids) for each in entries[entry]}
        is_unfitted = token_embedder(embedder) and embedder.name != PARAPHRASE_EMBEDDER
        self._needed = NEEDED + (_UNFITTED if is_unfitted else 0)
        self.size = len(self._all)

    @classmethod
    async def build(
        cls, phrasings: Mapping[str, Sequence[str]], embedder: Embedder, language: Language, threshold: float
    ) -> Self:
        """`phrasings` is by entry id; `threshold` is the rapidfuzz score from which a word counts as a typo."""
        phrasings = {entry: texts for entry, texts in phrasings.items() if texts}
        reader = TermReader(phrasings.values(), language, threshold)
        texts = [text for texts in phrasings.values() for text in texts]
        read = dict(zip(texts, await read_questions(texts, reader, embedder), strict=True))
        entries = {entry: [read[text] for text in texts] for entry, texts in phrasings.items()}
        return cls(entries, await unrelated_distance(reader, embedder), reader, embedder, language)

    async def match(self, text: str, judge: Judge | None = None) -> str | None:
        """The id of the entry that the message asks for, if there is little doubt."""
        if entry := self.exact(text):
            return entry
        if not (found := await self.nearest(text)):
            return None
        margin = np.dot(WEIGHTS, found.signals) - self._needed
        if margin >= 0 and not found.may_be_near_miss:
            return found.entry
        # The model compares two questions. With an entry that is a whole topic, it only adds wrong matches.
        if judge and margin >= -_DOUBT and len(found.phrasings) < _BROAD:
            for phrasing in found.phrasings:
                if await judge.score(found.message, phrasing) >= _JUDGED:
                    return found.entry
        return None

    def exact(self, text: str) -> str | None:
        """The first entry that has the message as a phrasing."""
        return self._exact.get(spelling) if (spelling := _spelling(text)) else None

    async def nearest(self, text: str) -> Candidate | None:
        """The nearest entry and how well it fits, unless a guard objects or another entry fits just as well."""
        if not self._ids or len(text) > _LONGEST:
            return None
        [asked] = await read_questions([self._reader.respell(text, self._is_word)], self._reader, self._embedder)
        cosines = (np.maximum.reduceat(self._all @ asked.vector, self._starts) + self._centres @ asked.vector) / 2
        closeness = 1 - (1 - cosines) / self._scale
        best, *others = np.argsort(-closeness)[:2]
        phrasings = self._nearest_phrasings(asked, best)
        if not asked.terms or not phrasings or self._conflicts(asked, phrasings[0]):
            return None
        gap = _worst_gap(asked, phrasings)
        lead = min(closeness[best] - (closeness[others[0]] if others else 0), _CLEAR_LEAD)
        rival = self._nearest_phrasings(asked, others[0]) if others and lead < _CLEAR_LEAD else []
        if rival and _worst_gap(asked, rival) <= gap and not self._conflicts(asked, rival[0]):
            return None
        shared = max(sum(term.weight for term in asked.terms if term.stem in known.stems) for known in phrasings)
        return Candidate(
            self._ids[best],
            FaqSignals(gap, np.log1p(shared), closeness[best], lead),
            asked.text,
            [known.text for known in phrasings],
            gap > _SYNONYM and len(phrasings) < _BROAD and _differs_in_one_thing(asked, phrasings),
        )

    def _nearest_phrasings(self, asked: ReadQuestion, entry: np.intp) -> list[ReadQuestion]:
        rows = np.argsort(-(self._vectors[entry] @ asked.vector))[:_NEAREST]
        return [self._phrasings[entry][row] for row in rows if self._phrasings[entry][row].terms]

    def _conflicts(self, asked: ReadQuestion, known: ReadQuestion) -> bool:
        first, second = (self._reader.without_subject_numbers(question.text) for question in (asked, known))
        return conflict(first, second, self._language) is not None

    def _is_word(self, word: str) -> bool:
        """Whether the embedder has it as one token, which it does for everyday words and not for typos."""
        tokens, one = self._embedder.count_tokens([word, "a"])
        return tokens <= one


def _worst_gap(asked: ReadQuestion, phrasings: Sequence[ReadQuestion]) -> float:
    """Any of the phrasings may account for a term of the message, but the message must account for one whole."""
    added = np.min([term_gaps(asked, known) for known in phrasings], axis=0).max()
    left_out = min(term_gaps(known, asked).max() for known in phrasings)
    return float(max(added, left_out))


def _differs_in_one_thing(asked: ReadQuestion, phrasings: Sequence[ReadQuestion]) -> bool:
    """Whether one term is added, dropped or swapped. That is how a near miss looks, so the rest proves nothing."""
    new = asked.stems.difference(*(known.stems for known in phrasings))
    missing = phrasings[0].stems - asked.stems
    return len(new) == 1 and len(missing) <= 2 if new else len(missing) == 1


def _spelling(text: str) -> str:
    """The text without case, accents and closing punctuation. Other marks stay."""
    return " ".join(fold(text).replace("’", "'").split()).strip("¿¡?!.。？！ ")
