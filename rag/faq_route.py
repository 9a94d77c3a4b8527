"""The way of a question that matches an FAQ entry."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from rag.answer.cache import AnswerCache
from rag.answer.evidence import is_sure
from rag.answer.faq_answers import FaqAnswerStore, generated_answer
from rag.settings import RagSettings
from rag.tables.lookup.stage import Consulted
from rag.text import content_hash
from rag.types import Answer, OnDraft, Outcome, Question
from rag.understand.faq import Faq, FaqEntry
from rag.understand.lessons import saved_answer
from rag.understand.rewrite import Link, Rewrite
from rag.workbench import Tools


@dataclass(frozen=True)
class FaqRoute:
    faq: Faq
    store: FaqAnswerStore
    cache: AnswerCache
    search: Callable[[Question, Rewrite, Tools, Consulted, OnDraft | None], Awaitable[Answer]]
    settings: RagSettings

    async def entry(self, query: str, question: Question, tools: Tools) -> FaqEntry | None:
        """Among the operator's entries and the answers that staff saved, which win a tie."""
        phrases, retriever = tools.locale.phrases, tools.retriever
        saved = [
            FaqEntry(id=f"saved:{each.id}", questions=(each.question,), answer=saved_answer(each, phrases).text)
            for each in reversed(question.lessons)
            if each.answer
        ]
        with tools.trace.timed("route"), tools.trace.optional("FAQ"):
            for entries in (saved, self.faq.entries(question.collections)):
                found = await self.faq.match(
                    query, entries, retriever.question_embedder, retriever.reranker, retriever.language
                )
                if found:
                    return found
        return None

    async def answer(self, entry: FaqEntry, tools: Tools, *, unasked: bool = False) -> Answer:
        """The written one; else the tables' rows; else one made from the docs, and kept."""
        tools.trace.note("route", "FAQ")
        if entry.answer:
            return Answer(Outcome.FAQ, entry.answer, faq=entry.id)
        question = Question(entry.questions[0])
        rows = (await tools.lookups.consult(question)).answer
        if rows and rows.outcome is Outcome.ANSWERED:
            return replace(rows, outcome=Outcome.FAQ, faq=entry.id)
        answer = await self._generated(question, tools)
        if answer.outcome is Outcome.FAQ:
            return replace(answer, faq=entry.id)
        if unasked and answer.outcome is Outcome.ANSWERED and not is_sure(answer.cited):
            return replace(answer, outcome=Outcome.PARTIAL)
        return answer

    async def _generated(self, question: Question, tools: Tools) -> Answer:
        settings = self.settings.model_dump_json(include={"llm", "answer", "phrases"})
        key = content_hash(question.text, *sorted(tools.snapshot.sources), settings)
        rules = Rewrite(question.text, Link.NONE, may_clarify=False)
        generate = partial(self.search, question, rules, tools, Consulted(), None)
        stored = partial(generated_answer, key, self.store, tools.snapshot, generate)
        where = (tools.view, key), question.text, tools.locale
        return self.cache.get(*where) or (await self.cache.compute(*where, stored))[0]
