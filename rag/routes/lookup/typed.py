"""A question about a table, as a value. Rules and the planner both produce one; only code turns it into SQL."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from rag.tables.schema import Column, Table

Operator = Literal["=", "<", "<=", ">", ">=", "between", "filled"]
Function = Literal["count", "sum", "average", "median", "min", "max", "share"]
Period = Literal["year", "month"]
Field = tuple[Column, ...]  # columns that hold the same kind of thing, such as colour1 and colour2
TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Aggregate:
    """Only "count" and "share" have no column. "share" is the percentage of rows that pass the last condition."""

    function: Function
    column: Column | None = None


@dataclass(frozen=True)
class Reference:
    """A value that the table supplies: the price of Coffee, or the average price."""

    aggregate: Aggregate
    conditions: tuple["Condition", ...] = ()


Operand = str | float | Column | Reference


@dataclass(frozen=True)
class Condition:
    """Holds if any of the columns passes. "=" takes any number of values and "between" two.

    The values of "filled" are the cells that count as empty, such as "None".
    A date may be a year or a month, such as "2024-03", or leave out the year, as in "--03", or be one of `WEEKDAYS`.
    """

    columns: Field
    operator: Operator
    values: tuple[Operand, ...] = ()
    negated: bool = False
    contains: tuple[str, ...] = ()  # if the values are the cells that hold some words, those words
    or_empty: bool = False  # An empty cell passes too, as where it stands for 0.
    otherwise: "Condition | None" = None  # It also holds if this one does.


@dataclass(frozen=True)
class Group:
    columns: Field
    period: Period | None = None  # of a date
    is_list: bool = False  # A cell that lists several values counts for each.


@dataclass(frozen=True)
class Order:
    """Keeps the first `limit` and those that tie with them, or only those in the `place` asked for."""

    column: Column | None  # None orders groups by their first aggregate.
    descending: bool = True
    limit: int | None = None
    place: int | None = None


@dataclass(frozen=True)
class Guess:
    """Words that could have been read otherwise. A lookup that rests on one is never given as exact."""

    words: str
    meaning: "str | Lookup"  # a column or a value, or the part of a lookup that they became


@dataclass(frozen=True)
class Lookup:
    """With aggregates it gives a figure, or one for each group. Without, it gives rows, ordered within each group."""

    table: Table
    conditions: tuple[Condition, ...] = ()
    aggregates: tuple[Aggregate, ...] = ()
    group: Group | None = None
    having: Condition | None = None  # on each group's first aggregate, so it has no columns
    order: Order | None = None
    within: "Lookup | None" = None  # whose rows it looks at, in place of all
    shown: Field = ()  # the columns asked for
    compares: bool = False  # It sets named rows or groups side by side.
    unapplied: tuple[str, ...] = ()  # the parts of the question that it ignores
    assumed: tuple[Guess, ...] = ()

    @property
    def computes(self) -> bool:
        """Whether it does more than pick rows."""
        return bool(self.aggregates or self.order or self.group)

    @property
    def measured(self) -> Field:
        """The columns that it orders by or aggregates."""
        return tuple(each.column for each in (self.order, *self.aggregates) if each and each.column)
