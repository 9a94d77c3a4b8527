"""Reorders the best candidates with a cross-encoder."""

from collections.abc import Sequence
from dataclasses import replace

from rag.models.registry import Reranker
from rag.types import Passage

_SEARCH_WEIGHT = 5  # in logits: the search's own score still counts


async def rerank(reranker: Reranker, query: str, candidates: Sequence[Passage], depth: int) -> list[Passage]:
    """The first `depth` candidates in a better order, then the rest."""
    head = candidates[:depth]
    logits = await reranker.score(query, [passage.plain for passage in head])
    scored = [
        replace(passage, relevance=logit, score=logit + _SEARCH_WEIGHT * passage.score)
        for passage, logit in zip(head, logits, strict=True)
    ]
    return [*sorted(scored, key=lambda passage: -passage.score), *candidates[depth:]]
