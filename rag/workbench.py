"""The parts that the path of a question uses, kept for the life of the process."""

from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache, partial

from rag.answer.decide import Decider
from rag.ingest.sources.fence import fenced_documents
from rag.languages.language import load_language
from rag.languages.locale import Locale
from rag.models.budget import Budget
from rag.models.catalog import DEFAULT_EMBEDDER, PARAPHRASE_EMBEDDER, default_reranker
from rag.models.chat import ChatModels
from rag.models.registry import Embedder, Models, Reranker, model_name
from rag.retrieve.research import Research
from rag.retrieve.retriever import Retriever
from rag.retrieve.search import Searcher
from rag.retrieve.terms import Analyzer
from rag.settings import RagSettings
from rag.store.index import Index, Snapshot
from rag.tables.lookup.catalogue import Catalogue
from rag.tables.lookup.stage import Lookups
from rag.types import Trace
from rag.understand.lessons import Lessons
from rag.understand.planner import Planner


@dataclass(frozen=True)
class Tools:
    """Set up for one question, on one snapshot of the index."""

    snapshot: Snapshot
    retriever: Retriever
    research: Research
    decider: Decider
    lookups: Lookups
    locale: Locale
    trace: Trace

    @property
    def view(self) -> Hashable:
        """The same for all who would get the same answer."""
        return self.snapshot.generation, frozenset(self.snapshot.sources)


@cache
def _analyzer(language: str) -> Analyzer:
    return Analyzer(load_language(language))


class Workbench:
    def __init__(self, settings: RagSettings, budget: Budget) -> None:
        self._settings = settings
        self.index = Index(settings.data_dir, partial(fenced_documents, settings))
        self.chat = ChatModels(settings.llm, budget, settings.endpoints)
        self.locale = Locale(settings.language or "en", settings)
        self.lessons = Lessons()
        self._models = Models(settings.endpoints, budget)
        self._source_keys = cache(settings.source_keys)
        self._catalogue = Catalogue(settings)
        self._planner = Planner(self.chat, settings.planning)

    async def follow_index(self) -> None:
        """Takes up the documents' language, for replies that are made without the index."""
        self._speak(await self.index.language() or "en")

    @asynccontextmanager
    async def tools(self, collections: frozenset[str], trace: Trace) -> AsyncIterator[Tools]:
        settings = self._settings
        async with self.index.snapshot(self._source_keys(collections)) as snapshot:
            self._speak(snapshot.language)
            analyzer = _analyzer(snapshot.language)
            retriever = Retriever(
                Searcher(snapshot, analyzer, settings.search),
                await self._models.embedder(model_name(snapshot.embedder)),
                await self._reranker(snapshot),
                await self._paraphrase_embedder(snapshot),
                self.locale.language,
                self._catalogue.aliases(snapshot, analyzer),
                trace,
            )
            research = Research(retriever, self._planner, settings.planning, trace)
            decider = Decider(snapshot, self.chat, analyzer, self.locale.phrases, settings, trace)
            lookups = Lookups(snapshot, await self._catalogue.vocabularies(snapshot), self.locale, settings, trace)
            yield Tools(snapshot, retriever, research, decider, lookups, self.locale, trace)

    async def warm_up(self) -> None:
        """Loads every model now, so that the first question does not wait and a bad name shows at once."""
        async with self.tools(frozenset(), Trace()):
            for role in ("answering", "planning"):
                if self.chat.has(role):
                    await (await self.chat.get(role)).rehearse()

    def _speak(self, documents: str) -> None:
        if (code := self._settings.language or documents) != self.locale.language.code:
            self.locale = Locale(code, self._settings)

    async def _reranker(self, snapshot: Snapshot) -> Reranker | None:
        search = self._settings.search
        name = search.reranker or default_reranker({snapshot.language, self.locale.language.code})
        return await self._models.reranker(name) if name and search.rerank_depth else None

    async def _paraphrase_embedder(self, snapshot: Snapshot) -> Embedder | None:
        return await self._models.embedder(PARAPHRASE_EMBEDDER) if snapshot.embedder == DEFAULT_EMBEDDER else None
