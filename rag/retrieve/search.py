"""Hybrid search: meaning and keywords, fused into one ranking."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rag.models.registry import Embedder
from rag.retrieve.terms import Analyzer
from rag.settings import SearchSettings
from rag.store.index import Snapshot
from rag.store.vectors import Vectors
from rag.types import Passage


@dataclass(frozen=True)
class Searcher:
    snapshot: Snapshot
    embedder: Embedder
    analyzer: Analyzer
    settings: SearchSettings

    async def search(self, query: str, context: str = "") -> list[Passage]:
        """The best chunks, best first. `context` is the talk before, and counts for less."""
        texts = [query, context] if context else [query]
        return await self._search(texts, await self.embedder.embed_queries(texts))

    async def search_each(self, queries: Sequence[str]) -> dict[str, list[Passage]]:
        vectors = await self.embedder.embed_queries(queries)
        return {query: await self._search([query], vectors[row : row + 1]) for row, query in enumerate(queries)}

    async def _search(self, texts: Sequence[str], vectors: Vectors) -> list[Passage]:
        settings, keywords = self.settings, self.snapshot.keywords
        weights = np.array([1, settings.history_weight][: len(texts)], np.float32)
        vector = weights @ vectors
        vector /= np.linalg.norm(vector)
        keyword = weights @ np.array([_scaled(keywords.scores(self.analyzer.terms(text))) for text in texts])

        by_keyword = keywords.chunk_ids[_best(keyword, settings.depth)].tolist()
        ids = sorted({*by_keyword, *await self.snapshot.nearest_chunks(vector, settings.depth)})
        own, questions = await self.snapshot.similarities(ids, vector)
        dense = np.fmax(own, own + settings.question_weight * (questions - own))
        keyword = keyword[np.searchsorted(keywords.chunk_ids, ids)]
        fused = settings.dense_weight * _scaled(dense) + (1 - settings.dense_weight) * _scaled(keyword)

        order = np.argsort(-fused, kind="stable")[: settings.depth]
        passages = await self.snapshot.passages([ids[position] for position in order])
        return [
            replace(passage, similarity=float(np.fmax(own, questions)[position]), score=float(fused[position]))
            for passage, position in zip(passages, order, strict=True)
        ]


def merge(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """Each chunk once, with its best scores."""
    best: dict[int, Passage] = {}
    for ranking in rankings:
        for passage in ranking:
            seen = best.get(passage.id, passage)
            score, similarity = max(seen.score, passage.score), max(seen.similarity, passage.similarity)
            best[passage.id] = replace(passage, score=score, similarity=similarity)
    return sorted(best.values(), key=lambda passage: -passage.score)


def _best(scores: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    hits = np.flatnonzero(scores > 0)
    return hits if len(hits) <= count else hits[np.argpartition(-scores[hits], count)[:count]]


def _scaled(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """From 0 to 1."""
    if not len(scores):
        return scores
    scaled: NDArray[np.float32] = (scores - scores.min()) / (np.ptp(scores) or 1)
    return scaled
