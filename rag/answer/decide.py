"""From findings to an outcome: by the chat model if there is one, else by local scores."""

import asyncio
import logging
import time
from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import takewhile

from rag.answer.ambiguity import MOST_OPTIONS, readings
from rag.answer.evidence import best_relevance, is_strong, is_sure, related
from rag.answer.prompt import answer_prompt
from rag.answer.quote import trimmed
from rag.answer.selection import select
from rag.answer.verdict import ReplyReader
from rag.languages.phrases import Phrases
from rag.markdown import escape, plain
from rag.models.chat import ChatModels, ModelError
from rag.retrieve.research import Findings
from rag.retrieve.terms import Analyzer
from rag.settings import RagSettings
from rag.store.index import Snapshot
from rag.types import Answer, OnDraft, Outcome, Passage, Question, Trace
from rag.understand.clarification import clarifying_text

log = logging.getLogger(__name__)

_DRAFT_SECONDS = 0.2
_INTRODUCTION = 200  # characters


@dataclass(frozen=True)
class Decider:
    snapshot: Snapshot
    chat: ChatModels
    analyzer: Analyzer
    phrases: Phrases
    settings: RagSettings
    trace: Trace

    async def decide(
        self, question: Question, findings: Findings, may_clarify: bool, on_draft: OnDraft | None
    ) -> Answer:
        settings = self.settings.answer
        if settings.grading:
            findings = replace(findings, parts=[related(part, self.snapshot.size) for part in findings.parts])
        relevance, floor = best_relevance(findings.ranked), settings.min_relevance
        if not findings.ranked or (floor is not None and relevance is not None and relevance < floor):
            return Answer(Outcome.UNKNOWN, self.phrases("unknown"), reusable=not question.unasked)
        if question.unasked and not is_sure(findings.ranked):
            return replace(self._quote(findings), outcome=Outcome.PARTIAL, reusable=False)
        may_clarify = may_clarify and settings.clarify
        if not self.chat.has("answering"):
            if findings.wants_more:
                findings = _without_quoted(findings, question)
            return (await self._ask_back(findings) if may_clarify else None) or self._quote(
                await self._led_in(findings)
            )
        try:
            with self.trace.timed("answer"):
                return await self._write(question, findings, may_clarify, on_draft if settings.stream else None)
        except (ModelError, TimeoutError) as error:
            cause = str(error) or "it was late"
            log.warning("Quoting a passage, because the chat model gave no answer: %s.", cause)
            self.trace.note("fallback", cause)
            return replace(self._quote(findings), reusable=False)

    async def explain(self, question: Question, findings: Findings, rows: Answer, on_draft: OnDraft | None) -> Answer:
        """The model's words on a lookup's result, followed by that result as code wrote it."""
        unexplained = replace(rows, outcome=Outcome.PARTIAL, text=f"*{self.phrases('partial')}*\n\n{rows.text}")
        if not self.chat.has("answering"):
            return unexplained
        [facts], on_draft = rows.cited, on_draft if self.settings.answer.stream else None
        try:
            with self.trace.timed("answer"):
                written = await self._write(question, findings, False, on_draft, facts)
        except (ModelError, TimeoutError) as error:
            self.trace.note("fallback", str(error) or "it was late")
            return replace(unexplained, reusable=False)
        if not written.cited:
            return unexplained
        cited = written.cited if any(each.id == facts.id for each in written.cited) else (*written.cited, facts)
        number = list(dict.fromkeys(each.section for each in cited)).index(facts.section) + 1
        text = f"{written.text}\n\n{rows.text.replace(' [1]', f' [{number}]', 1)}"
        outcome = rows.outcome if written.outcome is Outcome.ANSWERED else Outcome.PARTIAL
        return replace(rows, outcome=outcome, text=text, cited=cited)

    async def _write(
        self,
        question: Question,
        findings: Findings,
        may_clarify: bool,
        on_draft: OnDraft | None,
        facts: Passage | None = None,
    ) -> Answer:
        model, llm, strict = await self.chat.get("answering"), self.settings.llm, self.settings.answer.strict
        evidence = await select(findings, self.snapshot, self.settings.answer) if findings.ranked else []
        tables = {table.path for table in await self.snapshot.tables()}
        has_rows = any(passage.path in tables for passage in evidence)
        room = min(llm.answer_tokens, model.window // 4)
        prompt = answer_prompt(
            question,
            findings,
            evidence,
            tokens=model.window - room,
            strict=strict,
            may_clarify=may_clarify,
            facts=facts,
            has_rows=has_rows,
        )
        self.trace.note("evidence", prompt.evidence)
        reader = ReplyReader(prompt.evidence, self.phrases, strict=strict, may_clarify=may_clarify)
        reply, next_draft = "", 0.0
        async with (
            asyncio.timeout(llm.answer_seconds),
            aclosing(model.stream(prompt.system, prompt.user, room, self.trace)) as stream,
        ):
            async for reply in stream:
                if on_draft and time.monotonic() >= next_draft and (draft := reader.draft(reply)):
                    next_draft = time.monotonic() + _DRAFT_SECONDS
                    on_draft(draft)
        if not (answer := reader.read(reply)):
            raise ModelError("its reply had no valid verdict, or no valid citation")
        return answer

    async def _ask_back(self, findings: Findings) -> Answer | None:
        best = findings.ranked[: 2 * MOST_OPTIONS]
        options = readings(findings.query, best, await self.snapshot.vectors(best), self.analyzer)
        text = clarifying_text(self.phrases("clarify"), options)
        return Answer(Outcome.CLARIFY, text, options=tuple(options)) if options else None

    async def _led_in(self, findings: Findings) -> Findings:
        """A section that only introduces its subsections is quoted with them."""
        best = findings.ranked[0]
        if len(best.text) > _INTRODUCTION:
            return findings
        following = await self.snapshot.passages([best.id + step for step in (1, 2, 3)])
        text = best.text
        for each in takewhile(
            lambda each: each.section[0] == best.section[0] and each.title.startswith(f"{best.title} > "), following
        ):
            more = f"\n\n**{escape(each.title.rpartition(' > ')[2])}**\n\n{each.text}"
            if len(plain(text + more)) > self.settings.answer.quote_characters:
                break
            text += more
        return replace(findings, parts=[[replace(best, text=text), *findings.ranked[1:]]])

    def _quote(self, findings: Findings) -> Answer:
        ranked = findings.ranked
        quote = trimmed(ranked[0].text, findings.query, self.analyzer, self.settings.answer.quote_characters)
        outcome = Outcome.ANSWERED if is_strong(ranked) else Outcome.PARTIAL
        return Answer(outcome, f"{self.phrases('closest')}\n\n{quote}", cited=(ranked[0],))


def _without_quoted(findings: Findings, question: Question) -> Findings:
    said = "\n".join(turn.answer for turn in question.history)
    new = [each for each in findings.ranked if each.text[:80] not in said and each.text[-80:] not in said]
    return replace(findings, parts=[new]) if new else findings
