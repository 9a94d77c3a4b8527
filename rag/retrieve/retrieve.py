"""Finds the passages for one question: in the asker's own words first, then the planner's where they are needed."""

import asyncio
import re

from rag.context import QueryContext
from rag.languages.parsed import ParsedText
from rag.retrieve.grading import SEEN_LETTERS, is_strong
from rag.retrieve.planned import follow_plan
from rag.retrieve.retrieval import FirstRound, Retrieval
from rag.retrieve.steps import conversation_topic, embed, rank, rescore_if_weak, search
from rag.types import Question
from rag.understand.planner import Planner
from rag.understand.rewrite import FollowUpKind, Rewrite
from rag.understand.trial import Arm, trial_arm

_RECHECK_SEARCHED, _RECHECK_RERANKED = 5, 2  # The reranker is the slow part, and what is new and good ranks high.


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
        elif may_plan and settings.when_weak and not is_strong(first.retrieval.parts[0]):
            plan = await planner.plan(ctx, question, tables)
        else:
            plan = None
    finally:
        if planning:
            planning.cancel()
    planned = await follow_plan(ctx, plan, question, standalone, first) if plan else None
    return planned if planned and arm is not Arm.SHADOW else first.retrieval


def _has_parts(ctx: QueryContext, question: Question) -> bool:
    """Whether the message asks several things, or compares."""
    parsed = ParsedText(question.text, ctx.locale.language)
    askers = {found.start for found in parsed.find("question")}
    joined = any(found.start > 2 and found.stop in askers for found in parsed.find("continuation"))
    return joined or len(re.findall(r"\w\s*[?？]", question.text)) > 1 or bool(parsed.find("comparison"))


async def _search_own_words(ctx: QueryContext, question: Question, standalone: Rewrite) -> FirstRound:
    stands_alone = standalone.kind is FollowUpKind.NONE
    # A guessed rewrite misleads the search more than it helps; the conversation's topic does that work.
    query = (
        standalone.query if standalone.kind is FollowUpKind.RESOLVED or not standalone.has_subject else question.text
    )
    vectors = await embed(ctx, [question.text, query])
    topic = (
        None if standalone.is_whole else await conversation_topic(ctx, question, vectors[question.text], stands_alone)
    )
    candidates = await search(ctx, query, vectors[query], topic)
    ctx.trace.note("candidates", candidates)
    if ctx.seen is None:
        ranked = await rescore_if_weak(ctx, query, await rank(ctx, query, candidates, ctx.settings.search.rerank_depth))
    else:
        new = [each for each in candidates[:_RECHECK_SEARCHED] if each.hash[:SEEN_LETTERS] not in ctx.seen]
        ranked = await rank(ctx, query, new[:_RECHECK_RERANKED], _RECHECK_RERANKED)
    used_history, wants_more = (
        not stands_alone or topic is not None,
        not (standalone.has_subject or standalone.is_whole),
    )
    return FirstRound(
        Retrieval(standalone.query, [ranked], used_history=used_history, wants_more=wants_more), candidates, topic
    )
