"""Finds the passages for one question: in the asker's own words first, then the planner's where they are needed."""

import asyncio
import re
from dataclasses import replace

from rag.context import QueryContext
from rag.languages.parsed import ParsedText
from rag.retrieve.confidence import IN_DOUBT, UNSURE, best_confidence
from rag.retrieve.planned import follow_plan
from rag.retrieve.query import Query, make_query
from rag.retrieve.rank import rank
from rag.retrieve.retrieval import SEEN_LETTERS, Retrieval
from rag.types import Passage, Question
from rag.understand.planner import Planner
from rag.understand.rewrite import FollowUpKind, Rewrite
from rag.understand.trial import Arm, trial_arm


async def retrieve(
    ctx: QueryContext,
    planner: Planner,
    question: Question,
    standalone: Rewrite,
    tables: str = "",
    wants_plan: bool = False,
) -> Retrieval:
    """Ranks passages for the question. `tables` describes those that the planner may look up."""
    ctx.trace.note("route", "search")
    settings, may_plan = ctx.settings.planning, planner.is_ready(ctx) and not question.unasked
    ctx.trace.arm = arm = trial_arm(settings, question.conversation) if may_plan else None
    may_plan = may_plan and arm is not Arm.RULES
    wants_plan = wants_plan or settings.mode == "always" or standalone.kind is FollowUpKind.UNSURE
    early = may_plan and (wants_plan or _has_parts(ctx, question))
    planning = asyncio.create_task(planner.plan(ctx, question, tables)) if early else None
    try:
        first = await _search_own_words(ctx, question, standalone)
        if planning:
            plan = await planning
        elif may_plan and settings.when_weak and best_confidence(first.ranked) < UNSURE:
            plan = await planner.plan(ctx, question, tables)
        else:
            plan = None
    finally:
        if planning:
            planning.cancel()
    planned = await follow_plan(ctx, plan, question, standalone, first) if plan else None
    return planned if planned and arm is not Arm.SHADOW else first


def _has_parts(ctx: QueryContext, question: Question) -> bool:
    """Whether the message asks several things, or compares."""
    parsed = ParsedText(question.text, ctx.locale.language)
    askers = {found.start for found in parsed.find("question")}
    joined = any(found.start > 2 and found.stop in askers for found in parsed.find("continuation"))
    return joined or len(re.findall(r"\w\s*[?？]", question.text)) > 1 or bool(parsed.find("comparison"))


async def own_query(ctx: QueryContext, question: Question, standalone: Rewrite) -> Query:
    """The message in the asker's own words. The conversation steers the search, and is not written into it."""
    if standalone.is_whole or not standalone.has_subject:
        return await make_query(ctx, standalone.query, () if standalone.is_whole else question.history)
    return await make_query(ctx, question.text, question.history, leans=standalone.kind is not FollowUpKind.NONE)


async def _search_own_words(ctx: QueryContext, question: Question, standalone: Rewrite) -> Retrieval:
    query, leans = await own_query(ctx, question, standalone), standalone.kind is not FollowUpKind.NONE
    # A recheck is one of many, and only asks whether something new is sure.
    depth = ctx.settings.search.rerank_depth if ctx.seen is None else 0
    ranked = await rank(ctx, query, depth)
    if standalone.is_bare and ranked and not _has_a_term(ctx, ranked[0], query):
        # Only the conversation found that passage, so the word may start a new subject.
        alone = await make_query(ctx, question.text)
        if best_confidence(afresh := await rank(ctx, alone, depth)) >= UNSURE and _has_a_term(ctx, afresh[0], alone):
            query, ranked = alone, afresh
        else:
            ranked = [replace(each, confidence=min(each.confidence, IN_DOUBT)) for each in ranked]
    ranked = [each for each in ranked if each.hash[:SEEN_LETTERS] not in (ctx.seen or ())]
    wants_more = not (standalone.has_subject or standalone.is_whole)
    return Retrieval(
        standalone.query,
        [ranked],
        query.text,
        query.length,
        used_history=leans or query.uses_history,
        wants_more=wants_more,
    )


def _has_a_term(ctx: QueryContext, passage: Passage, query: Query) -> bool:
    return not query.terms.keys().isdisjoint(ctx.analyzer.terms(passage.plain))
