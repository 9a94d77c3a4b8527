"""The steps from one wording of a question to ranked passages. If a model fails, its step is left out."""

from collections.abc import Sequence

import numpy as np

from rag.context import QueryContext
from rag.languages.parsed import ParsedText
from rag.retrieve.grading import sees_no_answer
from rag.retrieve.history import Topic, topic_of
from rag.retrieve.hybrid import HybridSearch, Query
from rag.retrieve.rerank import rerank, rescore_by_paraphrase
from rag.retrieve.versions import collapse, staleness
from rag.store.vectors import Vectors
from rag.types import Passage, Question


async def embed(ctx: QueryContext, wordings: Sequence[str]) -> dict[str, Vectors]:
    """Each wording's vector. If the embedder fails they are empty, which leaves the search to keywords."""
    distinct = list(dict.fromkeys(wordings))
    vectors = np.zeros((len(distinct), 0), np.float32)
    with ctx.trace.timed("embed"), ctx.optional("embed"):
        vectors = await ctx.embedder.embed_queries([ctx.aliases.expand(wording) for wording in distinct])
    return dict(zip(distinct, vectors, strict=True))


async def conversation_topic(
    ctx: QueryContext, question: Question, vector: Vectors, stands_alone: bool
) -> Topic | None:
    """The subject of the turns before, if it should steer the search."""
    if not (ctx.settings.search.history_weight and vector.size):
        return None
    terms = len(set(ctx.analyzer.terms(question.text)))
    is_sentence = bool(ParsedText(question.text, ctx.locale.language).opening("question"))
    with ctx.trace.timed("embed"), ctx.optional("context"):
        return await topic_of(question.history, vector, terms, stands_alone, is_sentence, ctx.embedder)
    return None


async def search(ctx: QueryContext, wording: str, vector: Vectors, topic: Topic | None = None) -> list[Passage]:
    """The candidates of a hybrid search, best first."""
    parsed, settings = ParsedText(wording, ctx.locale.language), ctx.settings.search
    names = [entity.text for entity in parsed.entities if entity.kind in ("name", "quoted")]
    with ctx.trace.timed("search"):
        stale = await staleness(parsed, ctx.snapshot) if settings.freshness else None
        query = Query(ctx.aliases.expand(wording), vector, names, topic if vector.size else None, stale)
        return await HybridSearch(ctx.snapshot, ctx.analyzer, settings).search(query)


async def rank(ctx: QueryContext, wording: str, candidates: Sequence[Passage], depth: int) -> list[Passage]:
    """Keeps one version of each passage, and reranks the first `depth`."""
    ranked = list(candidates)
    if ctx.settings.search.freshness:
        with ctx.trace.timed("search"):
            ranked = await collapse(ranked, wording, ctx.snapshot)
    if ctx.reranker:
        with ctx.trace.timed("rerank"), ctx.optional("rerank"):
            ranked = await rerank(ctx.reranker, ctx.aliases.expand(wording), ranked, depth)
    ctx.trace.note(f"reranked: {wording}", ranked)
    return ranked


async def rescore_if_weak(ctx: QueryContext, wording: str, ranked: list[Passage]) -> list[Passage]:
    """Lets the paraphrase embedder reorder a ranking in which the reranker sees no answer."""
    if ctx.paraphrase_embedder and sees_no_answer(ranked):
        with ctx.trace.timed("rerank"), ctx.optional("rerank"):
            ranked = await rescore_by_paraphrase(ctx.paraphrase_embedder, ctx.aliases.expand(wording), ranked)
        ctx.trace.note("by paraphrase", ranked)
    return ranked
