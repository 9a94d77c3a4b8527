"""Writes a table as Markdown, which has no merged cells and one header row."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rag.errors import DocentError

_MOST_CELLS = 2_000_000
_MOST_COLUMNS = 200
_LONGEST_REPEATED = 300  # characters


class Cell(NamedTuple):
    text: str  # Markdown
    columns: int = 1
    rows: int = 1


def table(rows: Sequence[Sequence[Cell]], header_rows: int = 1) -> str:
    """A merged cell is repeated wherever it reaches, so that each row can be read alone."""
    grid = _spread(rows)
    if not (width := max((max(row) + 1 for row in grid if row), default=0)):
        return ""
    _check_size(width * len(grid))
    lines = [[row.get(at, "") for at in range(width)] for row in grid]
    depth = max(1, header_rows, *(cell.rows for cell in rows[0] if any(each.columns > 1 for each in rows[0])))
    depth = depth if depth < len(lines) else 1
    for at in range(depth, len(rows)):
        if len(rows[at]) == 1 and rows[at][0].columns >= width:  # a heading within the table
            lines[at][1:] = [""] * (width - 1)
    header = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*lines[:depth], strict=True)]
    return "\n".join(map(_line, [header, ["---"] * width, *filter(any, lines[depth:])]))


def plain_table(rows: Iterable[Iterable[str]]) -> str:
    return table([[Cell(text) for text in row] for row in rows])


def _spread(rows: Sequence[Sequence[Cell]]) -> list[dict[int, str]]:
    grid: list[dict[int, str]] = [{} for _ in rows]
    filled = 0
    for top, row in enumerate(rows):
        left = 0
        for cell in row:
            while left in grid[top]:
                left += 1
            text, width = " ".join(cell.text.split()), min(cell.columns, _MOST_COLUMNS)
            for below in grid[top : top + cell.rows]:
                below.update(dict.fromkeys(range(left, left + width), text if len(text) <= _LONGEST_REPEATED else "〃"))
                filled += width
            grid[top][left] = text
            _check_size(filled)
    return grid


def _check_size(cells: int) -> None:
    if cells > _MOST_CELLS:
        raise DocentError(f"a table in it has more than {_MOST_CELLS // 10**6} million cells")


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace(r"\|", "|").replace("|", r"\|") for cell in cells) + " |"
