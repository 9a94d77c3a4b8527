"""The path of a question: route, look up, understand, retrieve, decide."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rag.answer.cache import AnswerCache
from rag.answer.faq_answers import FaqAnswerStore
from rag.faq_route import FaqRoute
from rag.models.budget import Budget
from rag.models.priority import Priority
from rag.settings import RagSettings
from rag.tables.lookup.stage import Consulted
from rag.types import Answer, OnDraft, Question, Trace, Turn
from rag.understand.faq import Faq
from rag.understand.lessons import saved_answer
from rag.understand.reception import Reception
from rag.understand.rewrite import Rewrite
from rag.workbench import Tools, Workbench


class Pipeline:
    def __init__(self, settings: RagSettings, faq_answers: FaqAnswerStore, budget: Budget) -> None:
        self.settings = settings
        self.bench = Workbench(settings, budget)
        self.faq = Faq(settings.faq)
        self.cache = AnswerCache(settings.cache)
        self.priority = Priority()
        self.faq_route = FaqRoute(self.faq, faq_answers, self.cache, self._search, settings)
        self._reception = Reception(settings, self.faq, lambda: self.bench.locale)

    def at_once(self, text: str, collections: frozenset[str], history: Sequence[Turn] = ()) -> Answer | None:
        return self._reception.at_once(text, collections, history)

    async def fixed_answer(self, question: Question) -> Answer | None:
        """What `ask` would give, if that is a written reply. It calls no chat model."""
        trace = Trace(is_background=question.unasked)
        with trace.timed("total"):
            question, warning = self._reception.admit(question)
            if not (answer := self.at_once(question.text, question.collections, question.history)):
                async with self.bench.tools(question.collections, trace) as tools:
                    query = self._reception.standalone(question, trace).query
                    entry = await self.faq_route.entry(query, question, tools)
                    if not (entry and entry.answer):
                        return None
                    answer = replace(await self.faq_route.answer(entry, tools), query=query)
        trace.conclude(question, answer)
        return replace(answer, text=warning + answer.text, trace=trace)

    async def ask(self, question: Question, on_draft: OnDraft | None = None) -> Answer:
        trace = Trace(is_background=question.unasked)
        with trace.timed("total"):
            question, warning = self._reception.admit(question)
            if not (answer := self.at_once(question.text, question.collections, question.history)):
                with self.priority.question():
                    async with self.bench.tools(question.collections, trace) as tools:
                        answer = await self._route(question, tools, on_draft)
        trace.conclude(question, answer)
        return replace(answer, text=warning + answer.text, trace=trace)

    async def _route(self, question: Question, tools: Tools, on_draft: OnDraft | None) -> Answer:
        rules = self._reception.standalone(question, tools.trace)
        if entry := await self.faq_route.entry(rules.query, question, tools):
            return replace(await self.faq_route.answer(entry, tools, unasked=question.unasked), query=rules.query)
        tables = await tools.lookups.consult(question)
        search = partial(self._search, question, rules, tools, tables, on_draft)
        return tables.answer or await self.cache.through(search, question, rules, tools.view, tools.locale, tools.trace)

    async def _search(
        self, question: Question, rules: Rewrite, tools: Tools, tables: Consulted, on_draft: OnDraft | None
    ) -> Answer:
        tools.trace.note("route", "search")
        lessons, retriever = self.bench.lessons, tools.retriever
        findings = await tools.research.find(question, rules, tables.described, tables.wants_plan)
        findings = findings.led_by(await lessons.sections(findings.query, question.lessons, retriever))
        rows, needs_docs = await tools.lookups.after_search(tables, findings)
        if saved := await lessons.answer(findings.query, question.lessons, findings.ranked, retriever):
            answer = saved_answer(saved, tools.locale.phrases)
        elif rows and needs_docs and not question.unasked:
            answer = await tools.decider.explain(question, findings, rows, on_draft)
        else:
            answer = rows or await tools.decider.decide(question, findings, rules.may_clarify, on_draft)
        return findings.stamped(answer, tools.trace)
