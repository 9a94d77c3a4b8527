"""The lookup stage of one question: answers it from a table, asks which reading is meant, or leaves it to search."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pydantic import ValidationError

from rag.answer.ambiguity import MOST_OPTIONS
from rag.context import QueryContext
from rag.retrieve.grading import is_strong
from rag.retrieve.retrieval import Retrieval
from rag.routes.lookup.follow_up import followed
from rag.routes.lookup.marks import Asked
from rag.routes.lookup.planned import PlannedLookup, RefusedError, description
from rag.routes.lookup.query import finds_any, run
from rag.routes.lookup.reading import Reading
from rag.routes.lookup.render import describe, render
from rag.routes.lookup.typed import Lookup
from rag.routes.lookup.vocabulary import Vocabulary
from rag.tables.schema import Table
from rag.text import shorten, words
from rag.types import Answer, Outcome, Question, Turn
from rag.understand.clarification import clarifying_text, options_offered
from rag.understand.rewrite import rewrite

_LONGEST = 400  # characters; a longer message is prose
_DESCRIBED = 3  # tables
_TURNS = 6


@dataclass(frozen=True)
class TableResult:
    """What the tables have to say before any search."""

    answer: Answer | None = None  # needs no search
    partial: Answer | None = None  # ignores some words, so stands only if nothing better is found
    described: str = ""  # the relevant tables, for the planner
    wants_plan: bool = False


@dataclass(frozen=True)
class TableLookups:
    """The lookups of one question, in the tables that its asker may read."""

    ctx: QueryContext
    vocabularies: Sequence[Vocabulary]

    async def before_search(self, question: Question) -> TableResult:
        if not self.vocabularies or len(question.text) > _LONGEST:
            return TableResult()
        with self.ctx.trace.timed("lookup"), self.ctx.optional("lookup"):
            text, reply = self._standalone(question.text, question.history[-_TURNS:])
            readings = self._readings(text)
            answer = await self._answer(readings, reply)
            if answer and answer.outcome is not Outcome.PARTIAL:
                self.ctx.trace.note("route", "table")
                return TableResult(answer)
            if not readings and question.history:
                relevant = self._readings(question.history[-1].query or question.history[-1].question)
            else:
                relevant = readings
            described = "\n".join(map(description, relevant[:_DESCRIBED]))
            return TableResult(None, answer, described, any(each.sounds_like_lookup for each in readings))
        return TableResult()

    async def after_search(self, tables: TableResult, retrieval: Retrieval) -> tuple[Answer | None, bool]:
        """The rows that bear on the question, if any, and whether it needs the docs as well."""
        rows, needs_docs = await self._planned(retrieval.lookup)
        if rows or not tables.partial:
            return rows, needs_docs
        paths = {each.table.path for each in self.vocabularies}
        is_in_docs = is_strong([passage for passage in retrieval.ranked if passage.path not in paths])
        return None if is_in_docs else tables.partial, False

    async def _planned(self, given: Mapping[str, object] | None) -> tuple[Answer | None, bool]:
        if not given:
            return None, False
        try:
            planned = PlannedLookup.model_validate({key: value for key, value in given.items() if value is not None})
            lookup = planned.checked(self.vocabularies)
        except (ValidationError, RefusedError) as error:
            self.ctx.trace.note("lookup", f"refused: {shorten(str(error), 200)}")
            return None, False
        with self.ctx.trace.timed("lookup"), self.ctx.optional("lookup"):
            return await self._run(lookup), planned.needs_docs
        return None, False

    def _readings(self, text: str) -> list[Reading]:
        """The most relevant table's first."""
        asked = Asked(text[:_LONGEST], self.ctx.locale.language)
        readings = (Reading(asked, vocabulary) for vocabulary in self.vocabularies)
        return sorted((each for each in readings if each.relevance), key=lambda each: -each.relevance)

    def _standalone(self, text: str, history: Sequence[Turn]) -> tuple[str, str | None]:
        """The whole question, and the reply if it answers a clarifying one."""
        if not history:
            return text, None
        last = history[-1]
        previous = last.query or self._standalone(last.question, history[:-1])[0]
        if options_offered(last) is not None:
            resumed = rewrite(text, [replace(last, query=previous)], self.ctx.locale.language)
            if not resumed.has_subject and resumed.is_whole:
                return previous, resumed.query.removeprefix(previous.rstrip(" ?？"))
        before = next((each for each in self._readings(previous) if each.lookups), None)
        return (before and followed(before, text)) or text, None

    async def _answer(self, readings: Sequence[Reading], reply: str | None) -> Answer | None:
        if not (readings := [each for each in readings if each.lookups]):
            return None
        fewest = min(len(each.left_over) for each in readings)
        best = [each for each in readings if len(each.left_over) == fewest]
        lookups = [lookup for each in best for lookup in each.lookups]
        lookups = [each for each in lookups if not any(_is_linked_into(each.table, other.table) for other in lookups)]
        # A value that several columns hold needs no question if only one of them gives rows. A misspelling always does.
        if len(lookups) > 1 and not any(mark.is_guess for each in best for mark in each.marks):
            lookups = [each for each in lookups if await finds_any(each, self.ctx.snapshot)] or lookups[:1]
        options, query = self._options(lookups), best[0].asked.text
        if reply is not None:
            said = set(words(reply))
            same = [each for option, each in options.items() if said == set(words(option))]
            lookups = same or [each for option, each in options.items() if said and said <= set(words(option))]
        if len(lookups) == 1:
            return replace(await self._run(lookups[0]), query=query)
        if reply is not None or fewest or not self.ctx.settings.answer.clarify or not 1 < len(options) <= MOST_OPTIONS:
            return None
        text = clarifying_text(self.ctx.locale.phrases("clarify"), list(options))
        return Answer(Outcome.CLARIFY, text, query, options=tuple(options))

    def _options(self, lookups: Sequence[Lookup]) -> dict[str, Lookup]:
        """Each named by what sets it apart."""
        tables = {each.table for each in lookups}
        names_differ = len({table.name for table in tables}) == len(tables)
        options = {}
        for lookup in lookups:
            others = [each for each in lookups if each.table == lookup.table]
            own = [each for each in lookup.conditions if any(each not in other.conditions for other in others)]
            table = [lookup.table.name if names_differ else f"{lookup.table.path} {lookup.table.name}"]
            parts = table * (len(tables) > 1) + [describe(each, self.ctx.locale.phrases) for each in own]
            options[shorten("; ".join(parts), 200)] = lookup
        return options

    async def _run(self, lookup: Lookup) -> Answer:
        shown_rows, phrases = self.ctx.settings.tables.shown_rows, self.ctx.locale.phrases
        filters = "; ".join(describe(each, phrases) for each in lookup.conditions)
        self.ctx.trace.note("lookup", f"{lookup.action} of {lookup.table.name}: {filters}")
        label = next(each.label for each in self.vocabularies if each.table == lookup.table)
        result = await run(lookup, self.ctx.snapshot, shown_rows)
        work = partial(render, result, label, phrases, shown_rows)
        # Writing thousands of rows would hold up other members' questions.
        return await asyncio.to_thread(work) if len(result.rows) > shown_rows else work()


def _is_linked_into(table: Table, other: Table) -> bool:
    """Whether it only supplies columns to the other, which is then the one to ask."""
    own, linked = {each.name for each in table.columns}, {each.name for each in other.columns if each.is_linked}
    return bool(own & linked) and len(other.columns) > len(table.columns)
