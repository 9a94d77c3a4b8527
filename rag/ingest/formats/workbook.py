"""Excel workbooks as they are shown: with their number formats, and without what is hidden."""

import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from lxml import etree
from numpy.typing import NDArray
from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from rag.errors import DocentError
from rag.ingest.formats.drawingml import is_cover, theme_colours
from rag.ingest.formats.office import XML_PARSER, checked
from rag.ingest.formats.types import Converted
from rag.ingest.formats.workbook_colours import blank_in_xls, blank_in_xlsx
from rag.tables.formats import BUILT_IN, shown
from rag.tables.grid import Grid, cells_of
from rag.tables.layout import filled
from rag.tables.schema import Cell

Area = tuple[range, range]  # rows and columns

_LAST_COLUMN = 16_384
_PADDING = 30_000  # between a cell's edge and its text, in EMU
_COLOUR = re.compile(r"\[[A-Za-z]{3}")  # in a number format, such as [Red]
_FILTER_MODE, _DIMENSIONS = 0x9B, 0x200  # records of an .xls sheet, in their order
_WHOLE_SHEET = "A1:XFD1048576"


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
    blank: dict[tuple[int, int], bool] = field(default_factory=dict)  # cells that blend in: whether with their own fill
    recoloured: list[Area] = field(default_factory=list)  # by a condition
    backed: list[Area] = field(default_factory=list)  # by a table's style or a picture
    covered: list[Area] = field(default_factory=list)

    def concealed(self, height: int, width: int) -> Iterable[Sequence[int]]:
        """The row and column of each cell that is covered, or blends in."""

        def mask(areas: list[Area]) -> NDArray[np.bool_]:
            cells = np.zeros((height, width), bool)
            for rows, columns in areas:
                cells[rows.start : rows.stop, columns.start : columns.stop] = True
            return cells

        found, recoloured, backed = mask(self.covered), mask(self.recoloured), mask(self.backed)
        for cell, is_filled in self.blank.items():
            if cell[0] < height and cell[1] < width:
                found[cell] |= not recoloured[cell] and (is_filled or not backed[cell])
        return np.argwhere(found)


def _areas(references: str) -> Iterator[Area]:
    """Of such as "A1:C9 E2"."""
    for left, top, right, bottom in re.findall(r"([A-Z]+)(\d+)(?::([A-Z]+)(\d+))?", references.replace("$", "")):
        yield range(int(top) - 1, int(bottom or top)), range(_column_number(left), _column_number(right or left) + 1)


def _views(data: bytes, sheets: Iterable[str]) -> dict[str, View]:
    return _in_xlsx(data, sheets) if data.startswith(b"PK") else _in_xls(data, sheets)


def _in_xls(data: bytes, names: Iterable[str]) -> dict[str, View]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, on_demand=True, ignore_workbook_corruption=True, logfile=io.StringIO()
    )
    codes = [each.format_str if (each := book.format_map.get(style.format_key)) else "" for style in book.xf_list]
    blank = set(blank_in_xls(book))
    return {
        sheet.name: View(
            {at for at, row in sheet.rowinfo_map.items() if row.hidden},
            {at for at, column in sheet.colinfo_map.items() if column.hidden or not column.width},
            list(_xls_filters(book, sheet.number)),
            formats={
                (row, column): code
                for row in range(sheet.nrows)
                for column in range(sheet.row_len(row))
                if (code := codes[sheet.cell_xf_index(row, column)]) not in ("", "General")
            },
            blank={
                (row, column): True
                for row in (range(sheet.nrows) if blank else ())
                for column in range(sheet.row_len(row))
                if sheet.cell_xf_index(row, column) in blank and (row, column) not in sheet.rich_text_runlist_map
            },
        )
        for sheet in map(book.sheet_by_name, names)
    }


def _xls_filters(book: Any, sheet: int) -> Iterator[Filter]:
    """xlrd gives a filter's range, but passes over the record that says it is in use."""
    for name in book.name_obj_list:
        if name.builtin and name.name == "_FilterDatabase" and name.scope == sheet:
            at, kind = book._sh_abs_posn[sheet], None
            while kind not in (_FILTER_MODE, _DIMENSIONS) and at + 4 <= len(book.mem):
                kind, size = struct.unpack_from("<HH", book.mem, at)
                at += 4 + size
            if kind == _FILTER_MODE:
                _, top, end, left, _ = name.area2d(clipped=False)
                yield Filter(range(top + 1, end), {left: None})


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
        blank = _blank_styles(archive)
        coloured = _coloured_strings(archive) if blank else set()
        for name in names:
            with archive.open(sheets[name]) as sheet:
                found[name] = _in_sheet(sheet, codes, blank, coloured)
            for path in _related(archive, sheets[name], "/table").values():
                table = _xml(archive, path)
                found[name].filters += filter(None, map(_filter, table.iterfind("{*}autoFilter")))
                found[name].backed += _areas(table.get("ref", ""))
            if _related(archive, sheets[name], "/pivotTable"):
                found[name].backed += _areas(_WHOLE_SHEET)
            for path in _related(archive, sheets[name], "/drawing").values():
                found[name].covered += _covered(archive, path)
        return found


def _parts(archive: zipfile.ZipFile, kind: str) -> Iterator[Any]:
    paths = _related(archive, "xl/workbook.xml", kind).values()
    return (_xml(archive, path) for path in paths if path in archive.namelist())


def _blank_styles(archive: zipfile.ZipFile) -> dict[str, bool]:
    theme = next(map(theme_colours, _parts(archive, "/theme")), {})
    return dict(each for styles in _parts(archive, "/styles") for each in blank_in_xlsx(styles, theme))


def _coloured_strings(archive: zipfile.ZipFile) -> set[str]:
    """The numbers of the shared texts that have colours of their own."""
    texts = (each for part in _parts(archive, "/sharedStrings") for each in part.iterfind("{*}si"))
    return {str(at) for at, each in enumerate(texts) if each.find("{*}r/{*}rPr") is not None}


def _covered(archive: zipfile.ZipFile, path: str) -> Iterator[Area]:
    """The cells that lie wholly under a picture or a filled box."""
    if path not in archive.namelist():
        return
    pictures = {key: each for key, each in _related(archive, path, "/image").items() if each in archive.namelist()}
    for anchor in _xml(archive, path).iterfind("{*}twoCellAnchor"):
        for shape in anchor.iterchildren("{*}sp", "{*}pic"):
            is_hidden = shape.xpath("*/*[@hidden = '1' or @hidden = 'true']")
            if not is_hidden and is_cover(shape, lambda key: archive.read(pictures[key]) if key in pictures else b""):
                yield _spanned(anchor, "row"), _spanned(anchor, "col")


def _spanned(anchor: Any, axis: str) -> range:
    first, offset, end = (
        int(anchor.findtext(f"{{*}}{corner}/{{*}}{axis}{part}") or 0)
        for corner, part in (("from", ""), ("from", "Off"), ("to", ""))
    )
    return range(first + (offset > _PADDING), end)


def _format_codes(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the number of the style, for those that have one."""
    codes = {}
    for styles in _parts(archive, "/styles"):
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


def _in_sheet(sheet: IO[bytes], codes: dict[str, str], blank: dict[str, bool], coloured: set[str]) -> View:
    view, number = View(), 0
    tags = [f"{{*}}{tag}" for tag in ("row", "col", "autoFilter", "conditionalFormatting", "picture")]
    for _, element in etree.iterparse(sheet, tag=tags, resolve_entities=False):
        is_hidden = element.get("hidden") in ("1", "true") or not float(element.get("ht") or element.get("width") or 1)
        if element.tag.endswith("}row"):
            number = int(element.get("r") or number + 1)
            view.rows.update([number - 1] if is_hidden else [])
            column = -1
            for cell in element.iterfind("{*}c") if codes or blank else ():
                column = _column_number(cell.get("r")) if cell.get("r") else column + 1
                if len(cell) and (code := codes.get(cell.get("s", "0"))):
                    view.formats[number - 1, column] = code
                if len(cell) and (style := cell.get("s", "0")) in blank and not _COLOUR.search(codes.get(style, "")):
                    is_coloured = cell.get("t") == "s" and cell.findtext("{*}v") in coloured
                    view.blank |= {} if is_coloured else {(number - 1, column): blank[style]}
        elif element.tag.endswith("}conditionalFormatting"):
            view.recoloured += _areas(element.get("sqref") or element.findtext("{*}sqref") or "")
        elif element.tag.endswith("}picture"):
            view.backed += _areas(_WHOLE_SHEET)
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
    for at, column in view.concealed(len(rows), min(map(len, rows), default=0)):
        rows[at][column] = None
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
