"""The path of a question."""

import asyncio
import logging
from dataclasses import replace

from rag.answer.evidence import related
from rag.answer.quote import trimmed
from rag.answer.synthesis import synthesise
from rag.languages.language import load_language
from rag.languages.phrases import Phrases
from rag.models.catalog import DEFAULT_RERANKER
from rag.models.chat import ChatModels, ModelError
from rag.models.priority import Priority
from rag.models.registry import Models
from rag.retrieve.rerank import rerank
from rag.retrieve.search import Searcher
from rag.retrieve.terms import Analyzer
from rag.settings import RagSettings
from rag.store.index import Index
from rag.types import Answer, Outcome, Passage, Question, Trace, sources_of
from rag.understand.rewrite import Link, rewrite
from rag.understand.smalltalk import SmallTalk

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, settings: RagSettings) -> None:
        self.settings = settings
        self.index = Index(settings.data_dir)
        self.models = Models()
        self.chat = ChatModels(settings.llm)
        self.priority = Priority()
        self._language = load_language("en")
        self.phrases = Phrases(self._language, settings.phrases)
        self._analyzer = Analyzer(self._language)
        self._small_talk = SmallTalk([self._language])

    def small_talk(self, text: str) -> Outcome | None:
        return self._small_talk.classify(text)

    async def warm_up(self) -> None:
        async with self.index.snapshot() as snapshot:
            await self.models.embedder(snapshot.embedder)
        await self.models.reranker(self.settings.search.reranker or DEFAULT_RERANKER)
        if self.chat.has("answering"):
            await self.chat.get("answering")

    async def ask(self, question: Question) -> Answer:
        trace = Trace()
        with trace.timed("total"):
            if kind := self.small_talk(question.text):
                return Answer(kind, self.phrases(kind), question.text, trace=trace)
            with self.priority.question():
                understood = rewrite(question.text, question.history, self._language)
                follows = understood.link is not Link.NONE
                context = f"{question.history[-1].question} {question.history[-1].answer}" if follows else ""
                found, size = await self._retrieve(understood.query, context, trace)
                answer = await self._decide(
                    understood.query, related(found, size)[: self.settings.answer.passages], trace
                )
            retrieved = tuple(dict.fromkeys(passage.path for passage in found))[:10]
            return replace(answer, query=understood.query, retrieved=retrieved, trace=trace)

    async def _retrieve(self, query: str, context: str, trace: Trace) -> tuple[list[Passage], int]:
        settings = self.settings.search
        async with self.index.snapshot() as snapshot:
            searcher = Searcher(snapshot, await self.models.embedder(snapshot.embedder), self._analyzer, settings)
            with trace.timed("search"):
                candidates = await searcher.search(query, context)
        reranker = await self.models.reranker(settings.reranker or DEFAULT_RERANKER)
        with trace.timed("rerank"):
            return await rerank(reranker, query, candidates, settings.rerank_depth), len(snapshot.keywords.chunk_ids)

    async def _decide(self, query: str, evidence: list[Passage], trace: Trace) -> Answer:
        if not evidence:
            return Answer(Outcome.UNKNOWN, self.phrases("unknown"))
        if self.chat.has("answering"):
            model, llm = await self.chat.get("answering"), self.settings.llm
            try:
                async with asyncio.timeout(llm.answer_seconds):
                    outcome, text, cited = await synthesise(model, query, evidence, llm.answer_tokens, trace)
                return Answer(outcome, text or self.phrases("unknown"), sources=sources_of(cited))
            except (ModelError, TimeoutError) as error:
                log.warning("Quoting a passage, because the model gave no answer: %s", error)
        quote = trimmed(evidence[0].text, query, self._analyzer, self.settings.answer.quote_characters)
        return Answer(Outcome.ANSWERED, f"{self.phrases('closest')}\n\n{quote}", sources=sources_of(evidence[:1]))

    async def close(self) -> None:
        await self.index.close()
