"""How likely the passages that were found are to answer the question, and what each level of that allows."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag.context import QueryContext
from rag.editions import is_within, versions_in
from rag.retrieve.hybrid import Candidates
from rag.retrieve.query import CODE, Query
from rag.retrieve.weights import Scores, Signals, Weights, weigh
from rag.types import Passage

SURE = 0.77  # The bot answers with no reservation, also unasked.
UNSURE = 0.33  # Below this, a quote would mislead more often than help, so it is "not in the docs".
IN_DOUBT = (SURE + UNSURE) / 2  # the most for a passage that a rule finds fault with

_RUNNERS_UP, _FEW = 30, 60  # pieces
_UNRELATED, _RELATED = 0.1, 0.3  # a confidence and a cosine. Below both, not even a chat model is asked.
_BARE_MATCH = 0.4  # Below this cosine, no phrase is about the question.
_FAIR_MATCH, _GOOD_MATCH, _NEARLY_EVERY_WORD = 0.45, 0.53, 0.75
_SHOWN = 3  # pieces, about what a sure reply holds
# --dry-run, keepDays, max_age
_NAME = re.compile(r"(?<![\w-])(?:--[a-z][\w-]{2,}+|[a-z]{2,}+(?:[A-Z_][a-z]++)++\b)")


@dataclass(frozen=True)
class Reading:
    """What the confidence needs to know of the question."""

    length: float
    unknown: float  # the share of its terms' weight that no document has
    unknown_codes: frozenset[str]
    has_known_code: bool
    names: frozenset[str]  # of options and the like, as `_bare` writes them
    versions: frozenset[str]
    is_foreign: bool


def read_question(ctx: QueryContext, query: Query) -> Reading:
    unknown = {term for term in query.terms if not ctx.snapshot.chunks_with(term)}
    codes = set(filter(CODE.match, query.terms))
    share = sum(query.terms[term] for term in unknown) / (sum(query.terms.values()) or 1)
    return Reading(
        query.length,
        share,
        frozenset(codes & unknown),
        bool(codes - unknown),
        frozenset(map(_bare, _NAME.findall(query.text))),
        frozenset(versions_in(query.text)),
        ctx.is_foreign,
    )


def confidence(found: Candidates, question: Reading, shares: Scores, weights: Weights | None = None) -> float:
    """From 0 to 1. `shares` say how likely each piece is to be the best."""
    if _is_about_another_code(found, question, int(shares.argmax())):
        return 0
    signals = confidence_signals(found, question, shares)
    chance = 1 / (1 + math.exp(-float(weigh("confidence", signals, weights))))
    # Among a few pieces, one is the nearest even to a message about something else entirely.
    if question.unknown > 3 / 4 and signals["match"] < _FAIR_MATCH and found.signals["cosine"].max() < _RELATED:
        return min(chance, UNSURE / 2)
    # One shared word makes a page stand out, though it may say nothing of what is asked.
    is_unaccounted = question.unknown > 1 / 2 and signals["match"] < _GOOD_MATCH
    is_beside_the_point = signals["no_match"] and signals["match"] < _NEARLY_EVERY_WORD
    is_doubtful = (is_beside_the_point or is_unaccounted) and not (question.has_known_code or signals["known_name"])
    best = found.passages[found.owners[shares.argmax()]]
    is_about_another = signals["unknown_name"] == 1 or _is_another_release(best, question)
    return min(chance, IN_DOUBT) if is_doubtful or is_about_another else chance


def confidence_signals(found: Candidates, question: Reading, shares: Scores) -> Signals:
    """Mostly how the best page stands out from the rest, which depends little on the embedder or the documents."""
    signals, pages = found.signals, found.pages
    page = pages == pages[shares.argmax()]
    top, match = np.sort(shares[page])[-_SHOWN:].sum(), signals["match"][page].max()
    phrase = signals["phrase"][page].max()
    best = shares.argmax()
    has_its_code = question.has_known_code and signals["identifier"][best] > 0
    has_its_name = has_its_code or _is_named(found.passages[found.owners[best]], question)
    runners_up = np.sort(signals["cosine"])[-_RUNNERS_UP:]
    values = {
        "bias": 1,
        "share": math.log((top + 0.05) / (1.05 - top)),
        "lead": (lead := (signals["cosine"] + signals["asked"])[page].max() - np.median(runners_up)),
        "long_keyword_lead": question.length * (signals["bm25"][page].max() - signals["bm25"][~page].max(initial=0)),
        # Among a few pieces any one stands out, so what it says must count for more.
        "few_rivals": (few := max(0, 1 - len(shares) / _FEW)),
        "few_match": few * match,
        "match": match,
        "no_match": (no_match := 0 if has_its_name else max(0, _BARE_MATCH - phrase)),
        "no_match_lead": no_match * lead,  # It stands out by a shared word, then.
        "long_match": question.length * match,
        "phrase": phrase,
        "paraphrase": (1 - question.length) * signals["paraphrase"][page].max(),
        "long_phrase": question.length * phrase,
        "long_cosine": question.length * signals["cosine"][page].max(),
        "unknown_words": question.unknown,
        "known_name": (1 - question.length) * has_its_name,
        "unknown_name": (1 - question.length) * _names_what_is_not_there(found, question),
        "foreign": question.is_foreign,
        "foreign_match": question.is_foreign * match,
        "length": question.length,
    }
    return {name: np.array(value, float) for name, value in values.items()}


def _names_what_is_not_there(found: Candidates, question: Reading) -> bool:
    """Whether it has codes or options, and nothing that was found has any of them, however spelled."""
    if question.has_known_code or not (question.names or question.unknown_codes):
        return False
    return not any(_is_named(each, question) for each in found.passages)


def _is_another_release(passage: Passage, question: Reading) -> bool:
    """Whether a few words ask about one version, and these are the notes of another."""
    if question.length or not question.versions or not passage.edition.is_release_note:
        return False
    named = {passage.edition.version, *versions_in(passage.plain)}
    return not any(is_within(version, wanted) for version in named for wanted in question.versions)


def _is_named(passage: Passage, question: Reading) -> bool:
    return any(name in _bare(passage.plain) for name in question.names)


def _bare(text: str) -> str:
    return re.sub(r"[-_ ]", "", text.lower())


def _is_about_another_code(found: Candidates, question: Reading, best: int) -> bool:
    """E1042 reads much like E1043 to a model, and says nothing about it. A long message may be about much else."""
    shapes = {re.sub(r"\d", "0", code) for code in question.unknown_codes}
    if not shapes or question.has_known_code:
        return False
    pieces = [found.pieces[best]] if question.length else found.pieces
    return any(re.sub(r"\d", "0", term) in shapes for piece in pieces for term in piece.terms)


def best_confidence(passages: Sequence[Passage]) -> float:
    return max((passage.confidence for passage in passages), default=0)


def is_sure(passages: Sequence[Passage]) -> bool:
    return best_confidence(passages) >= SURE


def is_unrelated(passage: Passage) -> bool:
    return passage.confidence < _UNRELATED and passage.similarity < _RELATED


def log_odds(probability: float) -> float:
    """The scale of `answer.min_relevance`: 0 is an even chance."""
    return math.log((probability + 1e-4) / (1 - probability + 1e-4))
