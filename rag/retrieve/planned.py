"""Searches again in the words of a plan."""

import re
from dataclasses import replace
from itertools import chain

from rag.context import QueryContext
from rag.retrieve.grading import best_relevance, is_strong
from rag.retrieve.hybrid import merge
from rag.retrieve.rerank import blend_scores
from rag.retrieve.retrieval import FirstRound, Retrieval
from rag.retrieve.steps import embed, rank, search
from rag.text import words
from rag.types import Passage, PlanRecord, Question
from rag.understand.planner import Filters, Part, Plan
from rag.understand.rewrite import FollowUpKind, Rewrite

_KEPT = 4  # of the first search's best, read again against each planned question


async def follow_plan(
    ctx: QueryContext, plan: Plan, question: Question, standalone: Rewrite, first: FirstRound
) -> Retrieval | None:
    """What the plan's wordings find, merged with the first round. None if the plan cannot be trusted."""
    own, trace = first.retrieval, ctx.trace
    trace.note("plan", plan.model_dump_json(exclude_defaults=True))
    trace.plan = PlanRecord(plan.query, plan.confidence)
    if plan.confidence < ctx.settings.planning.min_confidence or _swaps_subject(ctx, plan, question, standalone, own):
        trace.note("plan", "not used: it is unsure, or changes the subject")
        return None
    parts = own.parts if plan.no_search else await _search_parts(ctx, plan, first)
    planned = Retrieval(plan.query, parts, plan.intent, used_history=bool(question.history), lookup=plan.lookup)
    before, after = best_relevance(own.ranked), best_relevance(planned.ranked)
    trace.plan = PlanRecord(plan.query, plan.confidence, None if before is None or after is None else after - before)
    return planned


def _swaps_subject(ctx: QueryContext, plan: Plan, question: Question, standalone: Rewrite, own: Retrieval) -> bool:
    """Whether the plan gives a complete question words from the talk before, which it had no need of."""
    if standalone.kind is not FollowUpKind.NONE or not question.history:
        return False
    terms = ctx.analyzer.terms
    asked, planned = set(terms(question.text)), set(terms(plan.query))
    borrowed = (planned - asked) & {term for turn in question.history for term in terms(turn.question)}
    return bool(borrowed) and (len(asked & planned) < len(asked) / 2 or is_strong(own.parts[0]))


async def _search_parts(ctx: QueryContext, plan: Plan, first: FirstRound) -> list[list[Passage]]:
    variants = _variants(ctx, plan)
    vectors = await embed(ctx, list(chain(*variants.values())))
    found = {wording: await search(ctx, wording, vector, first.topic) for wording, vector in vectors.items()}
    for wording, passages in found.items():
        ctx.trace.note(f"variant: {wording}", passages)
    best_before = {passage.id: passage.similarity for passage in first.retrieval.ranked[: _KEPT // len(variants) or 1]}
    before = [
        replace(each, similarity=best_before.get(each.id, each.similarity))
        for each in first.candidates
        if len(variants) == 1 or each.id in best_before
    ]
    rankings = []
    for part, wordings in variants.items():
        merged = _filtered(merge([before, *(found[wording] for wording in wordings)]), plan.filters)
        ctx.trace.note(f"merged: {part}", merged)
        merged.sort(key=lambda passage: passage.id not in best_before)
        rankings.append(await rank(ctx, part, merged, ctx.settings.search.rerank_depth // len(variants)))
    return rankings if len(rankings) > 1 else [blend_scores(rankings[0], first.retrieval.ranked)]


def _variants(ctx: QueryContext, plan: Plan) -> dict[str, list[str]]:
    """The wordings to search for each sub-question."""
    parts = plan.parts[: ctx.settings.planning.sub_questions]
    if len(parts) < 2:
        parts = (Part(question=plan.query, paraphrases=parts[0].paraphrases if parts else ()),)
    variants = {
        part.question: [part.question, *part.paraphrases[: ctx.settings.planning.paraphrases]] for part in parts
    }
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
