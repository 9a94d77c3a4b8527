"""The path of a question: route, look up, understand, retrieve, decide."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from rag.answer.cache import AnswerCache
from rag.answer.evidence import is_sure
from rag.answer.faq_answers import FaqAnswerStore, generated_answer
from rag.models.budget import Budget
from rag.models.priority import Priority
from rag.redaction import REDACTED
from rag.settings import RagSettings
from rag.tables.lookup.stage import Consulted
from rag.text import content_hash, words
from rag.types import Answer, OnDraft, Outcome, Question, Trace
from rag.understand.faq import Faq, FaqEntry, triggered
from rag.understand.lessons import saved_answer
from rag.understand.rewrite import Link, Rewrite, rewrite
from rag.workbench import Tools, Workbench


class Pipeline:
    def __init__(self, settings: RagSettings, faq_answers: FaqAnswerStore, budget: Budget) -> None:
        self.settings = settings
        self.bench = Workbench(settings, budget)
        self.faq = Faq(settings.faq)
        self.cache = AnswerCache(settings.cache)
        self.priority = Priority()
        self._faq_answers = faq_answers

    async def ask(self, question: Question, on_draft: OnDraft | None = None) -> Answer:
        trace, limit = Trace(is_background=question.unasked), self.settings.question_characters
        with trace.timed("total"):
            question = question.made_safe(limit)
            held_secret, question = (
                REDACTED in question.text,
                replace(question, text=question.text.replace(REDACTED, "…")),
            )
            answer = self.at_once(question.text, question.collections)
            if answer is None:
                question = replace(question, history=tuple(t for t in question.history if not self._chats(t.question)))
                with self.priority.question():
                    async with self.bench.tools(question.collections, trace) as tools:
                        answer = await self._answer(question, tools, on_draft)
        trace.note("outcome", answer.outcome + (f" {answer.faq}" if answer.faq else ""))
        trace.is_rewritten = answer.query != question.text
        if held_secret:
            answer = replace(answer, text=f"{self.bench.locale.phrases('secret')}\n\n{answer.text}")
        return replace(answer, trace=trace)

    def at_once(self, text: str, collections: frozenset[str]) -> Answer | None:
        """What needs neither the index nor the history: a safety reply, a greeting or thanks."""
        if len(text) > self.settings.question_characters:
            return Answer(
                Outcome.UNKNOWN, self.bench.locale.phrases("too_long", limit=self.settings.question_characters)
            )
        if entry := triggered(text, self.faq.entries(collections), self.bench.locale.analyzer):
            return Answer(Outcome.FAQ, entry.answer, text, faq=entry.id)
        if kind := self._chats(text):
            return Answer(kind, self.bench.locale.phrases(kind), text)
        return None if words(text) else Answer(Outcome.UNKNOWN, self.bench.locale.phrases("unknown"), text)

    async def _answer(self, question: Question, tools: Tools, on_draft: OnDraft | None) -> Answer:
        language, trace = self.bench.locale.language, tools.trace
        rules = rewrite(question.text, question.history if self.settings.planning.rules else (), language)
        if question.history and not self.settings.planning.rules:
            rules = replace(rules, link=Link.UNSURE)
        trace.note("rewrite", f"{rules.query} ({rules.link})")
        with trace.timed("route"):
            entry = await self.faq_entry(rules.query, question, tools)
        if entry:
            trace.note("route", "FAQ")
            return replace(await self._from_faq(entry, tools), query=rules.query)
        tables = await tools.lookups.consult(question)
        if tables.answer:
            trace.note("route", "table")
            return tables.answer
        search = partial(self._search, question, rules, tools, tables, on_draft)
        return await (search() if question.is_personal else self._cached(question, rules, tools, search))

    async def faq_entry(self, query: str, question: Question, tools: Tools) -> FaqEntry | None:
        """Among the operator's entries and the answers that staff saved, which win a tie."""
        phrases, retriever = self.bench.locale.phrases, tools.retriever
        saved = [
            FaqEntry(id=f"saved:{each.id}", questions=(each.question,), answer=saved_answer(each, phrases).text)
            for each in reversed(question.lessons)
            if each.answer
        ]
        for entries in (saved, self.faq.entries(question.collections)):
            found = await self.faq.match(
                query, entries, retriever.question_embedder, retriever.reranker, retriever.language
            )
            if found:
                return found
        return None

    async def _cached(
        self, question: Question, rules: Rewrite, tools: Tools, search: Callable[[], Awaitable[Answer]]
    ) -> Answer:
        key = ((tools.view, question.lessons), rules.query, self.bench.locale.language, self.bench.locale.analyzer)
        if rules.link is not Link.UNSURE and (answer := self.cache.get(*key)) and not _too_weak(answer, question):
            tools.trace.cached = True
        elif rules.link is Link.NONE and rules.may_clarify and not question.unasked:
            answer, tools.trace.cached = await self.cache.compute(*key, search)
        else:
            answer = await search()
        if tools.trace.cached:
            tools.trace.note("route", "cache")
        return replace(answer, query=rules.query) if tools.trace.cached else answer

    async def _search(
        self, question: Question, rules: Rewrite, tools: Tools, tables: Consulted, on_draft: OnDraft | None
    ) -> Answer:
        tools.trace.note("route", "search")
        lessons, retriever = self.bench.lessons, tools.retriever
        findings = await tools.research.find(question, rules, tables.described, tables.wants_plan)
        findings = findings.led_by(await lessons.sections(findings.query, question.lessons, retriever))
        rows, needs_docs = await tools.lookups.after_search(tables, findings)
        if saved := await lessons.answer(findings.query, question.lessons, findings.ranked, retriever):
            answer = saved_answer(saved, self.bench.locale.phrases)
        elif rows:
            explains = needs_docs and not question.unasked
            answer = await tools.decider.explain(question, findings, rows, on_draft) if explains else rows
        else:
            answer = await tools.decider.decide(question, findings, rules.may_clarify, on_draft)
        return findings.stamped(answer)

    async def _from_faq(self, entry: FaqEntry, tools: Tools) -> Answer:
        if entry.answer:
            return Answer(Outcome.FAQ, entry.answer, faq=entry.id)
        wording = entry.questions[0]
        key = content_hash(
            wording,
            *sorted(tools.snapshot.sources),
            self.settings.model_dump_json(include={"llm", "answer", "phrases"}),
        )
        rules = Rewrite(wording, Link.NONE, may_clarify=False)
        generate = partial(self._search, Question(wording), rules, tools, Consulted(), None)
        stored = partial(generated_answer, key, self._faq_answers, tools.snapshot, generate)
        view = (tools.view, key)
        cache_key = (view, wording, self.bench.locale.language, self.bench.locale.analyzer)
        answer = self.cache.get(*cache_key) or (await self.cache.compute(*cache_key, stored))[0]
        return replace(answer, faq=entry.id) if answer.outcome is Outcome.FAQ else answer

    def _chats(self, text: str) -> Outcome | None:
        return self.bench.locale.small_talk.classify(text) if self.settings.small_talk.enabled else None


def _too_weak(answer: Answer, question: Question) -> bool:
    return question.unasked and not is_sure(answer.cited)
