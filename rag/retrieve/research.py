"""Finds the passages for one message: the user's own words first, then the planner's where they are needed."""

import asyncio
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from rag.answer.evidence import best_relevance, is_strong
from rag.languages.language import Language
from rag.models.registry import Reranker
from rag.retrieve.rerank import rerank
from rag.retrieve.search import Searcher, merge
from rag.settings import PlanningSettings
from rag.text import words
from rag.types import Passage, PlanRecord, Question, Trace
from rag.understand.message import Message
from rag.understand.planner import Filters, Intent, Part, Plan, Planner
from rag.understand.rewrite import Link, Rewrite

_KEPT = 4  # of the first search's best, read again against each planned question


@dataclass(frozen=True)
class Findings:
    query: str
    parts: Sequence[Sequence[Passage]]  # a ranking for each sub-question
    intent: Intent = Intent.FACTUAL
    used_history: bool = False
    is_fallback: bool = False  # a plan was wanted, and none came

    @property
    def ranked(self) -> list[Passage]:
        """The parts' rankings in turns, so that each is represented near the top."""
        unique: dict[int, Passage] = {}
        for row in zip_longest(*self.parts):
            for passage in filter(None, row):
                unique.setdefault(passage.id, passage)
        return list(unique.values())


@dataclass(frozen=True)
class Research:
    searcher: Searcher
    reranker: Reranker
    planner: Planner
    language: Language
    settings: PlanningSettings
    trace: Trace

    async def find(self, question: Question, rules: Rewrite) -> Findings:
        may_plan = self.planner.ready and self._enter_trial(question) != "rules"
        early = may_plan and (self.settings.mode == "always" or rules.link is Link.UNSURE or self._has_parts(question))
        planning = asyncio.create_task(self.planner.plan(question, self.trace)) if early else None
        try:
            candidates, own = await self._own_words(question, rules)
            if planning:
                plan = await planning
            elif may_plan and self.settings.when_weak and not is_strong(own.parts[0]):
                plan = await self.planner.plan(question, self.trace)
            else:
                return own
        finally:
            if planning:
                planning.cancel()
        return await self._follow(plan, question, rules, candidates, own) if plan else replace(own, is_fallback=True)

    def _enter_trial(self, question: Question) -> str | None:
        if self.settings.trial == "split":
            self.trace.arm = "planner" if zlib.crc32(question.conversation.encode()) % 2 else "rules"
        elif self.settings.trial == "shadow":
            self.trace.arm = "shadow"
        return self.trace.arm

    def _has_parts(self, question: Question) -> bool:
        message = Message(question.text, self.language)
        askers = {found.start for found in message.find("question")}
        joined = any(found.start > 2 and found.stop in askers for found in message.find("continuation"))
        return joined or len(re.findall(r"\w\s*[?？]", question.text)) > 1 or bool(message.find("comparison"))

    async def _own_words(self, question: Question, rules: Rewrite) -> tuple[list[Passage], Findings]:
        follows = rules.link is not Link.NONE
        context = f"{question.history[-1].question} {question.history[-1].answer}" if follows else ""
        with self.trace.timed("search"):
            candidates = await self.searcher.search(rules.query, context)
        self.trace.note("candidates", candidates)
        ranked = await self._rerank(rules.query, candidates, self.searcher.settings.rerank_depth)
        return candidates, Findings(rules.query, [ranked], used_history=follows)

    async def _follow(
        self, plan: Plan, question: Question, rules: Rewrite, candidates: list[Passage], own: Findings
    ) -> Findings:
        self.trace.note("plan", plan.model_dump_json(exclude_defaults=True))
        self.trace.plan = PlanRecord(plan.query, plan.confidence, used=False)
        if plan.confidence < self.settings.min_confidence or self._swaps_subject(plan, question, rules, own):
            self.trace.note("plan", "not used: it is unsure, or changes the subject")
            return own
        parts = own.parts if plan.no_search else await self._search_parts(plan, candidates, own.parts[0])
        planned = Findings(plan.query, parts, plan.intent, used_history=bool(question.history))
        before, after = best_relevance(own.ranked), best_relevance(planned.ranked)
        used = self.trace.arm != "shadow"
        gain = None if before is None or after is None else after - before
        self.trace.plan = replace(self.trace.plan, used=used, gain=gain)
        return planned if used else own

    def _swaps_subject(self, plan: Plan, question: Question, rules: Rewrite, own: Findings) -> bool:
        """A complete question must keep its own words and, if it finds its answer, take none from the talk before."""
        if rules.link is not Link.NONE or not question.history:
            return False
        terms = self.searcher.analyzer.terms
        asked, planned = set(terms(question.text)), set(terms(plan.query))
        borrowed = (planned - asked) & {term for turn in question.history for term in terms(turn.question)}
        return bool(borrowed) and (len(asked & planned) < len(asked) / 2 or is_strong(own.parts[0]))

    async def _search_parts(
        self, plan: Plan, candidates: list[Passage], ranked: Sequence[Passage]
    ) -> list[list[Passage]]:
        parts = plan.parts[: self.settings.sub_questions]
        if len(parts) < 2:
            parts = (Part(question=plan.query, paraphrases=parts[0].paraphrases if parts else ()),)
        variants = {part.question: [part.question, *part.paraphrases[: self.settings.paraphrases]] for part in parts}
        # An entity that the wording lost is searched for all the same.
        if lost := [entity for entity in plan.entities[:5] if not any(entity in part for part in variants)]:
            variants[parts[0].question].append(" ".join([parts[0].question, *lost]))
        with self.trace.timed("search"):
            found = await self.searcher.search_each(list(dict.fromkeys(chain(*variants.values()))))
        for variant, passages in found.items():
            self.trace.note(f"variant: {variant}", passages)
        rankings = []
        for part, wordings in variants.items():
            own = [candidates] if len(variants) == 1 else []
            merged = _filtered(merge([*own, *(found[wording] for wording in wordings)]), plan.filters)
            self.trace.note(f"merged: {part}", merged)
            best_before = {passage.id for passage in ranked[: _KEPT // len(variants) or 1]}
            kept = _filtered(merge([merged, [each for each in candidates if each.id in best_before]]), plan.filters)
            kept.sort(key=lambda passage: passage.id not in best_before)
            rankings.append(await self._rerank(part, kept, self.searcher.settings.rerank_depth // len(variants)))
        return rankings

    async def _rerank(self, query: str, candidates: list[Passage], depth: int) -> list[Passage]:
        with self.trace.timed("rerank"):
            ranked = await rerank(self.reranker, query, candidates, depth)
        self.trace.note(f"reranked: {query}", ranked)
        return ranked


def _filtered(passages: list[Passage], filters: Filters) -> list[Passage]:
    """Those of the version or page that was asked for. A filter that matches nothing is a guess, and is ignored."""
    for value in filter(None, (filters.version, filters.page)):
        wanted = f" {' '.join(words(value.lstrip('vV') if value is filters.version else value))} "
        matching = [each for each in passages if wanted in f" {' '.join(_name_words(each))} "]
        passages = matching or passages
    return passages


def _name_words(passage: Passage) -> list[str]:
    return words(re.sub(r"\b[vV](?=\d)", "", f"{passage.path} {passage.title}"))
