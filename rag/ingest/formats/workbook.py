"""Reads the visible sheets, rows and columns of XLSX and XLS files."""

import io

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from rag.errors import DocentError
from rag.ingest.formats.office import checked
from rag.ingest.formats.types import Converted
from rag.ingest.formats.workbook_hidden import Filter, Hidden, hidden_in
from rag.tables.grid import Grid, cells_of
from rag.tables.schema import Cell


def read(data: bytes) -> Converted:
    try:
        book = CalamineWorkbook.from_filelike(checked(data) if data.startswith(b"PK") else io.BytesIO(data))
    except PasswordError as error:
        raise DocentError("it is encrypted") from error
    names = [
        each.name
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    hidden = hidden_in(data, names)
    grids = (_grid(book.get_sheet_by_name(name, load_merged_cells=True), hidden[name]) for name in names)
    return Converted("", grids=tuple(grids))


def _grid(sheet: CalamineSheet, hidden: Hidden) -> Grid:
    rows = cells_of(sheet.to_python(skip_empty_area=False))
    # A cell merged downwards holds for each of its rows. One merged across is a title.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    unseen = {
        at
        for at in hidden.rows
        if at < len(rows) and not any(_is_filtered_out(at, rows[at], each) for each in hidden.filters)
    }
    if unseen or hidden.columns:  # Blanked, so that messages still name the right row.
        rows = [
            [None if at in unseen or column in hidden.columns else cell for column, cell in enumerate(row)]
            for at, row in enumerate(rows)
        ]
    return Grid(sheet.name, rows, has_hidden_rows=bool(unseen))


def _is_filtered_out(at: int, row: list[Cell], view: Filter) -> bool:
    """Such a row is kept: a filter is only the last reader's view, and counts would be wrong without it."""
    return at in view.rows and any(
        values is None or column >= len(row) or str(row[column]).casefold() not in values
        for column, values in view.wanted.items()
    )
