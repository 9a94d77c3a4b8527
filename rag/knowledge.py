"""The front door of the library."""

import asyncio
import logging
import random
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from rag.ingest.indexer import update_index
from rag.ingest.sources.community.listing import posts_fingerprint
from rag.ingest.sources.folder import fingerprint
from rag.ingest.synthetic_questions import MemoryQuestionStore, QuestionStore, QuestionWriter
from rag.languages.language import Language
from rag.languages.locale import Phrases
from rag.languages.parsed import ParsedText
from rag.models.budget import Budget, MemoryBudget, Spend
from rag.models.chat import ChatModel
from rag.models.registry import Embedder
from rag.models.workers import triage
from rag.pipeline import answer_each, answer_question
from rag.resources import Resources
from rag.retrieve.query import make_query
from rag.retrieve.rank import rank
from rag.routes.canned import canned_reply, sanitize
from rag.routes.faq_answers import FaqAnswerStore, MemoryFaqAnswerStore
from rag.settings import RagSettings
from rag.settings.sections import ChatRole
from rag.store.health import IndexHealth
from rag.types import (
    DEFAULT_COLLECTION,
    Answer,
    IndexReport,
    OnDraft,
    Outcome,
    Passage,
    Progress,
    Question,
    SourceStatus,
    Trace,
    Turn,
    no_progress,
)
from rag.understand.clarification import picks_option
from rag.understand.fragments import Ending, ending_of, opens_question
from rag.understand.intent import ASSUMED_QUESTION, Intents, intents_of, prepared, with_mention

log = logging.getLogger(__name__)

_REHEARSAL = "How do I get started with the latest version?"


class KnowledgeBase:
    """Indexes the documents that the settings name, and answers questions from them. Use it in `async with`.

    The stores keep what a chat model was paid to write, and the budget counts the day's spend.
    Those that are not given live in memory, so the next process starts them afresh.
    """

    def __init__(
        self,
        settings: RagSettings,
        *,
        questions: QuestionStore | None = None,
        faq_answers: FaqAnswerStore | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.settings = settings
        self._questions = questions or MemoryQuestionStore()
        budget = budget or MemoryBudget(Spend(settings.llm.daily_dollars, settings.llm.daily_tokens))
        self._update = partial(update_index, settings, self._questions, budget=budget)
        self._resources = Resources(settings, faq_answers or MemoryFaqAnswerStore(), budget)
        self._index = self._resources.index
        self._health = IndexHealth(settings, self._index)
        self._question_embedder: Embedder | None = None

    async def __aenter__(self) -> Self:
        await self.reload()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Lets go of the index's files, so that they can be replaced. The next use opens them again."""
        await self._index.close()

    # Asking

    async def ask(self, question: Question | str, on_draft: OnDraft | None = None) -> Answer:
        """Answers a question. While a chat model writes, `on_draft` is given the answer so far."""
        answer = await self._answer(Question(question) if isinstance(question, str) else question, on_draft)
        assert answer
        return answer

    async def written_reply(self, question: Question) -> Answer | None:
        """What `ask` would give, if that is a canned reply or an FAQ entry's text. It calls no chat model."""
        with triage():
            return await self._answer(question, written_only=True)

    def canned_reply(self, text: str, collections: frozenset[str], history: Sequence[Turn] = ()) -> Answer | None:
        """What `ask` would give, if that needs no index: a safety reply, a greeting or thanks."""
        resources = self._resources
        return canned_reply(
            Question(text, tuple(history), collections), resources.faq, resources.locales, self.settings
        )

    async def is_answered_now(self, question: Question, seen: Collection[str], refused: str) -> bool:
        """Whether a question has a new answer, given its old answer's `seen` and text. It calls no chat model."""
        answer = await self._answer(question, seen=seen)
        return (
            answer is not None
            and answer.outcome not in (Outcome.PARTIAL, Outcome.UNKNOWN)
            and answer.text not in refused
        )

    async def search(
        self, text: str, collections: Collection[str] = (DEFAULT_COLLECTION,), withheld: frozenset[str] = frozenset()
    ) -> list[Passage]:
        """The passages that a hybrid search finds, best first, without the cross-encoder."""
        async with self._resources.context(
            frozenset(collections), Trace(), withheld=withheld, asked=Question(text)
        ) as ctx:
            return await rank(ctx, await make_query(ctx, text), 0)

    async def sample(self, count: int) -> list[Passage]:
        """Random chunks of every collection, the same ones each time."""
        async with self._index.snapshot() as snapshot:
            chunk_ids = snapshot.keywords.chunk_ids.tolist()
            return await snapshot.passages(random.Random(0).sample(chunk_ids, min(count, len(chunk_ids))))

    async def chat_model(self, role: ChatRole) -> ChatModel | None:
        """The one that the settings name for a job, if any."""
        chat = self._resources.chat
        return await chat.get(role) if chat.has(role) else None

    async def has_section(self, path: str, title: str, collections: Collection[str]) -> bool:
        async with self._resources.context(frozenset(collections), Trace()) as ctx:
            return bool(await ctx.snapshot.section(path, title))

    async def warm_up(self) -> None:
        """Loads every model, the FAQ and the tables, so that no question waits and a bad name shows at once."""
        await self.question_embedder()  # Opening the index loads its models.
        await self.is_answered_now(Question(_REHEARSAL), (), "")
        for role in ("answering", "planning"):
            if model := await self.chat_model(role):
                await model.rehearse()

    async def _answer(
        self,
        question: Question,
        on_draft: OnDraft | None = None,
        *,
        written_only: bool = False,
        seen: Collection[str] | None = None,
    ) -> Answer | None:
        resources, trace = self._resources, Trace()
        with trace.timed("total"):
            question, held_secret = sanitize(question, resources.faq, resources.locales.usual, self.settings)
            answer = await answer_question(resources, question, trace, on_draft, written_only=written_only, seen=seen)
            if answer and not written_only and seen is None:
                answer = await answer_each(resources, question, answer)
        if not answer:
            return None
        trace.note("outcome", answer.outcome + (f" {answer.faq}" if answer.faq else ""))
        trace.is_rewritten = answer.query != question.text
        locale = resources.locales.of(question)
        warning = f"{locale.phrases('secret')}\n\n" if held_secret else ""
        return replace(answer, text=warning + answer.text, language=locale.language.code, trace=trace)

    # What a chat needs besides answers

    @property
    def phrases(self) -> Phrases:
        """The fixed phrases, in the community's language."""
        return self._resources.locales.usual.phrases

    def phrases_for(self, answer: Answer) -> Phrases:
        """The fixed phrases, in the language of the member who gets the answer."""
        return self._resources.locales.named(answer.language).phrases

    def phrases_after(self, turns: Sequence[Turn]) -> Phrases:
        """The fixed phrases, in the language of the member who had this conversation."""
        return self._resources.locales.of(Question("", tuple(turns))).phrases

    def sounds_like_question(self, text: str) -> bool:
        """Whether the text asks something or reports trouble, by its words alone."""
        language = self._language(text)
        lines = (ParsedText(line, language) for line in prepared(text).splitlines())
        return "?" in text or "？" in text or any(line.opening("question") or line.find("trouble") for line in lines)

    async def intents(self, text: str, mention_at: int | None = None) -> Intents:
        """What a chat message is for. It calls no chat model. If the embedder fails, a question is assumed.

        `mention_at` is where in the text the bot's name stood.
        """
        try:
            with triage():
                return await intents_of(
                    with_mention(text, mention_at),
                    await self.question_embedder(),
                    self._resources.locales.usual.language.code,
                )
        except Exception as error:
            log.warning("Could not tell what a message is for: %s", type(error).__name__)
            return ASSUMED_QUESTION

    def picks_option(self, text: str, history: Sequence[Turn]) -> bool:
        """Whether a chat message picks an option of the clarifying question that the history ends in."""
        return picks_option(text, history, self._language(text, history))

    def ending_of(self, text: str) -> Ending:
        """How finished a chat message looks."""
        return ending_of(text, self._language(text))

    def opens_question(self, text: str) -> bool:
        """Whether it starts as a question or a follow-up of its own does."""
        return opens_question(text, self._language(text))

    def _language(self, text: str, history: Sequence[Turn] = ()) -> Language:
        return self._resources.locales.of(Question(text, tuple(history))).language

    def suggested_questions(self, collections: Collection[str]) -> list[str]:
        """The questions of the FAQ entries that are marked as suggested."""
        entries = self._resources.faq.entries(collections)
        return list(dict.fromkeys(entry.questions[0] for entry in entries if entry.suggested))

    async def question_embedder(self) -> Embedder:
        """The best model at hand for comparing one question with another."""
        if not self._question_embedder:  # Every chat message needs it, and must not cost a connection to the index.
            async with self._resources.context(frozenset(), Trace()) as ctx:
                self._question_embedder = ctx.question_embedder
        return self._question_embedder

    def evict_answer(self, digest: str) -> None:
        """Drops from the cache every answer whose text has this `content_hash`; with "", all."""
        self._resources.cache.evict(digest)

    def evict_queries(self, digests: str) -> None:
        """Drops from the cache the answers to queries with these hashes, given with spaces between."""
        self._resources.cache.forget(digests)

    # Indexing

    async def index(self, progress: Progress = no_progress) -> IndexReport:
        """Brings the index up to date with the sources, synthetic questions included."""
        report = await self._update(progress)
        await self.reload()
        if await self.write_questions(report, progress):
            await self._update(progress, refresh=())
        return report

    async def dry_run(self, progress: Progress = no_progress) -> tuple[IndexReport, int, float | None]:
        """What `index` would change, with the model calls that it needs and their cost, if that is known."""
        report = await self._update(progress, dry_run=True)
        writer = await self._question_writer(report)
        calls, cost = writer.estimate(report) if writer else (0, 0)
        return report, calls, cost

    async def write_questions(self, report: IndexReport, progress: Progress = no_progress) -> int:
        """Stores synthetic questions for the next update to index, and returns how many chunks got some."""
        if not (writer := await self._question_writer(report)):
            return 0
        async with self._index.snapshot() as snapshot:
            chunks = await snapshot.chunks_without_questions()
        async with self._questions.lock():
            return await writer.write(chunks, progress)

    async def reload(self) -> None:
        """Takes up the index's language and embedder. Call it after another process has run `update_index`."""
        self._question_embedder = None
        await self._resources.read_language()

    async def sources(self) -> dict[str, SourceStatus]:
        """How the last indexing of each source went, by its `SourceSettings.key`."""
        return await self._index.sources()

    async def folder_fingerprints(self) -> list[str]:
        """A text for each local source that changes when its files or posts do."""
        local = [source for source in self.settings.sources if not source.is_remote]
        return [
            await posts_fingerprint(self.settings, source)
            if source.is_community
            else await asyncio.to_thread(fingerprint, source, self.settings.data_dir)
            for source in local
        ]

    async def has_documents(self) -> bool:
        return await self._index.has_documents()

    async def is_sound(self) -> bool:
        """Whether there is an index, and it is not damaged."""
        return await self._health.is_sound()

    async def is_safe_to_serve(self) -> bool:
        """Whether a sound index holds nothing that a change of settings or a deleted file has withdrawn."""
        return await self._health.is_safe_to_serve()

    async def _question_writer(self, report: IndexReport) -> QuestionWriter | None:
        if not report.chunks_without_questions or not (model := await self.chat_model("indexing")):
            return None
        return QuestionWriter(model, self._questions, self.settings.index, self._resources.gate)
