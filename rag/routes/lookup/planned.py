"""Describes tables to the planner, and checks the lookup that it fills in."""

import json
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rag.models.prompting import tagged
from rag.routes.lookup.grammar import key, number, split
from rag.routes.lookup.reading import Reading
from rag.routes.lookup.typed import Action, Condition, Lookup, Operator
from rag.routes.lookup.vocabulary import Vocabulary
from rag.tables.schema import Column
from rag.text import shorten

_CHARACTERS = 1500  # for one table


class RefusedError(Exception):
    """The planner named something that the table does not have."""


class _Strict(BaseModel):
    # An unknown key may be a condition, which must not be dropped.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class _Filter(_Strict):
    columns: list[str] = Field(min_length=1, max_length=10)
    op: Operator | Literal["!="] = "="
    values: list[str] = Field(min_length=1, max_length=50)


class PlannedLookup(_Strict):
    table: str
    where: list[_Filter] = Field([], max_length=10)
    action: Action = "list"
    by: str | None = None
    show: list[str] = []
    unapplied: list[str] = []
    needs_docs: bool = False

    def checked(self, vocabularies: Sequence[Vocabulary]) -> Lookup:
        named = [each for each in vocabularies if each.table.name.casefold() == self.table.casefold()]
        if len(named) != 1:
            raise RefusedError(f"no one table is called {self.table}")
        [vocabulary] = named
        by = _column(self.by or "", vocabulary) if self.action in ("highest", "lowest") else None
        if by and by.kind != "number":
            raise RefusedError(f"{by.name} holds no numbers")
        conditions = tuple(_condition(each, vocabulary) for each in self.where)
        shown = tuple(_column(name, vocabulary) for name in self.show)
        unapplied = tuple(shorten(each, 80) for each in self.unapplied[:5])
        return Lookup(vocabulary.table, conditions, self.action, by, shown, unapplied)


def description(reading: Reading) -> str:
    """Its columns, with sample values and those that the question names. A wide table loses its samples first."""
    vocabulary, text = reading.vocabulary, ""
    for most in (20, 6, 2, 0):
        lines = []
        for column in vocabulary.table.columns:
            samples, count = vocabulary.samples.get(column, ([], 0))
            named = [each.value for mark in reading.marks for each in mark.values if column in each.columns]
            values = list(dict.fromkeys(named[:5] + samples[: most if count <= most else min(most, 2)]))
            listed = json.dumps([shorten(value, 60) for value in values], ensure_ascii=False) if values else ""
            more = " ..." if count > len(values) > 0 else ""
            lines.append(f"{column.name}: {'tag' if column.is_tag else column.kind} {listed}{more}".strip())
        if len(text := "\n".join(lines)) <= _CHARACTERS:
            break
    return tagged("table", text[:_CHARACTERS], name=vocabulary.table.name)


def _column(name: str, vocabulary: Vocabulary) -> Column:
    for column in vocabulary.table.columns:
        if column.name.casefold() == name.casefold():
            return column
    raise RefusedError(f"there is no column {name}")


def _condition(given: _Filter, vocabulary: Vocabulary) -> Condition:
    columns = tuple(_column(name, vocabulary) for name in given.columns)
    operator: Operator = "=" if given.op == "!=" else given.op
    kinds = {column.kind for column in columns}
    values: list[str | float] = []
    if kinds == {"number"}:
        amounts = sorted(amount for each in given.values if (amount := number(each, ".")) is not None)
        if len(amounts) == len(given.values) == {"=": len(amounts), "between": 2}.get(operator, 1):
            values += amounts
    elif kinds == {"text"} and operator == "=":
        values += [value for each in given.values for value in _as_stored(each, columns, vocabulary)]
    if not values:
        raise RefusedError(f"{columns[0].name} cannot be {given.op} {given.values}")
    return Condition(columns, operator, tuple(dict.fromkeys(values)), negated=given.op == "!=")


def _as_stored(value: str, columns: Sequence[Column], vocabulary: Vocabulary) -> list[str]:
    found = [
        each.value for each in vocabulary.meanings(key(split(value))) if each.value and {*each.columns} & {*columns}
    ]
    found += [each for column in columns for each in vocabulary.samples[column][0] if each.lower() == value.lower()]
    if not found:
        raise RefusedError(f"{columns[0].name} has no value {value}")
    return found
