"""What a lookup knows of a table in the index."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "number"]
Cell = str | int | float | None


@dataclass(frozen=True)
class Column:
    """An empty cell is NULL. Text that differs only in case or spacing is stored in one spelling, so `=` finds it."""

    name: str
    kind: Kind
    sql: str  # generated, never the user's text
    is_tag: bool = False  # A row's second value for a tag is in a second column: "topic", "topic 2".
    is_linked: bool = False
    unit: str = ""  # the currency or percent sign that its numbers were written with


@dataclass(frozen=True)
class Table:
    id: int  # never reused
    source: str
    path: str
    name: str
    url: str | None
    sql: str  # has every column, each with an index, and `position`, which counts rows from 1
    columns: tuple[Column, ...]
    rows: int


@dataclass(frozen=True)
class Sheet:
    """A table outside the index."""

    name: str
    columns: tuple[Column, ...]
    rows: list[list[Cell]]
    notes: tuple[tuple[str, str], ...] = ()  # a column, and what the operator may not expect of it
