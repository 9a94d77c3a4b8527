"""The lookup stage of one question: answers it from a table, asks which reading is meant, or leaves it to search."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pydantic import ValidationError

from rag.answer.forks import MOST_OPTIONS
from rag.context import QueryContext
from rag.retrieve.confidence import is_sure, is_unrelated
from rag.retrieve.retrieval import Retrieval
from rag.routes.lookup.describe import Describer
from rag.routes.lookup.planned import BadPlanError, PlannedLookup, description
from rag.routes.lookup.query import finds_any, give_same_rows, run
from rag.routes.lookup.render import render
from rag.routes.lookup.rules.asked import MOST_STRANGE, Asked
from rag.routes.lookup.rules.guesses import as_guess
from rag.routes.lookup.rules.meaning import Likeness, likenesses
from rag.routes.lookup.rules.reading import TableReading
from rag.routes.lookup.rules.spelling import respellings
from rag.routes.lookup.typed import Lookup
from rag.routes.lookup.vocabulary import Vocabulary
from rag.tables.schema import Table
from rag.text import markdown, shorten, words
from rag.types import Answer, Outcome, Question, Turn
from rag.understand.clarification import clarifying_text, options_offered
from rag.understand.rewrite import rewrite

_LONGEST = 400  # characters; a longer message is prose
_DESCRIBED = 3  # tables
_COMPARED = 5  # tables whose names are compared by meaning
_TURNS = 6
# A follow-up's standalone form is the questions that led to it, and the readings that were chosen.
_THEN, _CHOSEN = " → ", " ⇒ "
_LONGEST_CHAIN = 12


@dataclass(frozen=True)
class TableResult:
    """What the tables have to say before any search."""

    answer: Answer | None = None  # needs no search
    partial: Answer | None = None  # doubtful, so stands only if nothing better is found
    described: str = ""  # the relevant tables, for the planner
    wants_plan: bool = False
    is_about_many: bool = False  # a count, a comparison or a list, which no one row answers
    readings: Sequence[TableReading] = ()

    @property
    def is_plainly_of_table(self) -> bool:
        return any(each.is_plainly_of_table or each.follows for each in self.readings)


@dataclass(frozen=True)
class _Understood:
    query: str
    readings: Sequence[TableReading]  # the most relevant table's first
    best: Sequence[TableReading] = ()
    lookups: Sequence[Lookup] = ()
    was_asked_back: bool = False


@dataclass(frozen=True)
class TableLookups:
    """The lookups of one question, in the tables that its asker may read."""

    ctx: QueryContext
    vocabularies: Sequence[Vocabulary]

    async def before_search(self, question: Question) -> TableResult:
        if not self.vocabularies or len(question.text) > _LONGEST:
            return TableResult()
        with self.ctx.trace.timed("lookup"), self.ctx.optional("lookup"):
            before = await self._last(question.history[-_TURNS:])
            touched = [each.vocabulary for each in before.readings if each.relevance] if before else []
            if before and not _was_shown(before, question.history[-1]):
                before = None
            understood = await self._understand(question.text, question.history[-1:], before)
            best = understood.best[0] if understood.best else None
            is_adrift = best and best.needs_context and not best.follows and best.vocabulary in touched
            if is_adrift and not understood.was_asked_back and len(understood.lookups) == 1:
                # It may follow up a question about this table whose filters are not known.
                understood = replace(understood, lookups=[as_guess(question.text, understood.lookups[0])])
            answer = await self._answer(understood)
            if (
                answer
                and best
                and answer.outcome is not Outcome.PARTIAL
                and best.is_plainly_of_table
                and not best.doubts
            ):
                self.ctx.trace.note("route", "table")
                return TableResult(answer)
            readings = understood.readings
            relevant = [*understood.best, *(each for each in readings if each.relevance)] or (
                before.best if before else ()
            )
            described = "\n".join(map(description, list(dict.fromkeys(relevant))[:_DESCRIBED]))
            wants_plan = answer is not None or any(each.sounds_like_lookup for each in readings)
            return TableResult(
                None, answer, described, wants_plan, any(each.is_about_many for each in readings[:1]), readings
            )
        return TableResult()

    async def after_search(self, tables: TableResult, retrieval: Retrieval) -> tuple[Answer | None, bool]:
        """The rows that bear on the question, if any, and whether it needs the docs as well."""
        rows, needs_docs = await self._planned(retrieval.lookup)
        paths = {each.table.path: each.table for each in self.vocabularies}
        if rows or is_sure([passage for passage in retrieval.ranked if passage.path not in paths]):
            return rows, needs_docs
        if retrieval.ranked and all(map(is_unrelated, retrieval.ranked)) and not tables.is_plainly_of_table:
            return None, False  # One word of a message about something else is also a cell's.
        if (
            not tables.partial
            and tables.is_about_many
            and retrieval.ranked
            and (table := paths.get(retrieval.ranked[0].path))
        ):
            with self.ctx.optional("lookup"):
                lookup = next((each.last_resort for each in tables.readings if each.vocabulary.table == table), None)
                if lookup and await finds_any(lookup, self.ctx.snapshot):
                    return await self._run(lookup), False
            return self._declined(table), False
        return tables.partial, False

    def evidence(self, tables: TableResult, retrieval: Retrieval) -> Retrieval:
        """What search found, without single rows if the question is about many."""
        paths = {each.table.path for each in self.vocabularies if tables.is_about_many}
        return replace(retrieval, parts=[[each for each in part if each.path not in paths] for part in retrieval.parts])

    def _declined(self, table: Table) -> Answer:
        names = (table.name, shorten(", ".join(each.name for each in table.columns), 600))
        name, columns = map(markdown.literal, names)
        return Answer(Outcome.UNKNOWN, self.ctx.locale.phrases("table_declined", table=name, columns=columns))

    async def _planned(self, given: Mapping[str, object] | None) -> tuple[Answer | None, bool]:
        if not given:
            return None, False
        try:
            planned = PlannedLookup.model_validate({key: value for key, value in given.items() if value is not None})
            lookup = planned.checked(self.vocabularies)
        except (ValidationError, BadPlanError) as error:
            self.ctx.trace.note("lookup", f"refused: {shorten(str(error), 200)}")
            return None, False
        with self.ctx.trace.timed("lookup"), self.ctx.optional("lookup"):
            return await self._run(lookup), planned.needs_docs
        return None, False

    async def _last(self, history: Sequence[Turn]) -> _Understood | None:
        """The last turn, read again."""
        if not history:
            return None
        if not (query := history[-1].query):
            return await self._understand(history[-1].question, history[-2:-1], await self._last(history[:-1]))
        last = None
        for step in query.split(_THEN)[:_LONGEST_CHAIN]:
            text, _, reply = step.partition(_CHOSEN)
            last = await self._read(text, last)
            last = self._chosen(last, reply) if reply else last
        return last

    async def _understand(self, text: str, history: Sequence[Turn], before: _Understood | None) -> _Understood:
        if before and history and len(before.lookups) > 1 and options_offered(history[-1]) is not None:
            resumed = rewrite(text, [replace(history[-1], query=before.query)], self.ctx.locale.language)
            if not resumed.has_subject and resumed.is_whole:
                return self._chosen(before, resumed.query.removeprefix(before.query.rstrip(" ?？")))
        return await self._read(text, before)

    async def _read(self, text: str, before: _Understood | None) -> _Understood:
        is_open = before and len(before.lookups) == 1 and before.query.count(_THEN) < _LONGEST_CHAIN - 1
        last = {each.table: each for each in before.lookups} if before and is_open else {}
        # A long message, read against every table, would hold up other members' questions.
        readings = await asyncio.to_thread(self._readings, text, last, {}, {})
        readings.sort(key=lambda each: (not each.follows, -each.relevance))
        if not any(each.lookups and not each.doubts for each in readings):
            readings = await self._read_again(text, readings, last)
        if not (best := [each for each in readings if each.lookups]):
            return _Understood(text, readings)
        fewest = min((each.doubts, not each.follows) for each in best)
        best = [each for each in best if (each.doubts, not each.follows) == fewest]
        best = [each for each in best if each.sentence.has("subject")] or best
        lookups = [lookup for each in best for lookup in each.lookups]
        lookups = [each for each in lookups if not any(_is_linked_into(each.table, other.table) for other in lookups)]
        # A value that several columns hold needs no question if only one of them gives rows. A misspelling always does.
        if len(lookups) > 1 and not any(mark.is_misspelt for each in best for mark in each.sentence.marks):
            finding = [each for each in lookups if await finds_any(each, self.ctx.snapshot)]
            lookups = [as_guess(text, finding[0])] if len(finding) == 1 else finding or lookups[:1]
            lookups = lookups[:1] if lookups[1:] and await give_same_rows(lookups, self.ctx.snapshot) else lookups
        # A doubtful reading that finds nothing, or that fits several tables, is most likely none.
        if not best[0].is_plainly_of_table or best[0].left_over:
            is_empty = lookups and best[0].doubts and not await finds_any(lookups[0], self.ctx.snapshot)
            lookups = [] if is_empty or len({each.table for each in lookups}) > 1 else lookups
        return _Understood(
            f"{before.query}{_THEN}{text}" if before and best[0].follows else text, readings, best, lookups
        )

    def _readings(
        self,
        text: str,
        last: Mapping[Table, Lookup],
        alike: Mapping[Vocabulary, Mapping[str, Likeness]],
        respelt: Mapping[str, str],
    ) -> list[TableReading]:
        asked = Asked(text[:_LONGEST], self.ctx.locale.language, self.ctx.settings.tables.date_order, respelt)
        followed = [each for each in self.vocabularies if each.table in last]
        wanted = alike or dict.fromkeys([*asked.worth_reading(self.vocabularies), *followed])
        return [TableReading(asked, each, alike.get(each, {}), last.get(each.table)) for each in wanted]

    async def _read_again(
        self, text: str, readings: list[TableReading], last: Mapping[Table, Lookup]
    ) -> list[TableReading]:
        """In the likeliest tables, knowing what its strange words are slips for, or are like."""
        near = [each for each in readings[:_COMPARED] if each.relevance or each.is_about_many or each.follows]
        near = [each for each in near if 0 < len(each.strange_words) <= MOST_STRANGE and not each.sentence.has("prose")]
        if not near:
            return readings
        strange, embedder = sorted({word for each in near for word in each.strange_words}), self.ctx.question_embedder
        respelt = respellings(near[0].strange_words, near[0].sentence.grammar, embedder)
        alike = await likenesses([respelt.get(each, each) for each in strange], [e.vocabulary for e in near], embedder)
        again = dict(zip(near, await asyncio.to_thread(self._readings, text, last, alike, respelt), strict=True))
        return [again.get(each, each) for each in readings]

    def _chosen(self, asked: _Understood, reply: str) -> _Understood:
        options, said = self._options(asked.lookups), set(words(reply))
        same = [each for option, each in options.items() if said == set(words(option))]
        lookups = same or [each for option, each in options.items() if said and said <= set(words(option))]
        return replace(asked, query=f"{asked.query}{_CHOSEN}{reply.strip()}", lookups=lookups, was_asked_back=True)

    async def _answer(self, understood: _Understood) -> Answer | None:
        if len(understood.lookups) == 1:
            return replace(await self._run(understood.lookups[0]), query=understood.query)
        options = self._options(understood.lookups)
        if understood.was_asked_back or not self.ctx.settings.answer.clarify or not 1 < len(options) <= MOST_OPTIONS:
            return None
        text = clarifying_text(self.ctx.locale.phrases("clarify"), list(options))
        return Answer(Outcome.CLARIFY, text, understood.query, options=tuple(options))

    def _options(self, lookups: Sequence[Lookup]) -> dict[str, Lookup]:
        """Each named by what sets it apart."""
        describer, tables = Describer(self.ctx.locale.phrases), {each.table for each in lookups}
        names_differ = len({table.name for table in tables}) == len(tables)
        parts = {each: [*map(describer.aggregate, each.aggregates), *describer.parts(each)] for each in lookups}
        options = {}
        for lookup in lookups:
            others = [parts[each] for each in lookups if each.table == lookup.table]
            own = [part for part in parts[lookup] if any(part not in other for other in others)]
            table = [lookup.table.name if names_differ else f"{lookup.table.path} {lookup.table.name}"]
            options[shorten("; ".join(table * (len(tables) > 1) + own), 200)] = lookup
        return options

    async def _run(self, lookup: Lookup) -> Answer:
        shown_rows, phrases = self.ctx.settings.tables.shown_rows, self.ctx.locale.phrases
        self.ctx.trace.note("lookup", f"{lookup.table.name}: {'; '.join(Describer(phrases).parts(lookup))}")
        vocabulary = next(each for each in self.vocabularies if each.table == lookup.table)
        result = await run(lookup, self.ctx.snapshot, shown_rows)
        work = partial(render, result, vocabulary, phrases, shown_rows)
        # Writing thousands of rows would hold up other members' questions.
        return await asyncio.to_thread(work) if len(result.rows) + len(result.figures) > shown_rows else work()


def _was_shown(understood: _Understood, turn: Turn) -> bool:
    """A doubtful reading may have given way to the docs, and then the conversation is not about the table."""
    if not understood.best or not turn.answer or options_offered(turn) is not None:
        return True
    best = understood.best[0]
    return not best.doubts or best.vocabulary.table.name in turn.answer.replace("\\", "")


def _is_linked_into(table: Table, other: Table) -> bool:
    """Whether it only supplies columns to the other, which is then the one to ask."""
    own, linked = {each.name for each in table.columns}, {each.name for each in other.columns if each.is_linked}
    return bool(own & linked) and len(other.columns) > len(table.columns)
