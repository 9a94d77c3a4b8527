"""Hybrid search: gathers the chunks that are near in meaning or share words, and measures each of their pieces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rag.context import QueryContext
from rag.editions import OLD
from rag.languages.parsed import ParsedText
from rag.languages.terms import identifiers
from rag.retrieve.query import Query
from rag.retrieve.translations import in_language
from rag.retrieve.versions import distinct, staleness
from rag.retrieve.weights import Scores, Signals, group_max, weigh
from rag.store.snapshot import StoredPiece
from rag.store.vectors import Owner
from rag.types import Passage

_KEPT = 40  # chunks
_LEADERS, _NEIGHBOURS = 3, (-1, 1, 2)  # An answer often follows the lines that describe the problem.
_TOPIC, _EXCHANGE = 1.2, 0.6  # against the message's own vector, when the nearest are fetched
_NAMES_VERSION = 600  # characters; past them, a version is most likely a log's
_RARE = 5  # chunks
_EVEN_WEIGHT = 0.8  # the `dense_weight` at which the fitted weights hold as they are


@dataclass(frozen=True)
class Candidates:
    passages: list[Passage]
    pieces: list[StoredPiece]
    owners: NDArray[np.intp]  # each piece's place in `passages`
    signals: Signals  # a value of each for every piece

    @cached_property
    def pages(self) -> NDArray[np.intp]:
        return np.array([passage.document_id for passage in self.passages])[self.owners]

    @cached_property
    def previous(self) -> NDArray[np.intp]:
        """The place of the piece before each in its page, or its own if that is not here."""
        keys = list(zip(self.pages.tolist(), (piece.position for piece in self.pieces), strict=True))
        places = {key: at for at, key in enumerate(keys)}
        return np.array([places.get((page, position - 1), at) for at, (page, position) in enumerate(keys)])

    def with_signals(self, more: Signals) -> Self:
        return replace(self, signals=self.signals | more)


async def search(ctx: QueryContext, query: Query) -> Candidates | None:
    """The best chunks and their neighbours, with one version of each. None if nothing is found."""
    snapshot, settings = ctx.snapshot, ctx.settings.search
    keyword = snapshot.keyword_scores(query.terms)
    keyword = keyword + settings.question_weight * snapshot.keyword_scores(query.terms, "questions")
    keyword = keyword / (keyword.max(initial=0) or 1)
    stale = await staleness(ParsedText(query.text[:_NAMES_VERSION], ctx.locale.language), snapshot) * settings.freshness
    if not (pieces := await snapshot.pieces(await _nearest(ctx, query, keyword, stale))):
        return None
    signals = await _measure(ctx, query, pieces, keyword, stale)
    scores = weigh("search", signals)
    best = list(dict.fromkeys(pieces[at].chunk for at in np.argsort(-scores, kind="stable")))[:_KEPT]

    around = [leader + step for leader in best[:_LEADERS] for step in _NEIGHBOURS]
    passages = await snapshot.passages(list(dict.fromkeys(best + around)))
    leading = {each.document_id for each in passages[:_LEADERS]}
    passages = [each for each in passages if each.id in best or each.document_id in leading]
    passages = in_language(passages, ctx.locale.language.code, snapshot.language)
    if settings.freshness:
        passages = await distinct(passages, query.text, snapshot, ctx.locale.language.code)
    places = {passage.id: at for at, passage in enumerate(passages)}
    if more := await snapshot.pieces(list(places.keys() - {piece.chunk for piece in pieces})):
        measured = await _measure(ctx, query, more, keyword, stale)
        pieces, signals = pieces + more, {name: np.append(signals[name], measured[name]) for name in signals}
    kept = sorted(
        (at for at, each in enumerate(pieces) if each.chunk in places), key=lambda at: places[pieces[at].chunk]
    )
    pieces, signals = [pieces[at] for at in kept], {name: values[kept] for name, values in signals.items()}
    owners = np.array([places[piece.chunk] for piece in pieces])
    signals["excluded"] = np.array([_is_about_excluded(ctx, query, each) for each in passages], float)[owners]
    return Candidates(passages, pieces, owners, signals)


async def _nearest(ctx: QueryContext, query: Query, keyword: Scores, stale: Scores) -> list[int]:
    """The ids of the chunks that either search finds. Old ones are searched apart, so that they crowd out nothing."""
    snapshot, settings = ctx.snapshot, ctx.settings.search
    is_old, found = snapshot.keywords.ages >= OLD, []
    for old in (False, True) if (is_old & snapshot.readable).any() else (False,):
        if settings.dense_weight < 1 or not query.vector.size:
            scores = keyword * (is_old == old) * (1 - stale / 2)
            hits = np.flatnonzero(scores)
            found += snapshot.keywords.chunk_ids[hits[np.argsort(-scores[hits])[: settings.depth // 3 + 1]]].tolist()
        for owner in _owners(ctx) if settings.dense_weight and query.vector.size else ():
            own = query.sought if owner == "pieces" else query.vector
            vector = own + _TOPIC * query.topic + _EXCHANGE * query.exchange
            found += await snapshot.nearest_chunks(owner, vector, settings.depth, old=old)
    return list(dict.fromkeys(found))


def _owners(ctx: QueryContext) -> list[Owner]:
    has_questions = ctx.settings.search.question_weight and ctx.snapshot.keywords.has_questions
    return ["pieces", "questions"] if has_questions else ["pieces"]


async def _measure(
    ctx: QueryContext, query: Query, pieces: Sequence[StoredPiece], keyword: Scores, stale: Scores
) -> Signals:
    snapshot, settings = ctx.snapshot, ctx.settings.search
    chunks, owners = np.unique([piece.chunk for piece in pieces], return_inverse=True)
    rows = np.searchsorted(snapshot.keywords.chunk_ids, chunks)[owners]
    wanted = {term: rarity for term, rarity in query.terms.items() if term not in query.excluded}
    codes = [term for term in query.terms if term[0].isalpha() and any(map(str.isdigit, term))]
    exact = {name: 1.0 for name in (*identifiers(query.text), *codes) if 0 < snapshot.chunks_with(name) <= _RARE}
    by_words = {
        "bm25": keyword[rows],
        "overlap": _held(wanted, pieces) / (sum(wanted.values()) or 1),
        "identifier": np.minimum(1, _held(exact, pieces)),
        "earlier_words": _held(query.earlier, pieces) / max(query.terms.values(), default=1),
    }
    asking = {"cosine": query.vector, "sought": query.sought, "topic": query.topic, "exchange": query.exchange}
    names = (*asking, *(f"chunk_{name}" for name in asking))
    by_meaning: Signals = dict.fromkeys((*names, "asked", "question_cosine"), np.zeros(len(pieces)))
    if query.vector.size:
        vectors, sought = np.array([piece.vector for piece in pieces]), np.array(list(asking.values()))
        whole = np.equal.outer(np.arange(len(chunks)), owners).astype(np.float32) @ vectors
        cosines = *sought @ vectors.T, *(sought @ whole.T / np.linalg.norm(whole, axis=1))[:, owners]
        by_meaning |= dict(zip(names, cosines, strict=True))
        if "questions" in _owners(ctx):
            asked = (await snapshot.question_cosines(chunks.tolist(), query.vector))[owners]
            by_meaning["question_cosine"] = asked
            by_meaning["asked"] = settings.question_weight * np.maximum(asked - group_max(cosines[0], owners), 0)
    dense = settings.dense_weight if query.vector.size else 0
    meaning, words = meaning_scale(dense), min(1, (1 - dense) / (1 - _EVEN_WEIGHT))
    scaled = {name: meaning * values for name, values in by_meaning.items()}
    return scaled | {name: words * values for name, values in by_words.items()} | {"age": stale[rows]}


def meaning_scale(dense_weight: float) -> float:
    """How much of their fitted weight the signals of meaning keep."""
    return min(1, dense_weight / _EVEN_WEIGHT)


def _held(weights: Mapping[str, float], pieces: Sequence[StoredPiece]) -> Scores:
    """For each piece, the weight of the terms that it has."""
    sought = frozenset(weights)
    return np.array([sum(map(weights.__getitem__, sought & piece.terms)) for piece in pieces], float)


def _is_about_excluded(ctx: QueryContext, query: Query, passage: Passage) -> bool:
    """Whether its heading names what the member wants to do without, and it never speaks of doing without."""
    if not query.excluded or query.excluded.isdisjoint(ctx.analyzer.terms(passage.title.rpartition(" > ")[2])):
        return False
    return not ParsedText(passage.plain, ctx.locale.language).positions("excluding", "disabling")
