"""Describes tables to the planner, and checks the lookup that it fills in."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rag.models.prompting import tagged
from rag.routes.lookup.grammar import key, split
from rag.routes.lookup.rules.literals import number
from rag.routes.lookup.rules.reading import TableReading
from rag.routes.lookup.typed import (
    Aggregate,
    Condition,
    Function,
    Group,
    Lookup,
    Operand,
    Operator,
    Order,
    Period,
    Reference,
)
from rag.routes.lookup.vocabulary import Meaning, Vocabulary
from rag.tables.dates import time_of
from rag.tables.schema import Column
from rag.text import shorten

_CHARACTERS = 1500  # for one table
_DATE = re.compile(r"(\d{4}|-)(-\d\d){0,2}")


class BadPlanError(Exception):
    """The planner named something that the table does not have."""


class _Strict(BaseModel):
    # An unknown key may be a condition, which must not be dropped.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class _Test(_Strict):
    op: Operator | Literal["!=", "contains", "lacks", "empty"] = "="
    values: list[str] = Field([], max_length=50)


class _Filter(_Test):
    columns: list[str] = Field(min_length=1, max_length=10)
    row: str | None = None
    otherwise: "_Filter | None" = Field(None, alias="or")


class _Compute(_Strict):
    function: Function
    column: str | None = None


class _Order(_Strict):
    column: str | None = None
    descending: bool = True
    limit: int | None = Field(None, ge=1, le=10**6)
    place: int | None = Field(None, ge=1, le=10**6)


class PlannedLookup(_Strict):
    table: str
    where: list[_Filter] = Field([], max_length=10)
    compute: list[_Compute] = Field([], max_length=5)
    per: str | None = None
    period: Period | None = None
    having: _Test | None = None
    order: _Order | None = None
    show: list[str] = []
    unapplied: list[str] = []
    needs_docs: bool = False

    def checked(self, vocabularies: Sequence[Vocabulary]) -> Lookup:
        named = [each for each in vocabularies if each.table.name.casefold() == self.table.casefold()]
        if len(named) != 1:
            raise BadPlanError(f"no one table is called {self.table}")
        [vocabulary] = named
        lookup = Lookup(
            vocabulary.table,
            tuple(_condition(each, vocabulary) for each in self.where),
            tuple(_aggregate(each, vocabulary) for each in self.compute),
            self._group(vocabulary),
            shown=tuple(_column(name, vocabulary) for name in self.show),
            unapplied=tuple(shorten(each, 80) for each in self.unapplied[:5]),
        )
        has_figures = bool(lookup.group and lookup.aggregates)
        if Aggregate("share") in lookup.aggregates and (lookup.group or lookup.aggregates[1:] or not lookup.conditions):
            raise BadPlanError("a share is computed alone, and needs a condition")
        if self.having:
            if not has_figures or (lookup.aggregates[0].column and lookup.aggregates[0].column.kind != "number"):
                raise BadPlanError("having needs groups and a figure")
            lookup = replace(lookup, having=_compared(self.having, (), "number"))
        if not (order := self.order):
            return lookup
        column = _column(order.column, vocabulary) if order.column and not has_figures else None
        if not has_figures and (not column or (column.kind == "text" and (order.limit or order.place))):
            raise BadPlanError(f"{order.column} cannot be ranked")
        if has_figures and order.column and _column(order.column, vocabulary) != lookup.aggregates[0].column:
            raise BadPlanError("groups are ranked by their first figure")
        ordered = replace(
            lookup, order=Order(column, order.descending, None if order.place else order.limit, order.place)
        )
        if lookup.aggregates and not lookup.group:
            return replace(lookup, conditions=(), within=replace(ordered, aggregates=()))
        return ordered

    def _group(self, vocabulary: Vocabulary) -> Group | None:
        if not self.per:
            return None
        column = _column(self.per, vocabulary)
        return Group((column,), self.period if column.kind == "date" else None, column in vocabulary.lists)


def description(reading: TableReading) -> str:
    """Its columns, with sample values and those that the question names. A wide table loses its samples first."""
    vocabulary, text = reading.vocabulary, ""
    for most in (20, 6, 2, 0):
        lines = []
        for column in vocabulary.table.columns:
            samples, count = vocabulary.samples.get(column) or vocabulary.samples.get(column.written, ([], 0))
            named = [each.cells[0] for mark in reading.sentence.marks for each in mark.values if column in each.columns]
            values = list(dict.fromkeys(named[:5] + samples[: most if count <= most else min(most, 2)]))
            listed = json.dumps([shorten(value, 60) for value in values], ensure_ascii=False) if values else ""
            more = " ..." if count > len(values) > 0 else ""
            span = (
                "{:g} to {:g}".format(*vocabulary.contents.ranges[column])
                if most and column in vocabulary.contents.ranges
                else ""
            )
            also = "or " * (column.kind != "text" and bool(values))
            facts = ("tag" if column.is_tag else column.kind, span, column.unit, also + listed + more)
            lines.append(f"{column.name}: {' '.join(filter(None, facts))}")
        if len(text := "\n".join(lines)) <= _CHARACTERS:
            break
    return tagged("table", text[:_CHARACTERS], name=vocabulary.table.name)


def _column(name: str, vocabulary: Vocabulary) -> Column:
    for column in vocabulary.table.columns:
        if column.name.casefold() == name.casefold():
            return column
    raise BadPlanError(f"there is no column {name}")


def _aggregate(given: _Compute, vocabulary: Vocabulary) -> Aggregate:
    if given.function in ("count", "share"):
        return Aggregate(given.function)
    column = _column(given.column or "", vocabulary)
    if column.kind == "text" or (column.kind != "number" and given.function not in ("min", "max")):
        raise BadPlanError(f"{column.name} holds no numbers")
    return Aggregate(given.function, column)


def _condition(given: _Filter, vocabulary: Vocabulary) -> Condition:
    columns = tuple(_column(name, vocabulary) for name in given.columns)
    first = columns[0]
    if len({column.kind for column in columns}) > 1:
        raise BadPlanError(f"{given.columns} are of different kinds")
    is_worded = given.values and set(given.values) <= set(vocabulary.contents.values.get(first.written, ()))
    if given.op in ("filled", "empty"):
        condition = Condition(columns, "filled", vocabulary.nones.get(first, ()), given.op == "empty")
    elif given.row and vocabulary.label and given.op in ("=", "!=", "<", "<=", ">", ">="):
        if first.kind == "text" and given.op not in ("=", "!="):  # By the alphabet, "9 acres" is more than "10 acres".
            raise BadPlanError(f"{first.name} cannot be {given.op} another row's")
        row = _matching(_Test(values=[given.row]), (vocabulary.label,), vocabulary)
        reference = Reference(Aggregate("min" if given.op[0] == "<" else "max", first), (row,))
        condition = Condition(columns, "=" if given.op == "!=" else given.op, (reference,), given.op == "!=")
    elif first.kind == "text" or is_worded:
        condition = _matching(given, (first.written,) if is_worded else columns, vocabulary)
    else:
        condition = _compared(given, columns, first.kind)
    return replace(condition, otherwise=_condition(given.otherwise, vocabulary) if given.otherwise else None)


def _compared(given: _Test, columns: tuple[Column, ...], kind: str) -> Condition:
    def read(text: str) -> Operand | None:
        if kind == "number":
            is_average = text == "average" and columns
            return Reference(Aggregate("average", columns[0])) if is_average else number(text, ".")
        return time_of(text) if kind == "time" else text if _DATE.fullmatch(text) else None

    values = tuple(value for each in given.values if (value := read(each)) is not None)
    wanted = {"between": 2}.get(given.op, len(values) if given.op in ("=", "!=") and columns else 1)
    if given.op in ("contains", "lacks", "empty", "filled") or not 0 < len(values) == len(given.values) == wanted:
        raise BadPlanError(f"a {kind} cannot be {given.op} {given.values}")
    return Condition(columns, "=" if given.op == "!=" else given.op, values, negated=given.op == "!=")


def _matching(given: _Test, columns: tuple[Column, ...], vocabulary: Vocabulary) -> Condition:
    if given.op not in ("=", "!=", "contains", "lacks") or not given.values:
        raise BadPlanError(f"{columns[0].name} cannot be {given.op} {given.values}")
    is_part = given.op in ("contains", "lacks")
    meanings: list[Meaning] = []
    for value in given.values:
        found = [*vocabulary.meanings(key(words := split(value)))]
        found += vocabulary.holding([{word} for word in words], value) if is_part and words else []
        found = [each for each in found if each.cells and {*each.columns} & {*columns}]
        for column in columns:
            found += [
                Meaning("value", columns, (each,))
                for each in vocabulary.samples[column][0]
                if each.lower() == value.lower()
            ]
        if not found:
            raise BadPlanError(f"{columns[0].name} has no value {value}")
        meanings += found
    cells = tuple(dict.fromkeys(cell for each in meanings for cell in each.cells))
    contains = tuple(given.values) if any(each.contains for each in meanings) else ()
    return Condition(columns, "=", cells, given.op in ("!=", "lacks"), contains)
