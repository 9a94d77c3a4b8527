"""Finds the lines, columns and tables of a page from where its words are.

Text keeps the order that it was written in, which is nearly always the order of reading. Only what stands side by side
is rearranged: into a table, or into one column after another.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from rag.text import words

Table = list[list[str]]
_Range = tuple[float, float]

_GUTTER = 0.9  # of a line's height: a wider gap parts two cells
_TALLEST_CELL = 10  # lines
_MOST_COLUMNS = 40
_NO_HEADER = re.compile(r"[-•·▪–*\[(].*|\d.*|\w[.)]|.*:", re.S)  # an option, a list item's marker or a field's label


@dataclass(slots=True)
class TextBox:
    """Some text on one line. The y axis points down."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def is_level_with(self, other: "TextBox") -> bool:
        return min(self.bottom, other.bottom) - max(self.top, other.top) > min(self.height, other.height) * 0.4

    def gap_to(self, other: "TextBox") -> float:
        """Sideways. Negative if one is over the other."""
        return max(self.left, other.left) - min(self.right, other.right)

    def add(self, other: "TextBox", glue: str = "") -> None:
        self.text += glue + other.text
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)


@dataclass
class _Row:
    spans: list[TextBox]
    cells: list[_Range] = field(default_factory=list)


def blocks(spans: Iterable[TextBox]) -> Iterator[str | Table]:
    """Each line of text and each table, in the order of reading."""
    rows, start = _rows(_phrases(spans)), 0
    while start < len(rows):
        end, columns = _aligned(rows, start)
        if len(columns) > 1 and _is_prose(by_column := _sorted_into(columns, rows[start:end])):
            yield from (span.text for column in by_column for span in column)
        else:
            while end > start + 1 and len(rows[end - 1].cells) == 1 and rows[end - 1].cells[0][0] < columns[0][1]:
                end -= 1  # a short line under the table
            yield from _table_or_lines(rows[start:end], columns)
        start = end


def lines(spans: Iterable[TextBox]) -> list[str]:
    """Each run of words on a line of its own, for a screen, whose panes and buttons make no table."""
    return [phrase.text for phrase in _phrases(spans)]


def _phrases(spans: Iterable[TextBox]) -> list[TextBox]:
    found: list[TextBox] = []
    for span in spans:
        last = found[-1] if found else None
        if last and last.is_level_with(span) and last.gap_to(span) < _GUTTER * max(last.height, span.height):
            last.add(span, " ")
        else:
            found.append(span)
    return found


def _rows(spans: Sequence[TextBox]) -> list[_Row]:
    """A cell of several lines is written whole before the next cell, so the text goes back up and to the right."""
    rows: list[_Row] = []
    for last, span in zip([None, *spans], spans, strict=False):
        if last and span.left > last.right and span.top < last.bottom - span.height * 0.4:
            level = [row for row in rows[-_TALLEST_CELL - 1 : -1] if _is_beside(row, span)]
            if len(level) < _TALLEST_CELL and last.top - span.top < _TALLEST_CELL * span.height * 1.5:
                while level and rows[-2] is level.pop():
                    rows[-2].spans += rows.pop().spans
                rows[-1].spans.append(span)
                continue
        elif last and _continues_cell(rows[-1], last, span):
            rows[-1].spans.append(span)
            continue
        rows.append(_Row([span]))
    for row in rows:
        row.cells = _merged((span.left, span.right) for span in row.spans)
    return rows


def _is_beside(row: _Row, span: TextBox) -> bool:
    first = row.spans[0]
    return len(row.spans) == 1 and first.right < span.left and first.bottom > span.top + span.height * 0.4


def _continues_cell(row: _Row, last: TextBox, span: TextBox) -> bool:
    is_under = last.gap_to(span) < 0 and -0.5 < (span.top - last.bottom) / (span.height or 1) < 0.45
    return is_under and span.left > row.spans[0].right


def _merged(ranges: Iterable[_Range]) -> list[_Range]:
    merged: list[_Range] = []
    for left, right in sorted(ranges):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], right)
        else:
            merged.append((left, right))
    return merged


def _aligned(rows: Sequence[_Row], start: int) -> tuple[int, list[_Range]]:
    """The end of the rows from `start` whose cells stand in the same columns, and those columns."""
    columns, end = rows[start].cells, start + 1
    while 1 < len(columns) <= _MOST_COLUMNS and end < len(rows):
        row, first = rows[end], rows[end].spans[0]
        gap = min(span.top for span in row.spans) - max(span.bottom for span in rows[end - 1].spans)
        wider = _merged([*columns, *row.cells])
        is_apart = all(len({_column(wider, left) for left, _ in each}) == len(each) for each in (columns, row.cells))
        if not is_apart or not -first.height < gap < 2.2 * first.height:
            break
        columns, end = wider, end + 1
    return end, columns


def _column(columns: Sequence[_Range], left: float) -> int:
    return next((at for at, (_, right) in enumerate(columns) if left <= right), len(columns) - 1)


def _sorted_into(columns: Sequence[_Range], rows: Iterable[_Row]) -> list[list[TextBox]]:
    found: list[list[TextBox]] = [[] for _ in columns]
    for row in rows:
        for span in row.spans:
            found[_column(columns, span.left)].append(span)
    return found


def _is_prose(columns: list[list[TextBox]]) -> bool:
    """Whether each column is filled with sentences that run on from line to line."""

    def runs_on(lines: list[TextBox]) -> bool:
        widths = [line.right - line.left for line in lines]
        is_full = median(widths) > 0.75 * max(widths) and median(len(words(line.text)) for line in lines) >= 4
        running = sum(not line.text[0].isupper() for line in lines[1:])
        return (
            is_full and running >= max(1, len(lines) / 3) and any(re.search("[.,!?。，]", each.text) for each in lines)
        )

    return all(lines and runs_on(lines) for lines in columns)


def _table_or_lines(rows: Sequence[_Row], columns: Sequence[_Range]) -> Iterator[str | Table]:
    if sum(len(row.cells) > 1 for row in rows) > 1:
        grid = [["\n".join(span.text for span in cell) for cell in _sorted_into(columns, [row])] for row in rows]
        grid = _under_headers(grid)
        if (has_header := _has_header(grid)) or len(grid[0]) > 2:  # Mere pairs, as in a list, read well as lines.
            yield grid if has_header else [[""] * len(grid[0]), *grid]
            return
    for row in rows:
        line = row.spans[0].text
        for last, span in pairwise(row.spans):
            if last.is_level_with(span):
                line += f" {span.text}"
            else:
                yield line
                line = span.text
        yield line


def _has_header(grid: Table) -> bool:
    """Quoted rows are labelled by the header, so a first row of data must not pass for one."""
    first, *rows = grid
    is_repeated = any(name and name == row[at] for row in rows for at, name in enumerate(first))
    is_worded = sum(map(bool, first)) > 1 and not any(name[:1].islower() for name in first)
    return is_worded and not is_repeated and not _NO_HEADER.fullmatch(first[0])


def _under_headers(grid: Table) -> Table:
    """Numbers that are set to the right can miss a header that is set to the left, and seem a column of their own."""
    columns: list[list[str]] = []
    for column in map(list, zip(*grid, strict=True)):
        if columns and not column[0] and columns[-1][0] and not any(columns[-1][1:]):
            columns[-1][1:] = column[1:]
        elif any(column):
            columns.append(column)
    return [list(row) for row in zip(*columns, strict=True)]
