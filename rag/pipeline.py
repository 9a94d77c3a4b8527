"""The path of a question: route, understand, retrieve, decide."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace

from rag.answer.several import joined, separate_questions
from rag.answer.write import explain_rows, write_answer
from rag.context import QueryContext
from rag.resources import Resources
from rag.retrieve.confidence import is_sure
from rag.retrieve.retrieve import retrieve
from rag.routes.cache import cacheable
from rag.routes.canned import canned_reply
from rag.routes.faq import FaqEntry
from rag.routes.faq_answers import faq_answer_key, load_faq_answer, save_faq_answer
from rag.routes.lookup.stage import TableLookups
from rag.routes.saved_answers import saved_answer
from rag.types import Answer, OnDraft, Outcome, Question, Trace
from rag.understand.rewrite import FollowUpKind, Rewrite, rewrite


async def answer_question(
    resources: Resources,
    question: Question,
    trace: Trace,
    on_draft: OnDraft | None = None,
    *,
    written_only: bool = False,
    seen: Collection[str] | None = None,
) -> Answer | None:
    """Takes a sanitized question down the routes, cheapest first, and returns the first answer.

    With `written_only` it stops after the replies that people wrote, so it may return None.
    With `seen` it is a recheck: it passes over those chunks and calls no chat model.
    """
    # Route: a safety reply, a greeting or thanks needs no index.
    if answer := canned_reply(question, resources.faq, resources.locales, resources.settings):
        return answer
    with nullcontext() if written_only or seen is not None else resources.gate.question():
        async with resources.context(
            question.collections,
            trace,
            withheld=question.withheld,
            background=question.unasked,
            seen=seen,
            asked=question,
        ) as ctx:
            # Understand: a follow-up becomes a question that stands alone.
            standalone = _understand(ctx, question)

            # Route: the FAQ, then the tables, then the cache.
            entry = await resources.faq.match(ctx, standalone.query, question)
            if entry and entry.answer:
                return Answer(Outcome.FAQ, entry.answer, standalone.query, faq=entry.id)
            if written_only:
                return None
            lookups = TableLookups(ctx, await resources.catalogue.vocabularies(ctx.snapshot))
            if entry:
                return replace(await _answer_faq_entry(resources, ctx, entry, lookups), query=standalone.query)
            tables = await lookups.before_search(question)
            if tables.answer:
                return tables.answer
            async with resources.cache.slot(ctx, question, standalone) as slot:
                if slot.answer:
                    trace.cached = True
                    trace.note("route", "cache")
                    return replace(slot.answer, query=standalone.query)

                # Retrieve: search, with the planner's help where it is needed, and rerank.
                found = await retrieve(
                    ctx, resources.planner, question, standalone, tables.described, tables.wants_plan
                )
                hinted = await resources.saved_answers.hinted_section(ctx, question.text, found.query, question.saved)
                found = found.prepend(hinted)

                # Decide: a saved answer, a table's rows, or an answer from the passages.
                rows, needs_docs = await lookups.after_search(tables, found)
                evidence = lookups.evidence(tables, found)
                match = await resources.saved_answers.match(ctx, found.query, question.saved, found.ranked)
                if match and (match.is_sure or not rows or rows.outcome is not Outcome.ANSWERED):
                    answer = saved_answer(match.saved, ctx.locale.phrases, is_sure=match.is_sure)
                elif rows and needs_docs and not question.unasked:
                    answer = await explain_rows(ctx, question, evidence, rows, on_draft)
                else:
                    answer = rows or await write_answer(ctx, question, evidence, standalone.may_clarify, on_draft)
                answer = found.with_metadata(answer)
                if cacheable(ctx, question, standalone, found) and not answer.is_personal:
                    slot.answer = answer
                return answer


async def answer_each(resources: Resources, question: Question, whole: Answer) -> Answer:
    """A chat model answers every question of a message. With none, each takes the path again by itself."""
    if whole.faq or resources.chat.has("answering"):
        return whole
    parts = separate_questions(question.text, resources.locales.of(question).language)
    answers = [await answer_question(resources, replace(question, text=part), Trace()) for part in parts]
    return joined(whole, parts, list(filter(None, answers)))


def _understand(ctx: QueryContext, question: Question) -> Rewrite:
    if question.history and not ctx.settings.planning.rules:
        standalone = Rewrite(question.text, FollowUpKind.UNSURE)
    else:
        standalone = rewrite(question.text, question.history, ctx.locale.language)
    ctx.trace.note("rewrite", f"{standalone.query} ({standalone.kind})")
    return standalone


async def _answer_faq_entry(resources: Resources, ctx: QueryContext, entry: FaqEntry, lookups: TableLookups) -> Answer:
    """Answers an entry that has no written answer: from the tables, or from the documents, once for everyone."""
    question, ctx = Question(entry.questions[0]), replace(ctx.native or ctx, locale=resources.locales.usual)
    rows = (await lookups.before_search(question)).answer
    if rows and rows.outcome is Outcome.ANSWERED:
        return replace(rows, outcome=Outcome.FAQ, faq=entry.id)
    standalone, key = Rewrite(question.text, FollowUpKind.NONE), faq_answer_key(ctx, question.text)
    async with resources.cache.slot(ctx, question, standalone, scope=key) as slot:
        slot.answer = slot.answer or await load_faq_answer(ctx, resources.faq_answers, key)
        if not (answer := slot.answer):
            found = await retrieve(ctx, resources.planner, question, standalone)
            answer = found.with_metadata(await write_answer(ctx, question, found, may_clarify=False, on_draft=None))
            if cacheable(ctx, question, standalone, found):
                slot.answer = answer = await save_faq_answer(ctx, resources.faq_answers, key, answer)
    if answer.outcome is Outcome.FAQ:
        return replace(answer, faq=entry.id)
    if ctx.is_background and answer.outcome is Outcome.ANSWERED and not is_sure(answer.cited):
        return replace(answer, outcome=Outcome.PARTIAL)
    return answer
