"""Turns the grids of a file into tables with named, typed columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, zip_longest
from pathlib import PurePosixPath

from rag.errors import DocentError, EmptiedError
from rag.tables.columns import Conventions, typed
from rag.tables.grid import MAX_COLUMNS, Grid
from rag.tables.layout import NoTableError, fill_groups, filled, header_and_body
from rag.tables.schema import Sheet
from rag.tables.totals import total_rows

_SECRET = re.compile(
    r"(.*[ _-])?(passw(or)?d([ _-]?hash)?|(api|secret|private)[ _-]?key|(access|auth)[ _-]?token)", re.I
)
_NOTES = re.compile(r"notes?|read ?me|about|info|instructions|cover|notas?|примечания|说明", re.I)


def read_sheets(
    path: str, grids: Sequence[Grid], decimal_mark: str | None, date_order: str | None = None
) -> tuple[Sheet, ...]:
    """A file's only table is named after the file, and one of several after the file and its sheet."""
    stem, sheets, skipped = PurePosixPath(path).stem, [], {}
    for grid in grids:
        try:
            if sum(map(bool, map(filled, grid.rows))) > 1:
                sheets += _sheet(grid, Conventions(decimal_mark, date_order), is_alone=len(grids) == 1)
        except NoTableError as error:
            skipped[grid.name] = str(error)
        except DocentError as error:
            raise DocentError(_in_sheet(grid.name, str(error))) from None
    if not sheets:
        if skipped:
            raise DocentError(_in_sheet(*next(iter(skipped.items()))))
        raise EmptiedError("it has no table: that takes a header and at least one row")
    sheets[0] = replace(sheets[0], notes=(*sheets[0].notes, *((f"sheet {name}", why) for name, why in skipped.items())))
    return tuple(replace(sheet, name=f"{stem} {sheet.name}" if len(sheets) > 1 else stem) for sheet in sheets)


def distinct_name(name: str, taken: Iterable[str]) -> str:
    used = {each.casefold() for each in taken}
    return next(each for n in count(1) if (each := f"{name} {n}" if n > 1 else name).casefold() not in used)


def _in_sheet(name: str, cause: str) -> str:
    return f'in sheet "{name}", {cause}' if name else cause


def _sheet(grid: Grid, conventions: Conventions, is_alone: bool) -> list[Sheet]:
    """Empty if there is nothing to index under the header."""
    header, body = (
        (grid.rows[0], list(filter(filled, grid.rows[1:]))) if grid.has_header else header_and_body(grid.rows)
    )
    names: list[str] = []
    cells, notes = [], []
    for number, (title, *values) in enumerate(zip_longest(header, *body), 1):
        if _SECRET.fullmatch(str(title)) and any(len(str(value or "")) > 3 for value in values):
            notes.append((str(title), "its name says that it holds secrets"))
        elif filled(values):
            names.append(distinct_name(f"column {number}" if title is None else str(title), names))
            cells.append(values)
        if len(names) > MAX_COLUMNS:
            raise DocentError(f"there are more than {MAX_COLUMNS} columns. Remove some")
    if not names:
        return []
    columns = typed(names, cells, conventions, grid.usual_mark)
    if not grid.has_header:  # People laid it out.
        if (
            not is_alone
            and _NOTES.fullmatch(grid.name)
            and [each.column.kind for each in columns[1:]] in ([], ["text"])
        ):
            raise NoTableError("there are notes, not a table")
        if totals := total_rows(list(zip(*(each.cells for each in columns), strict=True)), grid.has_hidden_rows):
            cells = [[cell for at, cell in enumerate(values) if at not in totals] for values in cells]
            columns = typed(names, cells, conventions, grid.usual_mark)
        for each in columns[: fill_groups([each.cells for each in columns]) if cells[0] else 0]:
            each.note = "its empty cells are read as the one above"
    notes += [(each.column.name, each.note) for each in columns if each.note]
    rows = [list(row) for row in zip(*(each.cells for each in columns), strict=True) if filled(row)]
    places = tuple((f"column {name}", note) for name, note in notes)
    return [Sheet(grid.name, tuple(each.column for each in columns), rows, places)] if rows else []
