"""The parts that the path of a question uses, kept for the life of the process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from rag.answer.decide import Decider
from rag.languages.language import Language, load_language
from rag.languages.phrases import Phrases
from rag.models.catalog import DEFAULT_RERANKER
from rag.models.chat import ChatModels
from rag.models.registry import Embedder, Models
from rag.retrieve.research import Research
from rag.retrieve.search import Searcher
from rag.retrieve.terms import Analyzer
from rag.settings import RagSettings
from rag.store.index import Index, Snapshot
from rag.types import Trace
from rag.understand.planner import Planner


@dataclass(frozen=True)
class Tools:
    """Set up for one question, on one snapshot of the index."""

    snapshot: Snapshot
    embedder: Embedder
    research: Research
    decider: Decider
    trace: Trace


class Workbench:
    def __init__(self, settings: RagSettings) -> None:
        self._settings = settings
        self.index = Index(settings.data_dir)
        self.chat = ChatModels(settings.llm)
        self.language: Language = load_language("en")
        self.phrases = Phrases(self.language, settings.phrases)
        self.analyzer = Analyzer(self.language)
        self._models = Models()
        self._planner = Planner(self.chat, settings.planning)

    @asynccontextmanager
    async def tools(self, trace: Trace) -> AsyncIterator[Tools]:
        settings = self._settings
        async with self.index.snapshot() as snapshot:
            embedder = await self._models.embedder(snapshot.embedder)
            reranker = await self._models.reranker(settings.search.reranker or DEFAULT_RERANKER)
            searcher = Searcher(snapshot, embedder, self.analyzer, settings.search)
            research = Research(searcher, reranker, self._planner, self.language, settings.planning, trace)
            decider = Decider(snapshot, self.chat, self.analyzer, self.phrases, settings, trace)
            yield Tools(snapshot, embedder, research, decider, trace)

    async def warm_up(self) -> None:
        """Loads every model now, so that the first question does not wait and a bad name shows at once."""
        async with self.tools(Trace()):
            for role in ("answering", "planning"):
                if self.chat.has(role):
                    await self.chat.get(role)
