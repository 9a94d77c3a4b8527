"""Rows as a CSV file that a spreadsheet shows as written."""

import csv
import io
import re
from collections.abc import Sequence

from rag.tables.schema import Cell, Table
from rag.types import File

# What would be run as a formula, or lose digits as a number.
_CONVERTED = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]|0\d+$|\d{12,}$|\d+[eE]\d+$")


def cell_text(cell: Cell) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def as_csv(table: Table, rows: Sequence[Sequence[Cell]]) -> File:
    text = io.StringIO()
    text.write("\ufeff")  # Without it Excel does not read UTF-8.
    csv.writer(text).writerows(map(_inert, row) for row in ([column.name for column in table.columns], *rows))
    name = re.sub(r"\W+", "-", table.name).strip("-")[:60] or "rows"
    return File(f"{name}.csv", text.getvalue())


def _inert(cell: Cell) -> str:
    return f"'{cell}" if isinstance(cell, str) and _CONVERTED.match(cell) else cell_text(cell)
