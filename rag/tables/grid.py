"""The cells of a file as its parser found them, before a header or types are looked for."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time

from rag.errors import DocentError
from rag.tables.numerals import tidy
from rag.tables.schema import Cell

MAX_ROWS = 500_000
MAX_COLUMNS = 200
MAX_CELLS = 5_000_000

_INVISIBLE = re.compile("[\x00\u200b\ufeff\u00ad]")


@dataclass(frozen=True)
class Grid:
    name: str  # of the sheet, in a file that may have several
    rows: list[list[Cell]]
    has_header: bool = False  # whether the first row is known to be it
    usual_mark: str | None = None  # the decimal mark, where the format suggests one
    has_hidden_rows: bool = False  # They are blank here, but its totals may count them.


def cells_of(rows: Iterable[Iterable[object]]) -> list[list[Cell]]:
    found, count = [], 0
    for row in rows:
        found.append([_cell(value) for value in row])
        count += len(found[-1])
        if len(found) > MAX_ROWS + 1 or count > MAX_CELLS:
            raise DocentError(f"a table in it has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it")
    return found


def _cell(value: object) -> Cell:
    if isinstance(value, str):
        return " ".join((value if value.isprintable() else _INVISIBLE.sub("", value)).split()) or None
    if value is None or isinstance(value, bytes):
        return None
    if isinstance(value, bool):
        return str(value).upper()  # as a spreadsheet saves it to CSV
    if isinstance(value, float):
        return tidy(value) if math.isfinite(value) else None
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, time | datetime) and not value.second:
        return str(value)[: -10 if value.microsecond else -3]
    return value if isinstance(value, int) else str(value)
