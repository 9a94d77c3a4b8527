"""Writes a table's row as a small document, so that ordinary search finds it."""

import re

from rag.tables.schema import Cell, Column, Sheet
from rag.text.strings import shorten

_MARKUP = re.compile(r"[\\`*<\[\]]|(?<!\w)_|_(?!\w)")


def naming_column(sheet: Sheet) -> int:
    """The first column of text that tells most rows apart."""
    texts = [at for at, column in enumerate(sheet.columns) if column.kind == "text"]
    sample = sheet.rows[:1000]
    return next((at for at in texts if len({row[at] for row in sample}) > len(sample) / 2), texts[0] if texts else 0)


def row_text(sheet: Sheet, row: list[Cell], naming: int) -> str:
    """Markdown, with each cell beside its header."""
    lines = [_line(column, cell) for column, cell in zip(sheet.columns, row, strict=True) if cell is not None]
    return f"## {_escaped(shorten(str(row[naming] or ''), 100))}\n\n" + "\n".join(lines)


def _line(column: Column, cell: Cell) -> str:
    return "- " + _escaped(f"{column.name}: {cell} {column.unit}".strip())


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
