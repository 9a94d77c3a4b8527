"""Hybrid search: meaning and keywords, fused into one ranking."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rag.editions import OLD
from rag.languages.terms import Analyzer, identifiers
from rag.retrieve.history import Topic
from rag.settings.sections import SearchSettings
from rag.store.snapshot import Snapshot
from rag.store.vectors import Owner, Vectors
from rag.types import Passage

Scores = NDArray[np.floating]

_RETURNED = 50
# The weights of each signal in the search's own score, which runs from 0 to 1...
_TOPIC, _ASKED, _EXACT, _AGE = 2, 0.3, 1, 0.5
# ...and in what it adds to the reranker's logit.
_PRIOR_OWN, _PRIOR_TOPIC, _PRIOR_EXACT, _PRIOR_AGE = 20, 60, 10, 8
_ON_TOPIC = 0.65  # a cosine; nearer counts no more, or the last answer's own passage would always win
_NAME = 0.3  # what a rare name counts, where an identifier counts 1
_PHRASE = 0.5
_RARE = 5  # chunks


@dataclass(frozen=True)
class Query:
    text: str
    vector: Vectors  # empty for a search by keyword alone
    names: Sequence[str] = ()  # products and quoted terms
    topic: Topic | None = None
    staleness: Scores | None = None  # for each chunk of the index


@dataclass(frozen=True)
class HybridSearch:
    snapshot: Snapshot
    analyzer: Analyzer  # of the documents' language
    settings: SearchSettings

    async def search(self, query: Query) -> list[Passage]:
        """The best chunks, best first."""
        settings, keywords = self.settings, self.snapshot.keywords
        terms = list(dict.fromkeys(self.analyzer.terms(query.text)))
        keyword = self._keyword_scores(terms, query.topic)
        weight = query.topic.weight * settings.history_weight if query.topic else 0
        topic = query.topic.vector * weight if query.topic else np.zeros_like(query.vector)
        staleness = np.zeros_like(keyword) if query.staleness is None else query.staleness
        exact = self._exact_matches(query)

        rows = await self._candidates(
            (query.vector + _TOPIC * topic).astype(np.float32), keyword * (1 + exact), staleness
        )
        if not (ids := keywords.chunk_ids[rows].tolist()):
            return []
        own, on_topic = await self._closeness("pieces", ids, np.array([query.vector, topic], np.float32))
        on_topic = np.minimum(on_topic, _ON_TOPIC * weight)
        asked = np.full_like(own, -1)
        if "questions" in self._owners:
            [asked] = await self._closeness("questions", ids, query.vector[np.newaxis])
            own += settings.question_weight * np.maximum(asked - own, 0)
        verbatim = await self._verbatim(ids, terms)
        dense, exact, staleness = settings.dense_weight, np.maximum(exact[rows], _PHRASE * verbatim), staleness[rows]
        fused = dense * self._spread(own + _TOPIC * on_topic) + (1 - dense) * self._spread(keyword[rows])
        if query.topic and query.topic.is_optional:  # The old subject must not crowd out the message's own.
            fused = np.maximum(fused, dense * self._spread(own))
        fused += _EXACT * exact - _AGE * staleness
        prior = (
            bool(dense) * (_PRIOR_OWN * own + _PRIOR_TOPIC * on_topic) + _PRIOR_EXACT * exact - _PRIOR_AGE * staleness
        )

        best = np.argsort(-fused, kind="stable")[: max(_RETURNED, settings.rerank_depth)]
        coverage = self._coverage(terms, rows[best])
        passages = await self.snapshot.passages([ids[at] for at in best])
        return [
            replace(
                passage,
                similarity=float(own[at]),
                question_similarity=float(asked[at]),
                coverage=float(share),
                is_verbatim=bool(verbatim[at]),
                prior=float(prior[at]),
                score=float(fused[at]),
            )
            for passage, at, share in zip(passages, best, coverage, strict=True)
        ]

    @property
    def _owners(self) -> list[Owner]:
        return (
            ["pieces", "questions"]
            if self.settings.question_weight and self.snapshot.keywords.has_questions
            else ["pieces"]
        )

    async def _closeness(self, owner: Owner, ids: list[int], vectors: Vectors) -> Scores:
        if not vectors.size:
            return np.zeros((len(vectors), len(ids)), np.float32)
        return await self.snapshot.closeness(owner, ids, vectors)

    def _keyword_scores(self, terms: list[str], topic: Topic | None) -> Scores:
        scores = self.snapshot.keyword_scores(terms) + self.settings.question_weight * self.snapshot.keyword_scores(
            terms, "questions"
        )
        if topic:
            scores += (
                _ASKED * self.settings.history_weight * self.snapshot.keyword_scores(self.analyzer.terms(topic.asked))
            )
        return scores.astype(np.float32)

    def _exact_matches(self, query: Query) -> Scores:
        """Marks the chunks with an identifier or rare name from the query. Embeddings blur those."""
        found = np.zeros(len(self.snapshot.readable), np.float32)
        if self.settings.dense_weight < 1:
            worth = dict.fromkeys(self.analyzer.terms(" ".join(query.names)), _NAME)
            worth |= {name: 1 for name in identifiers(query.text) if len(name) > 4 and name[0].isalpha()}
            for term, value in worth.items():
                hits = self.snapshot.keyword_scores([term]) > 0
                if hits.sum() <= min(_RARE, self.snapshot.size // 4):
                    found[hits] = np.maximum(found[hits], value)
        return found

    async def _verbatim(self, ids: list[int], terms: list[str]) -> NDArray[np.bool_]:
        """The few chunks that have the query's very words. A long chunk drowns one line for both models."""
        if len(terms) > 1 and self.settings.dense_weight < 1:
            found = await self.snapshot.have_phrase(ids, terms)
            if found.sum() <= _RARE:
                return found
        return np.zeros(len(ids), bool)

    async def _candidates(self, vector: Vectors, keyword: Scores, staleness: Scores) -> NDArray[np.intp]:
        """Positions in the keyword index. Old chunks are searched apart, so that they crowd out nothing current."""
        keywords, depth = self.snapshot.keywords, self.settings.depth
        is_old = keywords.ages >= OLD
        rows = []
        for old in (False, True) if (is_old & self.snapshot.readable).any() else (False,):
            if self.settings.dense_weight < 1:
                rows.append(_best(keyword * (is_old == old) * (1 - staleness / 2), depth))
            for owner in self._owners if self.settings.dense_weight and vector.size else ():
                found = await self.snapshot.nearest_chunks(owner, vector, depth, old=old)
                rows.append(np.searchsorted(keywords.chunk_ids, found))
        return np.unique(np.concatenate(rows)) if rows else np.zeros(0, np.intp)

    def _spread(self, scores: Scores) -> Scores:
        """1 for the best, and 0 from the search's depth on."""
        low = np.sort(scores)[-self.settings.depth :][0] if len(scores) > 1 else 0
        spread: Scores = np.maximum(scores - low, 0) / ((scores.max() - low) or 1)
        return spread

    def _coverage(self, terms: Sequence[str], rows: NDArray[np.intp]) -> Scores:
        hits = [self.snapshot.keyword_scores([term])[rows] > 0 for term in terms[:20]]
        return np.mean(hits, axis=0, dtype=np.float32) if hits else np.zeros(len(rows), np.float32)


def merge(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """Each chunk once, with its best scores."""
    best: dict[int, Passage] = {}
    for ranking in rankings:
        for passage in ranking:
            seen = best.get(passage.id, passage)
            scores = ("score", "similarity", "question_similarity", "coverage", "is_verbatim", "prior")
            best[passage.id] = replace(
                passage, **{name: max(getattr(seen, name), getattr(passage, name)) for name in scores}
            )
    return sorted(best.values(), key=lambda passage: -passage.score)


def _best(scores: Scores, count: int) -> NDArray[np.intp]:
    hits = np.flatnonzero(scores > 0)
    return hits if len(hits) <= count else hits[np.argpartition(-scores[hits], count)[:count]]
