"""Gives the columns of a sheet their types."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar
from unicodedata import normalize

from rag.errors import DocentError
from rag.languages.language import in_every_language
from rag.tables.dates import date_readings, time_of
from rag.tables.numerals import Numeral
from rag.tables.schema import Cell, Column, Kind, Value, Written, value_of
from rag.tables.units import DURATION, converted, is_measure, is_money, measured, seconds_of
from rag.text import shorten

T = TypeVar("T")

_PLACEHOLDER = re.compile(r"[-–—?]+|n/?a|n\.a\.|null|none|nan|tb[acd]|#[a-z/0]+[!?]?", re.IGNORECASE)
_VERSION = re.compile(r"\b(?:versi[oó]n|versão|версия|版本)\b", re.IGNORECASE)  # 1.10 is not 1.1
_IN_HEADER = re.compile(r".*?[ _(\[]+(?:in )?([^\s()\[\]_]+)[)\]]?")
_SAMPLE = 200  # distinct cells that decide whether to read them all


@dataclass(frozen=True)
class Conventions:
    """How to read 1,234 and 01/02/2024 where nothing in their sheet shows it."""

    decimal_mark: str | None = None
    date_order: str | None = None


@dataclass
class Typed:
    column: Column
    cells: list[Cell]
    note: str = ""  # what the operator may not expect


@dataclass
class _Found:
    """The cells of a column that were written as text, in each way that they can be read."""

    kind: Kind
    readings: dict[str, Mapping[str, Value]] = field(default_factory=dict)  # by decimal mark or date order
    unit: str = ""

    @property
    def ways(self) -> set[str]:
        """Those in which every cell can be read."""
        return {".", ",", "dmy", "mdy"}.intersection(*self.readings.values())

    @property
    def doubtful(self) -> list[str]:
        return [text for text, each in self.readings.items() if len(set(each.values())) > 1]


def typed(
    names: Sequence[str], cells: Sequence[Sequence[Cell]], conventions: Conventions, usual_mark: str | None
) -> list[Typed]:
    """`cells` is by column. 1,234 and 01/02/2024 are read as others in their column or sheet prove that they must be.

    Where none does, the operator's `conventions` decide, and then `usual_mark` (the format's).
    """
    found = [_found(name, each) for name, each in zip(names, cells, strict=True)]
    settled = {}
    for kind, given in (("number", conventions.decimal_mark), ("date", conventions.date_order)):
        proven = {way for each in found if each.kind == kind and len(each.ways) == 1 for way in each.ways}
        settled[kind] = proven.pop() if len(proven) == 1 else given
    return [
        _column(Column(name, each.kind, f"c{number}"), values, each, settled.get(each.kind), usual_mark)
        for number, (name, values, each) in enumerate(zip(names, cells, found, strict=True))
    ]


def _found(name: str, cells: Sequence[Cell]) -> _Found:
    """A column has the type of most of its cells."""
    counts = Counter(cell for cell in cells if cell is not None)
    texts = [cell for cell in counts if isinstance(cell, str) and not _PLACEHOLDER.fullmatch(cell)]
    numbers = [cell for cell in counts if not isinstance(cell, str)]

    def most(read: Callable[[str], T | None], besides: int = 0) -> dict[str, T] | None:
        if not besides and not any(map(read, texts[:_SAMPLE])):
            return None
        readings = {text: each for text in texts if (each := read(text))}
        share = besides + sum(counts[text] for text in readings)
        return readings if share > sum(counts[text] for text in texts if text not in readings) else None

    if _VERSION.search(name):
        return _Found("text")
    if dates := most(date_readings):
        return _Found("date", dict(dates))
    if (durations := most(seconds_of)) and _are_durations(durations):
        return _Found("number", {text: {".": each, ",": each} for text, each in durations.items()}, DURATION)
    if times := most(time_of):
        return _Found("time", {text: {"": each} for text, each in times.items()})
    # 88K is a code, as 4K is, unless it stands beside 12.4K or 1.2M.
    has_multiples = any(re.fullmatch(r"\d+\.\d+K|[\d.]+M|\d{3}K", text) for text in texts[:_SAMPLE])
    numerals = most(
        lambda text: _amount(re.sub(r"(?<=\d)K$", "k", text) if has_multiples else text),
        sum(counts[cell] for cell in numbers),
    )
    if numerals is None or _are_codes([*texts, *map(str, numbers)], numerals):
        return _Found("text")
    formatted = [measured(cell.text) for cell in numbers[:_SAMPLE] if isinstance(cell, Written)]
    units = Counter(each.unit for each in (*numerals.values(), *formatted) if each and each.unit)
    known = [
        each for each, _ in units.most_common() if is_measure(each) or is_money(each) or each[-1] == "%" or "/" in each
    ]
    if not known and units.total() * 2 < len(numerals) + len(numbers):  # remarks, as in "12 approx"
        return _Found("number", {text: each.readings for text, each in numerals.items()}, _unit_in(name))
    unit = next(iter(known or units), _unit_in(name))
    are_formats_alike = all(converted(1, each.unit, unit) == 1 for each in formatted if each and each.unit)
    if any(converted(1, each, unit) is None for each in units) or not are_formats_alike:
        return _Found("text", unit=" and ".join(list(units)[:2]))
    return _Found(
        "number",
        {
            text: {mark: converted(value, each.unit or unit, unit) for mark, value in each.readings.items()}
            for text, each in numerals.items()
        },
        unit,
    )


def _are_durations(texts: Collection[str]) -> bool:
    """Whether some cannot be times of day, as 25:02, 1:23.4, or 1:12:45 beside 14:30 cannot."""
    with_hours = [text for text in texts if text.count(":") == 2]
    is_mixed = len(with_hours) < len(texts) and any(text[1] == ":" for text in with_hours)
    return is_mixed or any(not time_of(text) for text in texts)


def _amount(text: str) -> Numeral | None:
    return Numeral({".": 0, ",": 0}) if text.casefold() in in_every_language("table_free") else measured(text)


def _are_codes(texts: Sequence[str], numerals: Mapping[str, Numeral]) -> bool:
    """007 among 130 and 245, 12A among 11 and 13, or 1.10 beside 1.1."""
    written = set(texts)
    if any(re.fullmatch(r"[A-Za-z]?\d[\d.-]*[A-Za-z]?", text) and not measured(text) for text in written - {*numerals}):
        return True
    if not all(re.fullmatch(r"\d+\.\d\d?", text) for text in written):
        return False
    # Releases count on from .9 to .10, where prices would have .90.
    tens = [text for text in written if text.endswith(".10")]
    return any(text[:-1] in written or f"{text[:-2]}9" in written for text in tens)


def _unit_in(name: str) -> str:
    """Finds "kg" in "Weight (kg)" and in "weight_kg"."""
    unit = found[1] if (found := _IN_HEADER.fullmatch(name := normalize("NFKC", name))) else ""
    if unit == "%" or is_money(unit.upper()):
        return unit.upper()
    # "Start year" and "Size L" count nothing, unlike "Notice days".
    is_name = name[-1] not in ")]" and unit.casefold() in ("day", "week", "month", "year", "s", "l", "w")
    return unit if is_measure(unit) and not is_name else ""


def _column(column: Column, cells: Sequence[Cell], found: _Found, way: str | None, usual_mark: str | None) -> Typed:
    if found.kind == "text":
        return _as_text(column, cells, found.unit and f"read as text, not numbers, because it mixes {found.unit}")
    doubtful, ways = found.doubtful, found.ways
    if len(ways) == 1:
        [way] = ways
    elif doubtful and not way and found.unit in ("$", "£", "¥", "₹") and all("," in each for each in doubtful):
        way = "."  # Nobody writes dollars with three decimals after a comma.
    elif (
        doubtful and not way and usual_mark and found.kind == "number" and all(usual_mark in each for each in doubtful)
    ):
        way = usual_mark
    if doubtful and not (way and ways):
        text, readings = doubtful[0], sorted(map(str, found.readings[doubtful[0]].values()))
        unclear = f'"{text}" in column "{column.name}" may be {readings[0]} or {readings[1]}'
        if found.kind == "date":
            remedy = 'Set date_order = "dmy" or "mdy" under [tables]' if ways else "The column mixes orders. Use one"
            return _as_text(column, cells, f"read as text, not dates: {unclear}. {remedy}")
        if not ways:
            raise DocentError(
                f'column "{column.name}" mixes decimal points and commas, so "{text}" is unclear. Use one'
            )
        raise DocentError(f'{unclear}. Set decimal_mark = "." or "," under [tables]')
    read: dict[Cell, Cell] = {cell: cell for cell in dict.fromkeys(cells)}
    for cell in read:
        if cell is not None and (isinstance(cell, str) or found.kind != "number"):
            each = found.readings.get(str(cell), {})
            value = each.get(way or "", next(iter(each.values()), None))
            read[cell] = value if str(value) == cell or _PLACEHOLDER.fullmatch(str(cell)) else Written(value, str(cell))
    written = [cell for cell in read.values() if isinstance(cell, Written)]
    stray = next((shorten(cell.text, 40) for cell in written if value_of(cell) is None), "")
    return Typed(
        replace(column, unit=found.unit, has_text=bool(written)),
        [read[cell] for cell in cells],
        stray and f'cells such as "{stray}" hold no {found.kind}, so sums and comparisons leave them out',
    )


def _as_text(column: Column, cells: Sequence[Cell], note: str) -> Typed:
    """The commonest spelling stands for all that differ only in case, in width or by a full stop."""
    texts = [None if cell is None else str(cell) for cell in cells]
    commonest: dict[str, str] = {}
    spellings = {
        text: commonest.setdefault(normalize("NFKC", text).casefold().removesuffix("."), text)
        for text, _ in Counter(filter(None, texts)).most_common()
    }
    return Typed(replace(column, kind="text"), [text and spellings[text] for text in texts], note)
