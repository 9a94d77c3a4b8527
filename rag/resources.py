"""What is loaded once and shared by all questions: the index, the models and the routes' memories."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache, partial

from rag.context import QueryContext
from rag.ingest.sources.fence import fenced_documents
from rag.languages.detect import is_foreign
from rag.languages.language import load_language
from rag.languages.locale import Locales, own_messages
from rag.languages.terms import Analyzer
from rag.models.background import BackgroundGate
from rag.models.bridge import Bridge
from rag.models.budget import Budget
from rag.models.catalog import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER, paraphrase_embedder_for, reranker_for
from rag.models.chat import ChatModels
from rag.models.on_demand import OnDemand
from rag.models.registry import Models, model_name
from rag.routes.cache import AnswerCache
from rag.routes.faq import Faq
from rag.routes.faq_answers import FaqAnswerStore
from rag.routes.lookup.catalogue import Catalogue
from rag.routes.saved_answers import SavedAnswerMatcher
from rag.settings import LlmSettings, RagSettings
from rag.store.index import Index
from rag.types import Question, Trace
from rag.understand.planner import Planner

_MULTILINGUAL_PATIENCE = 120  # seconds. Without it there is little to answer with, so its download is waited for.


class Resources:
    def __init__(self, settings: RagSettings, faq_answers: FaqAnswerStore, budget: Budget) -> None:
        self.settings = settings
        self.index = Index(settings.data_dir, partial(fenced_documents, settings))
        self.chat = ChatModels(settings.llm, budget, settings.endpoints)
        self.gate = BackgroundGate()
        self.planner = Planner(settings.planning)
        self.faq = Faq(settings.faq)
        self.faq_answers = faq_answers
        self.saved_answers = SavedAnswerMatcher()
        self.catalogue = Catalogue(settings)
        self.cache = AnswerCache(settings.cache)
        self._models = Models(settings.endpoints, budget)
        self._multilingual = OnDemand(
            partial(self._models.embedder, MULTILINGUAL_EMBEDDER),
            _MULTILINGUAL_PATIENCE,
            "questions in other languages are searched for as if they were English",
        )
        self._no_chat = ChatModels(LlmSettings(), budget, ())
        self._analyzer = cache(lambda language: Analyzer(load_language(language)))
        self.locales = Locales(settings)

    async def read_language(self) -> None:
        self.locales.follow_documents(await self.index.language() or "en")

    @asynccontextmanager
    async def context(
        self,
        collections: frozenset[str],
        trace: Trace,
        *,
        withheld: frozenset[str] = frozenset(),
        background: bool = False,
        seen: Collection[str] | None = None,
        asked: Question | None = None,
    ) -> AsyncIterator[QueryContext]:
        """Opens the index for one question. `asked` sets the language, and `seen` makes it a recheck."""
        async with self.index.snapshot(self.settings.source_keys(collections) - withheld) as snapshot:
            embedder, analyzer = model_name(snapshot.embedder), self._analyzer(snapshot.language)
            reranker = reranker_for(self.settings, snapshot.language)
            paraphraser = paraphrase_embedder_for(embedder, reranker)
            is_default = embedder == DEFAULT_EMBEDDER
            self.locales.follow_documents(snapshot.language)
            locale = self.locales.of(asked) if asked else self.locales.usual
            ctx = QueryContext(
                settings=self.settings,
                snapshot=snapshot,
                locale=locale,
                analyzer=analyzer,
                aliases=self.catalogue.aliases(snapshot, analyzer),
                embedder=await self._models.embedder(embedder),
                reranker=await self._models.reranker(reranker) if reranker else None,
                paraphrase_embedder=await self._models.embedder(paraphraser) if paraphraser else None,
                query_embedder=await self._models.adapted_embedder(DEFAULT_EMBEDDER) if is_default else None,
                matching_embedder=await self._models.adapted_embedder(paraphraser) if paraphraser else None,
                chat=self.chat if seen is None else self._no_chat,
                trace=trace,
                is_background=background,
                seen=seen,
            )
            is_other = asked is not None and is_foreign(
                own_messages(asked)[-1], locale.language.code, snapshot.language
            )
            yield await self._across_languages(ctx) if is_other else ctx

    async def _across_languages(self, ctx: QueryContext) -> QueryContext:
        """The context with the multilingual model in place of those that know only English."""
        foreign = replace(
            ctx,
            native=replace(ctx, locale=self.locales.usual),
            reranker=ctx.reranker if self.settings.search.reranker else None,
        )
        if not ctx.paraphrase_embedder:
            return foreign
        if not (model := await self._multilingual.get()):
            ctx.failed_steps.append("multilingual")
            return ctx
        bridge = Bridge(model) if ctx.embedder.name == DEFAULT_EMBEDDER else None
        return replace(foreign, paraphrase_embedder=model, query_embedder=None, matching_embedder=None, bridge=bridge)
