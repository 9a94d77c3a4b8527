"""Finds the table in a grid of cells: its header, its rows and their types."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, pairwise, zip_longest
from math import isclose
from pathlib import PurePosixPath

from rag.errors import DocentError, EmptiedError
from rag.tables.columns import stray_text, typed
from rag.tables.grid import MAX_COLUMNS, Grid
from rag.tables.numerals import numeral
from rag.tables.schema import Cell, Sheet
from rag.text import shorten

_TOP = 30  # rows in which the header is looked for
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|gesamt|soma|suma|итого|всего|合计|总计|合計):?", re.I)
_SECRET = re.compile(
    r"(.*[ _-])?(passw(or)?d([ _-]?hash)?|(api|secret|private)[ _-]?key|(access|auth)[ _-]?token)", re.I
)


def read_sheets(path: str, grids: Sequence[Grid], decimal_mark: str | None) -> tuple[Sheet, ...]:
    """A file's only table is named after the file, and one of several after the file and its sheet."""
    stem, sheets = PurePosixPath(path).stem, []
    for grid in grids:
        try:
            if sum(map(bool, map(_filled, grid.rows))) > 1 and (sheet := _sheet(grid, decimal_mark)):
                sheets.append(sheet)
        except DocentError as error:
            raise DocentError(f'in sheet "{grid.name}", {error}' if grid.name else str(error)) from None
    if not sheets:
        raise EmptiedError("it has no table: that takes a header and at least one row")
    return tuple(replace(sheet, name=f"{stem} {sheet.name}" if len(sheets) > 1 else stem) for sheet in sheets)


def distinct_name(name: str, taken: Iterable[str]) -> str:
    used = {each.casefold() for each in taken}
    return next(each for n in count(1) if (each := f"{name} {n}" if n > 1 else name).casefold() not in used)


def _sheet(grid: Grid, decimal_mark: str | None) -> Sheet | None:
    """None if there is nothing to index under the header."""
    at = 0 if grid.has_header else _header_at(grid.rows)
    header, body = grid.rows[at], _body(grid.rows, at)
    if not grid.has_header and len(body) > 1 and _gives_units(body[0], body[1]):
        del body[0]
    names: list[str] = []
    cells, notes = [], []
    for number, (title, *values) in enumerate(zip_longest(header, *body), 1):
        is_secret = _SECRET.fullmatch(str(title)) and any(len(str(value or "")) > 3 for value in values)
        if is_secret:
            notes.append((str(title), "its name says that it holds secrets"))
        elif _filled(values):
            names.append(distinct_name(f"column {number}" if title is None else str(title), names))
            cells.append(values)
        if len(names) > MAX_COLUMNS:
            raise DocentError(f"there are more than {MAX_COLUMNS} columns. Remove some")
    if not names:
        return None
    columns = typed(names, cells, decimal_mark, grid.usual_mark)
    rows = [list(row) for row in zip(*(values for _, values in columns), strict=True)]
    for column, values in columns:
        if column.kind == "text" and (stray := stray_text(values)):
            notes.append((column.name, f'read as text, not numbers, because of "{shorten(stray, 40)}"'))
    return Sheet(
        grid.name, tuple(column for column, _ in columns), _without_totals(rows, grid.has_hidden_rows), tuple(notes)
    )


def _filled(row: Sequence[Cell]) -> int:
    return len(row) - row.count(None)


def _numbers(row: Sequence[Cell]) -> list[str]:
    """Years are left out, as they often head columns."""
    return [text for cell in row if numeral(text := str(cell)) and not _YEAR.fullmatch(text)]


def _header_at(rows: Sequence[Sequence[Cell]]) -> int:
    """The first row that is about as wide as the table, and is not a note or a group heading above a fuller one."""
    top = [at for at, row in enumerate(rows) if _filled(row)][:_TOP]
    width = max(_filled(rows[at]) for at in top)
    wide = [at for at in top if _filled(rows[at]) > width / 2]
    for at, below in zip_longest(wide, wide[1:]):
        if below is not None and _filled(rows[at]) < _filled(rows[below]) and not _numbers(rows[below]):
            further = [each for each in wide if each > below]
            if further and (below > at + 1 or all(_numbers(rows[each]) for each in further)):
                continue
        break
    if numbers := _numbers(rows[at]):
        raise DocentError(f"row {at + 1} should name the columns, but holds the number {numbers[0]}. Add a header row")
    return int(at)


def _body(rows: Sequence[Sequence[Cell]], at: int) -> list[Sequence[Cell]]:
    header, width = rows[at], _filled(rows[at])
    blocks: list[list[tuple[int, Sequence[Cell]]]] = [[]]  # runs of rows between empty ones
    for number, row in enumerate(rows[at + 1 :], at + 2):
        if _filled(row[len(header) :]):
            raise DocentError(f"row {number} has more cells than the header. Quote text that holds the separator")
        if not _filled(row):
            blocks.append([])
        elif row != header:  # Exports repeat it on every page.
            blocks[-1].append((number, row))
    follows_gap = any(blocks[1:])
    blocks = [block for block in blocks if block]
    if follows_gap and width > 1 and all(_is_note(row) for _, row in blocks[-1]):
        blocks.pop()
    for above, block in pairwise(blocks):
        wide = [(number, row) for number, row in block[:3] if _filled(row) > 1]
        if len(wide) > 1 and _heads(wide[0][1], wide[1][1]) and _heads(wide[0][1], above[-1][1]):
            raise DocentError(f"a second table seems to start at row {wide[0][0]}. Give it a sheet of its own")
    return [row for block in blocks for _, row in block]


def _gives_units(row: Sequence[Cell], below: Sequence[Cell]) -> bool:
    """Whether `row` is a second line of the header: words in brackets, or words that stand only above numbers."""
    cells = [(str(cell), value) for cell, value in zip(row, below, strict=False) if cell is not None and cell != "-"]
    bracketed = all(cell[0] in "([" and cell[-1] in ")]" for cell, _ in cells)
    return bool(cells) and not _numbers(row) and (bracketed or all(_numbers([value]) for _, value in cells))


def _is_note(row: Sequence[Cell]) -> bool:
    return _filled(row) == 1 and row[0] is not None and (":" in str(row[0]) or len(str(row[0]).split()) > 3)


def _heads(row: Sequence[Cell], other: Sequence[Cell]) -> bool:
    """Whether `row` has no numbers, but words where `other` has them."""
    over = [cell for cell, value in zip(row, other, strict=False) if _numbers([value])]
    worded = [cell is not None and str(cell).casefold() not in ("-", "n/a", "tbd") for cell in over]
    return bool(over) and not _numbers(row) and all(worded)


def _without_totals(rows: list[list[Cell]], has_hidden_rows: bool) -> list[list[Cell]]:
    """A row of sums would be counted, and be the highest of all."""
    kept: list[list[Cell]] = []
    start = 0
    for row in rows:
        label = next((cell for cell in row if isinstance(cell, str)), "")
        if _TOTAL.fullmatch(label) and (has_hidden_rows or _sums(row, kept) or _sums(row, kept[start:])):
            start = len(kept)
        else:
            kept.append(row)
    return kept


def _sums(row: Sequence[Cell], above: Sequence[Sequence[Cell]]) -> bool:
    return bool(above) and any(
        isclose(total, sum(cell for cell in cells if isinstance(cell, int | float)), rel_tol=1e-3)
        for total, *cells in zip(row, *above, strict=True)
        if isinstance(total, int | float) and total
    )
