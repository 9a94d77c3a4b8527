"""Excel workbooks as they are shown: with their number formats, and without what is hidden."""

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
from rag.tables.formats import BUILT_IN, shown
from rag.tables.grid import Grid, cells_of
from rag.tables.layout import filled
from rag.tables.schema import Cell

_LAST_COLUMN = 16_384


@dataclass(frozen=True)
class Filter:
    """A filter that is in use. The file marks the rows that it leaves out just as it marks hidden ones."""

    rows: range
    wanted: dict[int, set[str] | None]  # by column, the values that pass; None for any other kind of condition


@dataclass
class View:
    """A sheet's hidden rows and columns, its filters and its number formats. Rows and columns count from 0."""

    rows: set[int] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)
    filters: list[Filter] = field(default_factory=list)
    formats: dict[tuple[int, int], str] = field(default_factory=dict)


def _views(data: bytes, sheets: Iterable[str]) -> dict[str, View]:
    return _in_xlsx(data, sheets) if data.startswith(b"PK") else _in_xls(data, sheets)


def _in_xls(data: bytes, names: Iterable[str]) -> dict[str, View]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, on_demand=True, ignore_workbook_corruption=True, logfile=io.StringIO()
    )
    codes = [each.format_str if (each := book.format_map.get(style.format_key)) else "" for style in book.xf_list]
    return {
        sheet.name: View(
            {at for at, row in sheet.rowinfo_map.items() if row.hidden},
            {at for at, column in sheet.colinfo_map.items() if column.hidden or not column.width},
            formats={
                (row, column): code
                for row in range(sheet.nrows)
                for column in range(sheet.row_len(row))
                if (code := codes[sheet.cell_xf_index(row, column)]) not in ("", "General")
            },
        )
        for sheet in map(book.sheet_by_name, names)
    }


def _in_xlsx(data: bytes, names: Iterable[str]) -> dict[str, View]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise DocentError("it is another kind of workbook. Save it again as .xlsx")
        paths = _related(archive, "xl/workbook.xml")
        sheets = {
            sheet.get("name"): paths.get(sheet.xpath("string(@*[local-name() = 'id'])"), "")
            for sheet in _xml(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        }
        found, codes = {}, _format_codes(archive)
        for name in names:
            with archive.open(sheets[name]) as sheet:
                found[name] = _in_sheet(sheet, codes)
            for path in _related(archive, sheets[name], "/table").values():
                found[name].filters += filter(None, map(_filter, _xml(archive, path).iterfind("{*}autoFilter")))
        return found


def _format_codes(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the number of the style, for those that have one."""
    codes = {}
    for path in _related(archive, "xl/workbook.xml", "/styles").values():
        styles = _xml(archive, path)
        own = {int(each.get("numFmtId")): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            if (code := (BUILT_IN | own).get(int(style.get("numFmtId", 0)), "General")) != "General":
                codes[str(number)] = code
    return codes


def _column_number(reference: str) -> int:
    letters = reference.rstrip("0123456789")
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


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


def _in_sheet(sheet: IO[bytes], codes: dict[str, str]) -> View:
    view, number = View(), 0
    for _, element in etree.iterparse(sheet, tag=("{*}row", "{*}col", "{*}autoFilter"), resolve_entities=False):
        is_hidden = element.get("hidden") in ("1", "true") or not float(element.get("ht") or element.get("width") or 1)
        if element.tag.endswith("}row"):
            number = int(element.get("r") or number + 1)
            view.rows.update([number - 1] if is_hidden else [])
            column = -1
            for cell in element.iterfind("{*}c") if codes else ():
                column = _column_number(cell.get("r")) if cell.get("r") else column + 1
                if len(cell) and (code := codes.get(cell.get("s", "0"))):
                    view.formats[number - 1, column] = code
        elif element.tag.endswith("}col"):
            if is_hidden and element.get("min"):
                view.columns.update(range(int(element.get("min")) - 1, min(int(element.get("max")), _LAST_COLUMN)))
        elif element.getparent().tag.endswith("}worksheet") and (found := _filter(element)):  # not a saved view's
            view.filters.append(found)
        element.clear()
    return view


def _filter(element: Any) -> Filter | None:
    if not (area := re.fullmatch(r"([A-Z]+)(\d+):[A-Z]+(\d+)", element.get("ref", "").replace("$", ""))):
        return None
    first = _column_number(area[1])
    wanted = {
        first + int(column.get("colId")): {each.get("val", "").casefold() for each in column.iter("{*}filter")} or None
        for column in element.iterfind("{*}filterColumn")
        if len(column)
    }
    return Filter(range(int(area[2]), int(area[3])), wanted) if wanted else None


def read(data: bytes) -> Converted:
    if data[:1000].translate(None, b"\0\xef\xbb\xbf\xfe\xff").lstrip().startswith((b"<", b"MIME-Version")):
        raise DocentError("it is a web page or XML under a workbook's name. Open it, and save it again as .xlsx")
    try:
        book = CalamineWorkbook.from_filelike(checked(data) if data.startswith(b"PK") else io.BytesIO(data))
    except PasswordError as error:
        raise DocentError("it is encrypted") from error
    names = [
        each.name
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    views = _views(data, names)
    grids = (_grid(book.get_sheet_by_name(name, load_merged_cells=True), views[name]) for name in names)
    return Converted("", grids=tuple(grids))


def _grid(sheet: CalamineSheet, view: View) -> Grid:
    rows = cells_of(sheet.to_python(skip_empty_area=False))
    for (at, column), code in view.formats.items():
        if at < len(rows) and column < len(rows[at]):
            rows[at][column] = shown(rows[at][column], code)
    # A merged cell holds for all that it covers, unless it is a title: merged across, and alone in its row.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]) and (left == right or filled(rows[top]) > 1):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    unseen = {
        at
        for at in view.rows
        if at < len(rows) and not any(_is_filtered_out(at, rows[at], each) for each in view.filters)
    }
    if unseen or view.columns:  # Blanked, so that messages still name the right row.
        rows = [
            [None if at in unseen or column in view.columns else cell for column, cell in enumerate(row)]
            for at, row in enumerate(rows)
        ]
    return Grid(sheet.name, rows, has_hidden_rows=bool(unseen))


def _is_filtered_out(at: int, row: list[Cell], active: Filter) -> bool:
    """Such a row is kept: a filter is only the last reader's view, and counts would be wrong without it."""
    return at in active.rows and any(
        values is None or column >= len(row) or str(row[column]).casefold() not in values
        for column, values in active.wanted.items()
    )
