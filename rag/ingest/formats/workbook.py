"""Excel workbooks, without their hidden sheets, rows and columns."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO, Any

from lxml import etree
from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from rag.errors import DocentError
from rag.ingest.formats.office import XML_PARSER, checked
from rag.ingest.formats.types import Converted
from rag.tables.grid import Grid, cells_of
from rag.tables.schema import Cell

_LAST_COLUMN = 16_384


@dataclass(frozen=True)
class Filter:
    """A filter that is in use. The file marks the rows that it leaves out just as it marks hidden ones."""

    rows: range
    wanted: dict[int, set[str] | None]  # by column, the values that pass; None for any other kind of condition


@dataclass
class Hidden:
    """Rows and columns count from 0."""

    rows: set[int] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)
    filters: list[Filter] = field(default_factory=list)


def hidden_in(data: bytes, sheets: Iterable[str]) -> dict[str, Hidden]:
    return _in_xlsx(data, sheets) if data.startswith(b"PK") else _in_xls(data, sheets)


def _in_xls(data: bytes, names: Iterable[str]) -> dict[str, Hidden]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, on_demand=True, ignore_workbook_corruption=True, logfile=io.StringIO()
    )
    return {
        sheet.name: Hidden(
            {at for at, row in sheet.rowinfo_map.items() if row.hidden},
            {at for at, column in sheet.colinfo_map.items() if column.hidden or not column.width},
        )
        for sheet in map(book.sheet_by_name, names)
    }


def _in_xlsx(data: bytes, names: Iterable[str]) -> dict[str, Hidden]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise DocentError("it is another kind of workbook. Save it again as .xlsx")
        paths = _related(archive, "xl/workbook.xml")
        sheets = {
            sheet.get("name"): paths.get(sheet.xpath("string(@*[local-name() = 'id'])"), "")
            for sheet in _xml(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        }
        found = {}
        for name in names:
            with archive.open(sheets[name]) as sheet:
                found[name] = _in_sheet(sheet)
            for path in _related(archive, sheets[name], "/table").values():
                found[name].filters += filter(None, map(_filter, _xml(archive, path).iterfind("{*}autoFilter")))
        return found


def _xml(archive: zipfile.ZipFile, path: str) -> Any:
    return etree.fromstring(archive.read(path), XML_PARSER)


def _related(archive: zipfile.ZipFile, path: str, kind: str = "") -> dict[str, str]:
    """The paths of the parts that the one at `path` refers to, by id."""
    folder, name = posixpath.split(path)
    if (listing := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    return {
        each.get("Id"): posixpath.normpath(posixpath.join(folder, each.get("Target"))).lstrip("/")
        for each in _xml(archive, listing).iterfind("{*}Relationship")
        if each.get("Type", "").endswith(kind)
    }


def _in_sheet(sheet: IO[bytes]) -> Hidden:
    hidden, number = Hidden(), 0
    for _, element in etree.iterparse(sheet, tag=("{*}row", "{*}col", "{*}autoFilter"), resolve_entities=False):
        is_hidden = element.get("hidden") in ("1", "true") or not float(element.get("ht") or element.get("width") or 1)
        if element.tag.endswith("}row"):
            number = int(element.get("r") or number + 1)
            hidden.rows.update([number - 1] if is_hidden else [])
        elif element.tag.endswith("}col"):
            if is_hidden and element.get("min"):
                hidden.columns.update(range(int(element.get("min")) - 1, min(int(element.get("max")), _LAST_COLUMN)))
        elif element.getparent().tag.endswith("}worksheet") and (found := _filter(element)):  # not a saved view's
            hidden.filters.append(found)
        element.clear()
    return hidden


def _filter(element: Any) -> Filter | None:
    if not (area := re.fullmatch(r"([A-Z]+)(\d+):[A-Z]+(\d+)", element.get("ref", "").replace("$", ""))):
        return None
    first = sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(area[1]))) - 1
    wanted = {
        first + int(column.get("colId")): {each.get("val", "").casefold() for each in column.iter("{*}filter")} or None
        for column in element.iterfind("{*}filterColumn")
        if len(column)
    }
    return Filter(range(int(area[2]), int(area[3])), wanted) if wanted else None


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
