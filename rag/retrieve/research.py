"""Finds the passages for one message: the user's own words first, then the planner's where they are needed."""

import asyncio
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from rag.answer.evidence import SEEN_LETTERS, best_relevance, is_strong
from rag.retrieve.context import Context
from rag.retrieve.rerank import second_opinion
from rag.retrieve.retriever import Retriever
from rag.retrieve.search import merge
from rag.settings import PlanningSettings
from rag.text import words
from rag.types import Answer, Passage, PlanRecord, Question, Trace
from rag.understand.message import Message
from rag.understand.planner import Filters, Intent, Part, Plan, Planner
from rag.understand.rewrite import Link, Rewrite

_SEEN = 20
_KEPT = 4  # of the first search's best, read again against each planned question


@dataclass(frozen=True)
class Findings:
    query: str
    parts: Sequence[Sequence[Passage]]  # a ranking for each sub-question
    intent: Intent = Intent.FACTUAL
    used_history: bool = False
    wants_more: bool = False  # "tell me more", so the last answer's passage is no use
    is_fallback: bool = False  # a plan was wanted, and none came
    lookup: Mapping[str, object] | None = None  # as the planner filled it in, unchecked

    @property
    def ranked(self) -> list[Passage]:
        """The parts' rankings in turns, so that each is represented near the top."""
        unique: dict[int, Passage] = {}
        for row in zip_longest(*self.parts):
            for passage in filter(None, row):
                unique.setdefault(passage.id, passage)
        return list(unique.values())

    def led_by(self, passages: Sequence[Passage]) -> "Findings":
        return replace(self, parts=[[*passages, *self.parts[0]], *self.parts[1:]])

    def stamped(self, answer: Answer, trace: Trace) -> Answer:
        """With the record of what was found."""
        ranked = self.ranked
        return replace(
            answer,
            query=answer.query or self.query,
            retrieved=tuple(dict.fromkeys([*answer.retrieved, *(passage.path for passage in ranked)]))[:10],
            relevance=best_relevance(ranked),
            seen=tuple(passage.hash[:SEEN_LETTERS] for passage in ranked[:_SEEN]),
            reusable=answer.reusable and not (self.used_history or self.is_fallback or trace.is_degraded),
        )


@dataclass(frozen=True)
class _FirstRound:
    findings: Findings
    candidates: list[Passage]  # before reranking
    context: Context | None


@dataclass(frozen=True)
class Research:
    retriever: Retriever
    planner: Planner
    settings: PlanningSettings
    trace: Trace

    async def find(self, question: Question, rules: Rewrite, tables: str = "", wants_plan: bool = False) -> Findings:
        """`tables` describes those that the planner may look up."""
        may_plan = self.planner.ready and not question.unasked and self._enter_trial(question) != "rules"
        wants_plan = wants_plan or self.settings.mode == "always"
        early = may_plan and (wants_plan or rules.link is Link.UNSURE or self._has_parts(question))
        planning = asyncio.create_task(self.planner.plan(question, self.trace, tables)) if early else None
        try:
            first = await self._own_words(question, rules)
            own = first.findings
            if planning:
                plan = await planning
            elif may_plan and self.settings.when_weak and not is_strong(own.parts[0]):
                plan = await self.planner.plan(question, self.trace, tables)
            else:
                return own
        finally:
            if planning:
                planning.cancel()
        return await self._follow(plan, question, rules, first) if plan else replace(own, is_fallback=True)

    def _enter_trial(self, question: Question) -> str | None:
        if self.settings.trial == "split":
            self.trace.arm = "planner" if zlib.crc32(question.conversation.encode()) % 2 else "rules"
        elif self.settings.trial == "shadow":
            self.trace.arm = "shadow"
        return self.trace.arm

    def _has_parts(self, question: Question) -> bool:
        message = Message(question.text, self.retriever.language)
        askers = {found.start for found in message.find("question")}
        joined = any(found.start > 2 and found.stop in askers for found in message.find("continuation"))
        return joined or len(re.findall(r"\w\s*[?？]", question.text)) > 1 or bool(message.find("comparison"))

    async def _own_words(self, question: Question, rules: Rewrite) -> _FirstRound:
        retriever, stands_alone = self.retriever, rules.link is Link.NONE
        # A guessed rewrite misleads the search more than it helps; the context does that work.
        query = rules.query if rules.link is Link.RESOLVED or not rules.has_subject else question.text
        vectors = await retriever.embed([question.text, query])
        context = None if rules.is_whole else await retriever.context(question, vectors[question.text], stands_alone)
        candidates = await retriever.search(query, vectors[query], context)
        self.trace.note("candidates", candidates)
        ranked = await retriever.rank(query, candidates, retriever.searcher.settings.rerank_depth)
        ranked = await retriever.last_look(query, ranked)
        findings = Findings(rules.query, [ranked], used_history=not stands_alone or context is not None)
        findings = replace(findings, wants_more=not (rules.has_subject or rules.is_whole))
        return _FirstRound(findings, candidates, context)

    async def _follow(self, plan: Plan, question: Question, rules: Rewrite, first: _FirstRound) -> Findings:
        own = first.findings
        self.trace.note("plan", plan.model_dump_json(exclude_defaults=True))
        self.trace.plan = PlanRecord(plan.query, plan.confidence, used=False)
        if plan.confidence < self.settings.min_confidence or self._swaps_subject(plan, question, rules, own):
            self.trace.note("plan", "not used: it is unsure, or changes the subject")
            return own
        parts = own.parts if plan.no_search else await self._search_parts(plan, first)
        planned = Findings(plan.query, parts, plan.intent, used_history=bool(question.history), lookup=plan.lookup)
        before, after = best_relevance(own.ranked), best_relevance(planned.ranked)
        used = self.trace.arm != "shadow"
        gain = None if before is None or after is None else after - before
        self.trace.plan = replace(self.trace.plan, used=used, gain=gain)
        return planned if used else own

    def _swaps_subject(self, plan: Plan, question: Question, rules: Rewrite, own: Findings) -> bool:
        """A complete question must keep its own words and, if it finds its answer, take none from the talk before."""
        if rules.link is not Link.NONE or not question.history:
            return False
        terms = self.retriever.searcher.analyzer.terms
        asked, planned = set(terms(question.text)), set(terms(plan.query))
        borrowed = (planned - asked) & {term for turn in question.history for term in terms(turn.question)}
        return bool(borrowed) and (len(asked & planned) < len(asked) / 2 or is_strong(own.parts[0]))

    async def _search_parts(self, plan: Plan, first: _FirstRound) -> list[list[Passage]]:
        retriever, variants = self.retriever, self._variants(plan)
        vectors = await retriever.embed(list(chain(*variants.values())))
        found = {wording: await retriever.search(wording, vector, first.context) for wording, vector in vectors.items()}
        for wording, passages in found.items():
            self.trace.note(f"variant: {wording}", passages)
        best_before = {
            passage.id: passage.similarity for passage in first.findings.ranked[: _KEPT // len(variants) or 1]
        }
        before = [
            replace(each, similarity=best_before.get(each.id, each.similarity))
            for each in first.candidates
            if len(variants) == 1 or each.id in best_before
        ]
        rankings = []
        for part, wordings in variants.items():
            merged = _filtered(merge([before, *(found[wording] for wording in wordings)]), plan.filters)
            self.trace.note(f"merged: {part}", merged)
            merged.sort(key=lambda passage: passage.id not in best_before)
            rankings.append(
                await retriever.rank(part, merged, retriever.searcher.settings.rerank_depth // len(variants))
            )
        return rankings if len(rankings) > 1 else [second_opinion(rankings[0], first.findings.ranked)]

    def _variants(self, plan: Plan) -> dict[str, list[str]]:
        """The wordings to search for each sub-question."""
        parts = plan.parts[: self.settings.sub_questions]
        if len(parts) < 2:
            parts = (Part(question=plan.query, paraphrases=parts[0].paraphrases if parts else ()),)
        variants = {part.question: [part.question, *part.paraphrases[: self.settings.paraphrases]] for part in parts}
        # An entity that the wording lost is searched for all the same.
        if lost := [entity for entity in plan.entities[:5] if not any(entity in part for part in variants)]:
            variants[parts[0].question].append(" ".join([parts[0].question, *lost]))
        return variants


def _filtered(passages: list[Passage], filters: Filters) -> list[Passage]:
    """Those of the version or page that was asked for. A filter that matches nothing is a guess, and is ignored."""
    for value in filter(None, (filters.version, filters.page)):
        wanted = f" {' '.join(words(value.lstrip('vV') if value is filters.version else value))} "
        matching = [each for each in passages if wanted in f" {' '.join(_name_words(each))} "]
        passages = matching or passages
    return passages


def _name_words(passage: Passage) -> list[str]:
    return words(re.sub(r"\b[vV](?=\d)", "", f"{passage.path} {passage.title}"))
