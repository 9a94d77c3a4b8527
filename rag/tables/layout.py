"""Finds the header and the rows among what else people put in a sheet: titles, notes, sections and units."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise, zip_longest

from rag.errors import DocentError
from rag.languages.language import in_every_language
from rag.tables.dates import date_readings
from rag.tables.numerals import numeral
from rag.tables.schema import Cell
from rag.tables.units import is_measure, is_money, measured
from rag.text.strings import fold

Row = Sequence[Cell]

_TOP = 30  # rows in which the header is looked for
_YEAR = re.compile(r"(19|20)\d\d")
_TEXT_COLUMN = re.compile(
    r"(?i)(?:\w+ )?(?:(?:sur|user|nick)?name|title|role|team|type|kind|category|status|description|notes?|e-?mail|phone"
    r"|address|city|country|region|location|language|colou?r|link|url|website|code|id)"
)
_NOTHING = ("-", "–", "—", "n/a", "tbd")


class NoTableError(DocentError):
    """The sheet holds something other than one table."""


def filled(row: Row) -> int:
    return len(row) - row.count(None)


def header_and_body(rows: Sequence[Row]) -> tuple[Row, list[Row]]:
    at = _header_at(rows)
    header, above, below = rows[at], rows[at - 1] if at else (), rows[at + 1 : at + 3]
    under = rows[at + 1 : at + _TOP]
    if below and (_spans(header, below[0], below[-1]) or _names_amounts(header, under) or _names_texts(header, under)):
        header, at = _joined(header, below[0]), at + 1
    elif below and _spans(above, header, below[0]):
        header = _joined(above, header)
    body = _body(rows, at)
    if len(body) > 1 and _gives_units(body[0], body[1]):
        header = [_with_unit(title, unit) for title, unit in zip_longest(header, body.pop(0))]
    if filled(header) == 1 and _is_prose([str(cell) for row in body for cell in row if cell is not None]):
        raise NoTableError("there are notes, not a table")
    return _with_sections(header, body)


def fill_groups(columns: Sequence[list[Cell]]) -> int:
    """Fills the leading columns that name each group only on its first row. Returns how many there are."""
    for count, (cells, following) in enumerate(pairwise(columns)):
        names = [cell for cell in cells if cell is not None]
        is_sparse = cells[0] is not None and len(names) <= len(cells) * 0.75
        are_names = all(isinstance(name, str) and not re.search(r"\d{3}", name) for name in names)
        # In a column that is merely incomplete, values repeat.
        is_grouped = count > 0 or len(set(names)) == len(names)
        if not (is_sparse and are_names and is_grouped and any(None not in each for each in columns[count + 1 :][:2])):
            return count
        if len(names) == 1 and None in following:
            return count
        for at in range(1, len(cells)):
            cells[at] = cells[at] or cells[at - 1]
    return max(0, len(columns) - 1)


def _numbers(row: Row) -> list[str]:
    """Years are left out, as they often head columns."""
    return [text for cell in row if numeral(text := str(cell)) and not _YEAR.fullmatch(text)]


def _is_amount(cell: Cell) -> bool:
    return cell is not None and bool(measured(str(cell)) or date_readings(str(cell)))


def _header_at(rows: Sequence[Row]) -> int:
    """The first row that is about as wide as the table, and is not a note or a group heading above a fuller one."""
    top = [at for at, row in enumerate(rows) if filled(row)][:_TOP]
    width = max(filled(rows[at]) for at in top)
    left = min(
        next(n for n, cell in enumerate(rows[at]) if cell is not None) for at in top if filled(rows[at]) == width
    )
    wide = [at for at in top if filled(rows[at]) > width / 2]
    for at, below in zip_longest(wide, wide[1:]):
        if below is not None and filled(rows[at]) < filled(rows[below]) and not _numbers(rows[below]):
            has_blank_corner = rows[at][left] is None and filled(rows[at]) == width - 1
            further = [each for each in wide if each > below]
            if further and not has_blank_corner and (below > at + 1 or all(_numbers(rows[each]) for each in further)):
                continue
        break
    if numbers := _numbers(rows[at]):
        raise NoTableError(f"row {at + 1} should name the columns, but holds the number {numbers[0]}. Add a header row")
    return int(at)


def _spans(top: Row, low: Row, below: Row) -> bool:
    """Whether `top` and `low` are one header, in which a title above stands for several columns."""
    pairs = list(zip_longest(top, low))
    spanning = any(
        left is not None and right in (None, left) and under not in (None, next_under) and next_under is not None
        for (left, under), (right, next_under) in pairwise(pairs)
    )
    if not spanning or _numbers(low) or _gives_units(low, below, by_form=True):
        return False
    first, under = next(pair for pair in pairs if pair != (None, None))
    titles = [cell for cell in low if cell is not None]
    shares_corner = first is None or under in (None, first)
    heads_numbers = any(isinstance(a, str) and _is_amount(b) for a, b in zip(low, below, strict=False))
    is_merged = any(left is not None and left == right for left, right in pairwise(top))
    repeats = is_merged or len(set(titles)) < len(titles)
    return len(set(top) - {None}) > (first is not None) and (shares_corner + heads_numbers + repeats > 1)


def _names_amounts(top: Row, rows: Sequence[Row]) -> bool:
    """Whether the first of `rows` is the header proper, under a group's name for each single column.

    It has only words, also where all the rows under it have amounts. So may a row of data ("Starter, Free"), so there
    must be many such columns, or one that it names better than `top` does.
    """
    low, *body = rows
    if filled(low) < max(2, filled(top)) or any(map(_is_amount, low)) or _gives_units(low, low, by_form=True):
        return False
    over = [
        (title, cell)
        for title, cell, *cells in zip_longest(top, low, *body)
        if any(map(_is_amount, cells)) and all(each is None or _is_amount(each) for each in cells)
    ]
    is_better = any(_is_quantity(cell) and not _is_quantity(title) for title, cell in over)
    is_distinct = len({cell for _, cell in over}) == len(over)
    return is_distinct and (is_better or (len(over) > 2 and not any(_is_quantity(title) for title, _ in over)))


def _names_texts(top: Row, rows: Sequence[Row]) -> bool:
    """The same over columns of text: the first of `rows` has the usual names of such columns, and no later row does."""
    low, *body = rows
    named, *later = (sum(bool(_TEXT_COLUMN.fullmatch(str(cell))) for cell in row) for row in rows)
    is_full = filled(low) >= filled(top) and not any(map(_is_amount, low))
    return is_full and bool(body) and named >= max(2, filled(low) / 2) and not any(later)


def _is_quantity(cell: Cell) -> bool:
    """Whether it is a name such as "Age" or "Unit price (€)", and not a cell such as "No charge"."""
    words = fold(str(cell)).partition("(")[0].split()
    is_plain = 0 < len(words) < 3 and words[0] not in in_every_language("negation") | in_every_language("stop")
    return is_plain and words[-1] in _quantities()


@cache
def _quantities() -> set[str]:
    lists = ("table_scales", "table_price", "table_quantity", "table_totalled", "table_scores", "table_year")
    return {
        word for name in lists for entry in in_every_language(name) for word in fold(entry).partition("/")[0].split()
    }


def _joined(top: Row, low: Row) -> Row:
    header: list[Cell] = []
    group = None
    for above, under in zip_longest(top, low):
        group = above if above is not None or under is None else group
        header.append(" ".join(dict.fromkeys(str(each) for each in (group, under) if each is not None)) or None)
        group = group if under is not None else None
    return header


def _body(rows: Sequence[Row], at: int) -> list[Row]:
    header, width = rows[at], filled(rows[at])
    blocks: list[list[tuple[int, Row]]] = [[]]  # runs of rows between empty ones
    for number, row in enumerate(rows[at + 1 :], at + 2):
        if filled(row[len(header) :]):
            raise DocentError(f"row {number} has more cells than the header. Quote text that holds the separator")
        if not filled(row):
            blocks.append([])
        elif row != header:  # Exports repeat it on every page.
            blocks[-1].append((number, row))
    follows_gap = any(blocks[1:])
    blocks = [block for block in blocks if block]
    if follows_gap and width > 1 and all(_is_note(row) for _, row in blocks[-1]):
        blocks.pop()
    for above, block in pairwise(blocks):
        wide = [(number, row) for number, row in block[:3] if filled(row) > 1]
        if len(wide) > 1 and _heads(wide[0][1], wide[1][1]) and _heads(wide[0][1], above[-1][1]):
            raise NoTableError(f"a second table seems to start at row {wide[0][0]}. Give it a sheet of its own")
    body = [row for block in blocks for _, row in block]
    while width > 1 and body and _is_note(body[-1]) and re.match(r"[*†#]|\w+: ", str(body[-1][0])):
        body.pop()
    return body


def _gives_units(row: Row, below: Row, *, by_form: bool = False) -> bool:
    """Whether `row` is a second line of the header: units, words in brackets, or words only above numbers."""
    pairs = zip(row, below, strict=False)
    cells = [(str(cell), value) for cell, value in pairs if cell is not None and str(cell).casefold() not in _NOTHING]
    if len(cells) > 1 and re.fullmatch(r"units?:?", cells[0][0], re.IGNORECASE):
        del cells[0]
    are_units = all(cell[0] + cell[-1] in ("()", "[]") or cell == "%" or is_money(cell) for cell, _ in cells)
    if by_form:
        return are_units or any(is_measure(cell) and len(cell) > 1 for cell, _ in cells)
    is_worded = not any(_is_amount(cell) for cell, _ in cells)
    return is_worded and (are_units or all(_is_amount(value) for _, value in cells))


def _with_unit(title: Cell, cell: Cell) -> Cell:
    unit = str(cell).strip("()[]")
    is_unit = cell and (unit == "%" or is_measure(unit) or is_money(unit))
    return f"{title} ({unit})" if title and is_unit and f"({unit})" not in str(title) else title


def _is_note(row: Row) -> bool:
    return filled(row) == 1 and row[0] is not None and (":" in str(row[0]) or len(str(row[0]).split()) > 3)


def _is_prose(texts: Sequence[str]) -> bool:
    return sum(
        len(text.split()) > 5 or (" " in text and text[-1] in ".!:") or ": " in text for text in texts
    ) * 2 >= max(1, len(texts))


def _heads(row: Row, other: Row) -> bool:
    """Whether `row` has no numbers, but words where `other` has them."""
    over = [cell for cell, value in zip(row, other, strict=False) if _numbers([value])]
    worded = [cell is not None and str(cell).casefold() not in _NOTHING for cell in over]
    return bool(over) and not _numbers(row) and all(worded)


def _with_sections(header: Row, body: list[Row]) -> tuple[Row, list[Row]]:
    """Turns rows that only head the rows under them into a column."""
    lone = {at: next(cell for cell in row if cell is not None) for at, row in enumerate(body) if filled(row) == 1}
    titles = {
        at: cell for at, cell in lone.items() if isinstance(cell, str) and at + 1 not in lone and at + 1 < len(body)
    }
    names = (str(cell) for at, row in enumerate(body[:_TOP]) if at not in lone for cell in row[:1])
    stand_out = not all(name.isupper() for name in names)
    marked = {at: title for at, title in titles.items() if (title.isupper() and stand_out) or title.endswith(":")}
    # Unmarked ones could be rows of which nothing else is known, unless they divide the whole of a wide table.
    divide = 0 in titles and 1 < len(titles) == len(lone) and filled(header) > 2
    if filled(header) < 2 or not (titles := titles if divide else marked if 0 in marked or len(marked) > 1 else {}):
        return header, body
    rows: list[Row] = []
    section = None
    for at, row in enumerate(body):
        if at in titles:
            section = titles[at].rstrip(":")
        else:
            rows.append([*row[: len(header)], *[None] * (len(header) - len(row)), section])
    return [*header, "Section"], rows
