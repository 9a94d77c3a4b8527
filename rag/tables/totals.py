"""Finds the rows that sum up others. Such a row would be counted, and be the highest of all."""

import re
from collections.abc import Sequence
from math import isclose

from rag.tables.schema import Cell, value_of

_TOTAL = r"((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|soma|suma|итого|всего|合计|总计|合計)"
_AVERAGE = re.compile(r"\b(average|avg|mean|promedio|média|среднее|平均)\b", re.IGNORECASE)


def total_rows(rows: Sequence[Sequence[Cell]], has_hidden_rows: bool) -> set[int]:
    """The label alone proves nothing, as "Total" may be a name. Hidden rows keep a sum from being checked."""
    totals: set[int] = set()
    width = len(rows[0])
    whole, part = _Sums(width), _Sums(width)  # of all rows above, and of those since the last total
    mentions = re.compile(rf"\b{_TOTAL}\b", re.IGNORECASE)
    for at, row in enumerate(rows):
        texts = [str(cell) for cell in row if cell is not None and not isinstance(value_of(cell), int | float)]
        label, is_last = texts[0] if texts else "", at == len(rows) - 1
        if re.fullmatch(rf"{_TOTAL}:?", label, re.IGNORECASE):
            is_total = (
                has_hidden_rows or any(whole.matches(row) + part.matches(row)) or (is_last and whole.topped_by(row))
            )
        elif mentions.search(label):
            is_total = any(whole.matches(row) + part.matches(row))
        elif _AVERAGE.search(label):
            is_total = any(whole.matches(row, mean=True))
        elif row[0] is None and not label:
            is_total = any(each.rows > 1 and any(each.matches(row)) for each in (whole, part))
        else:
            is_total = is_last and whole.rows > 2 and len(found := whole.matches(row)) > 1 and all(found)
        if is_total:
            totals.add(at)
            part = _Sums(width)
        else:
            whole.add(row)
            part.add(row)
    return totals


class _Sums:
    def __init__(self, width: int) -> None:
        self.rows = 0
        self._sums, self._highest = [0.0] * width, [0.0] * width

    def add(self, row: Sequence[Cell]) -> None:
        self.rows += 1
        for at, number in _numbers(row):
            self._sums[at] += number
            self._highest[at] = max(self._highest[at], number)

    def matches(self, row: Sequence[Cell], *, mean: bool = False) -> list[bool]:
        """For each of its numbers, whether it is the sum of those above."""
        share, tolerance = (self.rows or 1, 0.01) if mean else (1, 1e-3)
        return [isclose(number, self._sums[at] / share, rel_tol=tolerance) for at, number in _numbers(row)]

    def topped_by(self, row: Sequence[Cell]) -> bool:
        """Whether it could be a sum that nobody kept up to date."""
        return self.rows > 1 and any(
            number > self._highest[at] and isclose(number, self._sums[at], rel_tol=0.25) for at, number in _numbers(row)
        )


def _numbers(row: Sequence[Cell]) -> list[tuple[int, float]]:
    return [(at, number) for at, cell in enumerate(row) if isinstance(number := value_of(cell), int | float) and number]
