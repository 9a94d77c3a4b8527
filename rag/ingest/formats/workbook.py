"""Reads the visible sheets of XLSX and XLS files."""

import io

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from rag.errors import DocentError
from rag.ingest.formats.converted import Converted
from rag.ingest.formats.office import checked
from rag.tables.grid import Grid, cells_of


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
    return Converted("", grids=tuple(_grid(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names))


def _grid(sheet: CalamineSheet) -> Grid:
    rows = cells_of(sheet.to_python(skip_empty_area=False))
    # A cell merged downwards holds for each of its rows. One merged across is a title.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return Grid(sheet.name, rows)
