"""Reorders the best candidates with a cross-encoder."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from rag.models.registry import Embedder, Reranker
from rag.types import Passage

_PAIR_TOKENS = 448
_LAST_LOOK = 12  # passages
_PARAPHRASE_WEIGHT = 10  # half of what the search's own cosine counts


async def rerank(reranker: Reranker, query: str, candidates: Sequence[Passage], depth: int) -> list[Passage]:
    """The first `depth` candidates in a better order, then the rest."""
    head = candidates[:depth]
    logits = await reranker.score(query, [passage.plain for passage in head], _PAIR_TOKENS)
    scored = [
        replace(passage, relevance=logit, score=logit + passage.prior)
        for passage, logit in zip(head, logits, strict=True)
    ]
    return [*sorted(scored, key=lambda passage: -passage.score), *candidates[depth:]]


def blend_scores(ranked: Sequence[Passage], earlier: Sequence[Passage]) -> list[Passage]:
    """Gives the logits for another wording of the question half a say. That costs nothing, and a rewrite can err."""
    before = {passage.id: passage.relevance for passage in earlier if passage.relevance is not None}
    gaps = {
        each.id: before[each.id] - each.relevance for each in ranked if each.id in before and each.relevance is not None
    }
    usual = statistics.fmean(gaps.values()) if gaps else 0  # One wording scores higher throughout.
    read = [
        replace(each, score=each.score + (gaps.get(each.id, usual) - usual) / 2)
        for each in ranked
        if each.relevance is not None
    ]
    return [*sorted(read, key=lambda passage: -passage.score), *ranked[len(read) :]]


async def rescore_by_paraphrase(embedder: Embedder, query: str, ranked: Sequence[Passage]) -> list[Passage]:
    """A last look when the reranker sees no answer, as happens where the asker shares no word with the documents."""
    head = [passage for passage in ranked[:_LAST_LOOK] if passage.relevance is not None]
    [vector], vectors = (
        await embedder.embed_queries([query]),
        await embedder.embed_passages([each.plain for each in head]),
    )
    rescored = [
        replace(passage, similarity=cosine, score=passage.score + _PARAPHRASE_WEIGHT * (cosine - passage.similarity))
        for passage, cosine in zip(head, (vectors @ vector).tolist(), strict=True)
    ]
    rest = [replace(passage, similarity=0) for passage in ranked[len(head) :]]
    return [*sorted(rescored, key=lambda passage: -passage.score), *rest]
