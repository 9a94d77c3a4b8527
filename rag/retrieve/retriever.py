"""From wordings of a question to ranked passages."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag.answer.evidence import sees_no_answer
from rag.languages.language import Language
from rag.models.registry import Embedder, Reranker
from rag.retrieve.context import Context, context_of
from rag.retrieve.freshness import collapse, staleness
from rag.retrieve.rerank import by_paraphrase, rerank
from rag.retrieve.search import Query, Searcher
from rag.store.vectors import Vectors
from rag.types import Passage, Question, Trace
from rag.understand.aliases import Aliases
from rag.understand.message import Message


@dataclass(frozen=True)
class Retriever:
    searcher: Searcher
    embedder: Embedder
    reranker: Reranker | None
    paraphrase_embedder: Embedder | None
    language: Language  # the members'
    aliases: Aliases
    trace: Trace

    @property
    def question_embedder(self) -> Embedder:
        """The best at hand for comparing one question with another."""
        return self.paraphrase_embedder or self.embedder

    async def embed(self, wordings: Sequence[str]) -> dict[str, Vectors]:
        """If the embedder fails or is over budget, the vectors are empty, which leaves the search to keywords."""
        distinct = list(dict.fromkeys(wordings))
        vectors = np.zeros((len(distinct), 0), np.float32)
        with self.trace.timed("embed"), self.trace.optional("embed"):
            vectors = await self.embedder.embed_queries([self.aliases.expand(wording) for wording in distinct])
        return dict(zip(distinct, vectors, strict=True))

    async def context(self, question: Question, vector: Vectors, stands_alone: bool) -> Context | None:
        if not (self.searcher.settings.history_weight and vector.size):
            return None
        terms = len(set(self.searcher.analyzer.terms(question.text)))
        is_sentence = bool(Message(question.text, self.language).opening("question"))
        with self.trace.timed("embed"), self.trace.optional("context"):
            return await context_of(question.history, vector, terms, stands_alone, is_sentence, self.embedder)
        return None

    async def search(self, wording: str, vector: Vectors, context: Context | None) -> list[Passage]:
        message, searcher = Message(wording, self.language), self.searcher
        context = context if vector.size else None
        names = [entity.text for entity in message.entities if entity.kind in ("name", "quoted")]
        with self.trace.timed("search"):
            stale = await staleness(message, searcher.snapshot) if searcher.settings.freshness else None
            return await searcher.search(Query(self.aliases.expand(wording), vector, names, context, stale))

    async def rank(self, question: str, candidates: Sequence[Passage], depth: int) -> list[Passage]:
        ranked = list(candidates)
        if self.searcher.settings.freshness:
            with self.trace.timed("search"):
                ranked = await collapse(ranked, question, self.searcher.snapshot)
        if self.reranker:
            with self.trace.timed("rerank"), self.trace.optional("rerank"):
                ranked = await rerank(self.reranker, self.aliases.expand(question), ranked, depth)
        self.trace.note(f"reranked: {question}", ranked)
        return ranked

    async def last_look(self, question: str, ranked: list[Passage]) -> list[Passage]:
        if self.paraphrase_embedder and sees_no_answer(ranked):
            with self.trace.timed("rerank"), self.trace.optional("rerank"):
                ranked = await by_paraphrase(self.paraphrase_embedder, self.aliases.expand(question), ranked)
            self.trace.note("by paraphrase", ranked)
        return ranked
