"""Gives the columns of a sheet their types."""

import re
from collections import Counter
from collections.abc import Sequence

from rag.errors import DocentError
from rag.tables.numerals import Numeral, numeral
from rag.tables.schema import Cell, Column

_NO_NUMBER = re.compile(r"[-–—?]+|n/?a|n\.a\.|null|none|nan|tbd|#[a-z/0]+[!?]?", re.IGNORECASE)
_VERSION = re.compile(r"\b(?:versi[oó]n|versão|версия|版本)\b", re.IGNORECASE)  # 1.10 is not 1.1


def typed(
    names: Sequence[str], cells: Sequence[Sequence[Cell]], decimal_mark: str | None, usual_mark: str | None
) -> list[tuple[Column, list[Cell]]]:
    """`cells` is by column. A number such as 1,234 is read as others in its column or sheet prove that it must be.

    Where none does, `decimal_mark` (the operator's) decides, and then `usual_mark` (the format's).
    """
    numbers = [None if _VERSION.search(name) else _numerals(each) for name, each in zip(names, cells, strict=True)]
    proven = {marks for found in numbers if found and len(marks := _marks(found)) == 1}
    mark = proven.pop() if len(proven) == 1 else decimal_mark
    columns = []
    for number, (name, values, found) in enumerate(zip(names, cells, numbers, strict=True)):
        if found is None:
            columns.append((Column(name, "text", f"c{number}"), _one_spelling(values)))
            continue
        read = _read(name, found, mark, usual_mark)
        unit = max((each.unit for each in found.values()), default="")
        column = Column(name, "number", f"c{number}", unit=unit)
        columns.append((column, [read.get(cell) if isinstance(cell, str) else cell for cell in values]))
    return columns


def stray_text(cells: Sequence[Cell]) -> str | None:
    """What keeps a column that is mostly numbers from being compared as numbers."""
    sample = [str(cell) for cell in cells[:1000] if cell is not None]
    if sum(bool(numeral(text)) for text in sample) <= len(sample) / 2:
        return None
    texts = (str(cell) for cell in cells if cell is not None)
    return next((text for text in texts if not (numeral(text) or text.isdigit() or _NO_NUMBER.fullmatch(text))), None)


def _numerals(cells: Sequence[Cell]) -> dict[str, Numeral] | None:
    """Of the cells that were written as text. None unless the column holds numbers, in one unit."""
    found, has_number = {}, False
    for cell in dict.fromkeys(cells):
        if not isinstance(cell, str):
            has_number |= cell is not None
        elif written := numeral(cell):
            found[cell] = written
        elif not _NO_NUMBER.fullmatch(cell):
            return None
    units = {each.unit for each in found.values()} - {""}
    return found if (found or has_number) and len(units) < 2 else None


def _marks(found: dict[str, Numeral]) -> str:
    """The decimal marks under which every number can be read."""
    return "".join(mark for mark in ".," if all(mark in each.readings for each in found.values()))


def _read(name: str, found: dict[str, Numeral], mark: str | None, usual: str | None) -> dict[str, Cell]:
    marks = _marks(found)
    doubtful = [text for text, each in found.items() if len(set(each.readings.values())) > 1]
    if not doubtful:
        return {text: next(iter(each.readings.values())) for text, each in found.items()}
    if not marks:
        raise DocentError(f'column "{name}" mixes decimal points and commas, so "{doubtful[0]}" is unclear. Use one')
    if len(marks) == 1:
        mark = marks
    elif not mark and usual and all(usual in text for text in doubtful):
        mark = usual
    if not mark:
        low, high = sorted(found[doubtful[0]].readings.values())
        raise DocentError(
            f'"{doubtful[0]}" in column "{name}" may be {low} or {high}. Set decimal_mark = "." or "," under [tables]'
        )
    return {text: each.readings[mark] for text, each in found.items()}


def _one_spelling(cells: Sequence[Cell]) -> list[Cell]:
    """The commonest spelling stands for all that differ only in case."""
    texts = [None if cell is None else str(cell) for cell in cells]
    spellings: dict[str, str] = {}
    for text, _ in Counter(filter(None, texts)).most_common():
        spellings.setdefault(text.casefold(), text)
    return [text and spellings[text.casefold()] for text in texts]
