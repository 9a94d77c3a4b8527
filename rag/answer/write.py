"""Decides the outcome and writes the answer: by the chat model if there is one, else by local scores."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace
from itertools import takewhile

from rag.answer.ambiguity import MOST_OPTIONS, readings
from rag.answer.parse import ReplyReader
from rag.answer.prompt import answer_prompt
from rag.answer.quote import trimmed
from rag.answer.selection import select
from rag.context import QueryContext
from rag.models.chat import PICTURE_TOKENS, ModelError
from rag.retrieve.grading import best_relevance, is_strong, is_sure, related
from rag.retrieve.retrieval import Retrieval
from rag.text import escape
from rag.text.markdown import plain
from rag.types import Answer, OnDraft, Outcome, Passage, Question
from rag.understand.clarification import clarifying_text

log = logging.getLogger(__name__)

_DRAFT_SECONDS = 0.2
_INTRODUCTION = 200  # characters


async def write_answer(
    ctx: QueryContext, question: Question, retrieval: Retrieval, may_clarify: bool, on_draft: OnDraft | None
) -> Answer:
    """Answers from the passages, asks which is meant, or says that the documents do not have it."""
    settings = ctx.settings.answer
    if settings.grading:
        retrieval = replace(retrieval, parts=[related(part, ctx.snapshot.size) for part in retrieval.parts])
    relevance, floor = best_relevance(retrieval.ranked), settings.min_relevance
    if not retrieval.ranked or (floor is not None and relevance is not None and relevance < floor):
        return Answer(Outcome.UNKNOWN, ctx.locale.phrases("unknown"))
    if question.unasked and not is_sure(retrieval.ranked):
        return replace(_quote(ctx, retrieval), outcome=Outcome.PARTIAL)
    may_clarify = may_clarify and settings.clarify and ctx.seen is None
    if not ctx.chat.has("answering"):
        if retrieval.wants_more:
            retrieval = _without_quoted(retrieval, question)
        return (await _ask_back(ctx, retrieval) if may_clarify else None) or _quote(ctx, await _led_in(ctx, retrieval))
    with _model_may_fail(ctx, "Quoting a passage"):
        return await _write(ctx, question, retrieval, may_clarify, on_draft)
    return _quote(ctx, retrieval)


async def explain_rows(
    ctx: QueryContext, question: Question, retrieval: Retrieval, rows: Answer, on_draft: OnDraft | None
) -> Answer:
    """The model's words on a lookup's result, followed by that result as code wrote it."""
    unexplained = replace(rows, outcome=Outcome.PARTIAL, text=f"*{ctx.locale.phrases('partial')}*\n\n{rows.text}")
    if not ctx.chat.has("answering"):
        return unexplained
    [facts], written = rows.cited, None
    with _model_may_fail(ctx, "Showing the rows alone"):
        written = await _write(ctx, question, retrieval, False, on_draft, facts)
    if not (written and written.cited):
        return unexplained
    cited = written.cited if any(each.id == facts.id for each in written.cited) else (*written.cited, facts)
    number = list(dict.fromkeys(each.section for each in cited)).index(facts.section) + 1
    text = f"{written.text}\n\n{rows.text.replace(' [1]', f' [{number}]', 1)}"
    outcome = rows.outcome if written.outcome is Outcome.ANSWERED else Outcome.PARTIAL
    return replace(rows, outcome=outcome, text=text, cited=cited)


@contextmanager
def _model_may_fail(ctx: QueryContext, instead: str) -> Iterator[None]:
    try:
        with ctx.trace.timed("answer"):
            yield
    except (ModelError, TimeoutError) as error:
        cause = str(error) or "it was late"
        log.warning("%s, because the chat model gave no answer: %s.", instead, cause)
        ctx.trace.note("fallback", cause)
        ctx.failed_steps.append("answer")


async def _write(
    ctx: QueryContext,
    question: Question,
    retrieval: Retrieval,
    may_clarify: bool,
    on_draft: OnDraft | None,
    facts: Passage | None = None,
) -> Answer:
    model, llm, strict = await ctx.chat.get("answering"), ctx.settings.llm, ctx.settings.answer.strict
    evidence = await select(retrieval, ctx.snapshot, ctx.settings.answer) if retrieval.ranked else []
    tables = {table.path for table in await ctx.snapshot.tables()}
    has_rows = any(passage.path in tables for passage in evidence)
    room = min(llm.answer_tokens, model.window // 4)
    pictures = model.viewable(question.pictures)
    prompt = answer_prompt(
        question,
        retrieval,
        evidence,
        tokens=model.window - room - PICTURE_TOKENS * len(pictures),
        strict=strict,
        may_clarify=may_clarify,
        facts=facts,
        has_rows=has_rows,
    )
    ctx.trace.note("evidence", prompt.evidence)
    reader = ReplyReader(prompt.evidence, ctx.locale.phrases, strict=strict, may_clarify=may_clarify)
    reply, next_draft, on_draft = "", 0.0, on_draft if ctx.settings.answer.stream else None
    async with (
        asyncio.timeout(llm.answer_seconds),
        aclosing(
            model.stream(prompt.system, prompt.user, room, ctx.trace, background=ctx.is_background, pictures=pictures)
        ) as stream,
    ):
        async for reply in stream:
            if on_draft and time.monotonic() >= next_draft and (draft := reader.draft(reply)):
                next_draft = time.monotonic() + _DRAFT_SECONDS
                on_draft(draft)
    if not (answer := reader.read(reply)):
        raise ModelError("its reply had no valid verdict, or no valid citation")
    return answer


async def _ask_back(ctx: QueryContext, retrieval: Retrieval) -> Answer | None:
    best = retrieval.ranked[: 2 * MOST_OPTIONS]
    options = readings(retrieval.query, best, await ctx.snapshot.vectors(best), ctx.analyzer)
    text = clarifying_text(ctx.locale.phrases("clarify"), options)
    return Answer(Outcome.CLARIFY, text, options=tuple(options)) if options else None


async def _led_in(ctx: QueryContext, retrieval: Retrieval) -> Retrieval:
    """A section that only introduces its subsections is quoted with them."""
    best = retrieval.ranked[0]
    if len(best.text) > _INTRODUCTION:
        return retrieval
    following = await ctx.snapshot.passages([best.id + step for step in (1, 2, 3)])
    text = best.text
    for each in takewhile(
        lambda each: each.section[0] == best.section[0] and each.title.startswith(f"{best.title} > "), following
    ):
        more = f"\n\n**{escape(each.title.rpartition(' > ')[2])}**\n\n{each.text}"
        if len(plain(text + more)) > ctx.settings.answer.quote_characters:
            break
        text += more
    return replace(retrieval, parts=[[replace(best, text=text), *retrieval.ranked[1:]]])


def _quote(ctx: QueryContext, retrieval: Retrieval) -> Answer:
    ranked = retrieval.ranked
    quote = trimmed(ranked[0].text, retrieval.query, ctx.analyzer, ctx.settings.answer.quote_characters)
    outcome = Outcome.ANSWERED if is_strong(ranked) else Outcome.PARTIAL
    return Answer(outcome, f"{ctx.locale.phrases('closest')}\n\n{quote}", cited=(ranked[0],))


def _without_quoted(retrieval: Retrieval, question: Question) -> Retrieval:
    said = "\n".join(turn.answer for turn in question.history)
    new = [each for each in retrieval.ranked if each.text[:80] not in said and each.text[-80:] not in said]
    return replace(retrieval, parts=[new]) if new else retrieval
