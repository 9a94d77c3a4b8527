"""Searches again in the words of a plan."""

import re
from collections import Counter
from itertools import chain

from rag.context import QueryContext
from rag.retrieve.confidence import best_confidence, is_sure, log_odds
from rag.retrieve.query import make_query
from rag.retrieve.rank import rank
from rag.retrieve.retrieval import Retrieval
from rag.text import words
from rag.types import Passage, PlanRecord, Question
from rag.understand.planner import Filters, Part, Plan
from rag.understand.rewrite import FollowUpKind, Rewrite


async def follow_plan(
    ctx: QueryContext, plan: Plan, question: Question, standalone: Rewrite, own: Retrieval
) -> Retrieval | None:
    """What the plan's wordings find, together with the asker's own. None if the plan cannot be trusted."""
    trace = ctx.trace
    trace.note("plan", plan.model_dump_json(exclude_defaults=True))
    trace.plan = PlanRecord(plan.query, plan.confidence)
    if plan.confidence < ctx.settings.planning.min_confidence or _swaps_subject(ctx, plan, question, standalone, own):
        trace.note("plan", "not used: it is unsure, or changes the subject")
        return None
    parts = own.parts if plan.no_search else await _search_parts(ctx, plan, question, own)
    planned = Retrieval(
        plan.query, parts, own.wording, own.length, plan.intent, used_history=bool(question.history), lookup=plan.lookup
    )
    gain = log_odds(best_confidence(planned.ranked)) - log_odds(best_confidence(own.ranked))
    trace.plan = PlanRecord(plan.query, plan.confidence, gain)
    return planned


def _swaps_subject(ctx: QueryContext, plan: Plan, question: Question, standalone: Rewrite, own: Retrieval) -> bool:
    """Whether the plan gives a complete question words from the talk before, which it had no need of."""
    if standalone.kind is not FollowUpKind.NONE or not question.history:
        return False
    terms = ctx.analyzer.terms
    asked, planned = set(terms(question.text)), set(terms(plan.query))
    borrowed = (planned - asked) & {term for turn in question.history for term in terms(turn.question)}
    return bool(borrowed) and (len(asked & planned) < len(asked) / 2 or is_sure(own.ranked))


async def _search_parts(ctx: QueryContext, plan: Plan, question: Question, own: Retrieval) -> list[list[Passage]]:
    """A ranking for each sub-question. A plan can err, so what the asker's own words found stays in it."""
    variants, rankings = _variants(ctx, plan), []
    for part, others in variants.items():
        if (version := (plan.filters.version or "").lstrip("vV")) not in part:  # or only the newest would be kept
            part = f"{part} v{version}"
        searching = ctx
        if ctx.native and others:  # The paraphrases are in the documents' language, which the best models know.
            searching, (part, *others) = ctx.native, others
        query = await make_query(searching, part, question.history if own.used_history else (), others=others)
        ranked = await rank(searching, query, ctx.settings.search.rerank_depth // len(variants))
        rankings.append(_filtered(_fused(ranked, own.ranked) if len(variants) == 1 else ranked, plan.filters))
    if len(rankings) > 1 and own.ranked:
        rankings[0] = _fused(rankings[0], own.ranked[:1])
    return rankings


def _fused(*rankings: list[Passage]) -> list[Passage]:
    """Reciprocal rank fusion, in which the first ranking counts double. A passage keeps its best confidence."""
    scores: Counter[int] = Counter()
    for number, ranking in enumerate(rankings):
        scores.update({each.id: (1 if number else 2) * 1000 // (place + 3) for place, each in enumerate(ranking)})
    best = {each.id: each for each in sorted(chain(*rankings), key=lambda passage: passage.confidence)}
    return [best[chunk] for chunk, _ in scores.most_common()]


def _variants(ctx: QueryContext, plan: Plan) -> dict[str, list[str]]:
    """The further wordings of each sub-question."""
    parts = plan.parts[: ctx.settings.planning.sub_questions]
    if len(parts) < 2:
        parts = (Part(question=plan.query, paraphrases=parts[0].paraphrases if parts else ()),)
    variants = {part.question: list(part.paraphrases[: ctx.settings.planning.paraphrases]) for part in parts}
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
