"""A question about a table, as a value. Rules and the planner both produce one; only code turns it into SQL."""

import re
from dataclasses import dataclass
from typing import Literal

from rag.tables.schema import Column, Table

Operator = Literal["=", "<", "<=", ">", ">=", "between"]
Action = Literal["list", "count", "highest", "lowest"]
Field = tuple[Column, ...]  # columns that hold the same kind of thing, such as colour1 and colour2


@dataclass(frozen=True)
class Condition:
    """Holds if any of the columns passes. "=" takes any number of values, "between" two."""

    columns: Field
    operator: Operator
    values: tuple[str | float, ...]
    negated: bool = False


@dataclass(frozen=True)
class Lookup:
    table: Table
    conditions: tuple[Condition, ...] = ()
    action: Action = "list"
    by: Column | None = None  # for highest and lowest
    shown: Field = ()  # the columns asked for
    unapplied: tuple[str, ...] = ()  # the parts of the question that it ignores


def unnumbered(name: str) -> str:
    """What colour1 and colour2 have in common."""
    return " ".join(re.findall(r"[^\W\d_]+", name.casefold())) or name
