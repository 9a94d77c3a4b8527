"""What a lookup knows of a table in the index."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["text", "number", "date", "time"]  # Dates and times are stored as ISO text.
Value = str | int | float | None


class Written(NamedTuple):
    """A cell that is compared by one thing and shown as another: 2000 and "2 TB", or nothing and "on request"."""

    value: Value
    text: str

    def __str__(self) -> str:
        return self.text


Cell = Value | Written


def value_of(cell: Cell) -> Value:
    return cell.value if isinstance(cell, Written) else cell


@dataclass(frozen=True)
class Column:
    """An empty cell is NULL. Text that differs only in case or spacing is stored in one spelling, so `=` finds it."""

    name: str
    kind: Kind
    sql: str  # generated, never the user's text
    is_tag: bool = False  # A row's second value for a tag is in a second column: "topic", "topic 2".
    is_linked: bool = False
    unit: str = ""  # of its numbers
    has_text: bool = False  # whether some of its cells are `Written`

    @property
    def written(self) -> "Column":
        """Where the text of those cells is stored."""
        return Column(self.name, "text", f"{self.sql}_text", is_linked=self.is_linked)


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
    notes: tuple[tuple[str, str], ...] = ()  # a place, such as "column Fee", and what the operator may not expect
