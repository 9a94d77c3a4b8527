"""Decides the outcome and writes the answer: by the chat model if there is one, else by local scores."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace

from rag.answer.excerpts import Quoter, of_quoted_sections, unquoted
from rag.answer.forks import settle_fork
from rag.answer.parse import ReplyReader
from rag.answer.prompt import answer_prompt
from rag.answer.selection import select
from rag.context import QueryContext
from rag.languages.parsed import ParsedText
from rag.models.chat import PICTURE_TOKENS, ModelError, OverCapError
from rag.retrieve.confidence import IN_DOUBT, SURE, UNSURE, best_confidence, is_sure, is_unrelated, log_odds
from rag.retrieve.retrieval import Retrieval
from rag.types import Answer, OnDraft, Outcome, Passage, Question, Turn
from rag.understand.clarification import clarifying_text

log = logging.getLogger(__name__)

_DRAFT_SECONDS = 0.2


async def write_answer(
    ctx: QueryContext, question: Question, retrieval: Retrieval, may_clarify: bool, on_draft: OnDraft | None
) -> Answer:
    """Answers from the passages, asks which is meant, or says that the documents do not have it."""
    settings, confidence = ctx.settings.answer, best_confidence(retrieval.ranked)
    is_below_floor = settings.min_relevance is not None and log_odds(confidence) < settings.min_relevance
    if not retrieval.ranked or is_below_floor or (settings.grading and all(map(is_unrelated, retrieval.ranked))):
        return Answer(Outcome.UNKNOWN, ctx.locale.phrases("unknown"))
    may_clarify = may_clarify and settings.clarify and ctx.seen is None
    if ctx.chat.has("answering") and (confidence >= SURE or not question.unasked):
        with _model_may_fail(ctx, "Quoting the documents"):
            return await _write(ctx, question, retrieval, may_clarify, on_draft)
    return _quote(ctx, question, retrieval, may_clarify)


def _quote(ctx: QueryContext, question: Question, retrieval: Retrieval, may_clarify: bool) -> Answer:
    """The reply that the confidence allows, with no chat model."""
    passages, phrases, confidence = retrieval.ranked, ctx.locale.phrases, best_confidence(retrieval.ranked)
    if confidence < UNSURE and ctx.settings.answer.grading:
        return Answer(Outcome.UNKNOWN, phrases("unknown"))
    quoter = Quoter(ctx.analyzer, phrases, set(ctx.analyzer.terms(retrieval.wording)), retrieval.length)
    shown, before = "\n".join(turn.answer for turn in question.history), _answer_dwelt_on(ctx, question)
    # The search is the one that has just failed, and its runners-up are further off still.
    if phrases("unknown") in before:
        return Answer(Outcome.UNKNOWN, phrases("unknown"))
    if phrases("closest") in before or phrases("nothing_more") in before:
        rest = unquoted(of_quoted_sections(passages, before), shown)
        return quoter.unsure(rest) if rest else Answer(Outcome.UNKNOWN, phrases("nothing_more"))
    earlier = [turn.question for turn in reversed(question.history)]
    fork = settle_fork(ctx, passages, [question.text, retrieval.wording], earlier)
    best = best_confidence(fork.passages)
    passages = [each for each in fork.passages if each.confidence == best or not is_unrelated(each)]
    if may_clarify and fork.options and confidence > IN_DOUBT:  # Else no branch is likely to answer.
        answer = Answer(Outcome.CLARIFY, clarifying_text(phrases("clarify"), fork.options), options=tuple(fork.options))
    elif retrieval.wants_more:
        answer = quoter.unsure(unquoted(retrieval.ranked, shown) or retrieval.ranked)
    elif is_sure(passages):
        answer = quoter.sure(passages, ctx.settings.answer.quote_characters)
    else:
        answer = quoter.unsure(passages)
    return replace(answer, is_personal=fork.is_personal)


def _answer_dwelt_on(ctx: QueryContext, question: Question) -> str:
    """For a message that names nothing, such as "why?", the answer to the last one that did. Else empty."""
    for turn in (Turn(question.text, ""), *reversed(question.history)):
        if (parsed := ParsedText(turn.question, ctx.locale.language)).content or parsed.entities:
            return turn.answer
    return ""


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
    if not written or written.outcome is Outcome.UNKNOWN:
        return unexplained
    cited = written.cited if any(each.id == facts.id for each in written.cited) else (*written.cited, facts)
    number = list(dict.fromkeys(each.section for each in cited)).index(facts.section) + 1
    text = f"{written.text}\n\n{rows.text.replace(' [1]', f' [{number}]', 1)}"
    outcome = rows.outcome if written.outcome is Outcome.ANSWERED else Outcome.PARTIAL
    return replace(rows, outcome=outcome, text=text, cited=cited, evidence=written.evidence)


@contextmanager
def _model_may_fail(ctx: QueryContext, instead: str) -> Iterator[None]:
    try:
        with ctx.trace.timed("answer"):
            yield
        ctx.trace.model_failure = ""
    except (ModelError, TimeoutError) as error:
        cause = str(error) or "it was late"
        log.warning("%s, because the chat model gave no answer: %s.", instead, cause)
        ctx.trace.note("fallback", cause)
        ctx.trace.model_failure = None if isinstance(error, OverCapError) else cause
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
    # A post may have been deleted, which is found out only once the answer cites it.
    may_stream = ctx.settings.answer.stream and not any(each.is_post for each in prompt.evidence)
    reply, next_draft, on_draft = "", 0.0, on_draft if may_stream else None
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
    return replace(answer, evidence=tuple(each.path for each in prompt.evidence))
