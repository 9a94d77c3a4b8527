"""Finds the numbers, dates and times in a question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from rag.routes.lookup.grammar import Grammar, Token
from rag.tables.dates import date_readings, months, time_of
from rag.tables.numerals import tidy
from rag.tables.units import converted, seconds_of

_SIGNS = "$€£¥₹₽%"
_LONGEST_DATE = 6  # tokens


@dataclass(frozen=True)
class Literal:
    kind: str  # number, ordinal, date or time
    length: int  # tokens
    value: float | str
    until: float | str | None = None  # the end of a span, such as a decade or a week
    unit: str = ""  # a sign that is written beside it
    is_unclear: bool = False  # 01/02/2024
    seconds: float | None = None  # if it may be a duration, as 12:30 may
    weekdays: tuple[int, ...] = ()  # of "tomorrow" or "this weekend"; Monday is 0

    @property
    def is_year(self) -> bool:
        return isinstance(self.value, float) and not self.unit and not self.value % 1 and 1000 <= self.value <= 2100


def number(word: str, decimal_mark: str) -> float | None:
    grouping = "," if decimal_mark == "." else "."
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+(?:[{decimal_mark}]\d+)?", word):
        word = word.replace(grouping, "")
    return float(word.replace(",", ".")) if re.fullmatch(r"-?\d{0,15}[.,]?\d{1,15}", word) else None


def literal_at(text: str, tokens: Sequence[Token], grammar: Grammar, date_order: str | None) -> Literal | None:
    """The one that `tokens` start with."""
    return _dated(text, tokens, grammar, date_order) or _relative(tokens, grammar) or _amount(text, tokens, grammar)


def _dated(text: str, tokens: Sequence[Token], grammar: Grammar, date_order: str | None) -> Literal | None:
    first, own = tokens[0].word, grammar.months
    if quarter := re.match(r"q([1-4])\b(?: (?:of )?(\d{4})\b)?", text[tokens[0].start :], re.IGNORECASE):
        length, year = sum(each.end <= tokens[0].start + quarter.end() for each in tokens), quarter[2] or "-"
        return Literal("date", length, f"{year}-{int(quarter[1]) * 3 - 2:02}", f"{year}-{int(quarter[1]) * 3:02}")
    if not first[0].isdigit() and first not in own:
        return None
    for length in range(min(_LONGEST_DATE, len(tokens)), 0, -1):
        written = text[tokens[0].start : tokens[length - 1].end]
        # "May 10" is a day, not a year.
        if (readings := date_readings(written)) and not re.fullmatch(r"\D+\d\d", written):
            value = readings.get(date_order or "", next(iter(readings.values())))
            return Literal("date", length, value, is_unclear=not date_order and len(set(readings.values())) > 1)
        if (
            any(each.word in own for each in tokens[:length])
            and length > 1
            and (readings := date_readings(f"{written} 2000"))
        ):
            return Literal("date", length, f"-{readings['dmy'][4:]}")
        if (time := time_of(written)) or seconds_of(written):
            return Literal("time", length, time or "", seconds=seconds_of(written))
    return Literal("date", 1, f"--{months()[first]:02}") if first in own and first in months() else None


def _relative(tokens: Sequence[Token], grammar: Grammar) -> Literal | None:
    """Each entry is such as "last month=month-1"."""
    today = date.today()
    if hours := dict(grammar.pairs("table_hours")).get(tokens[0].word.removesuffix("s"), "").split():
        return Literal("time", 1, hours[0], hours[1] if hours[1:] else None)
    way = dict(grammar.pairs("table_spans")).get(tokens[0].word)
    if way and len(tokens) > 2 and (count := grammar.numbers.get(tokens[1].word, number(tokens[1].word, "."))):
        days = converted(count, tokens[2].word, "day") or (converted(count, tokens[2].word, "year") or 0) * 365.25
        if 1 <= days < 50_000:  # "the last 30 days"
            start, end = sorted([today, today + timedelta(int(way) * round(days))])
            return Literal("date", 3, str(start), str(end))
    for length in range(min(_LONGEST_DATE, len(tokens)), 0, -1):
        if meaning := grammar.relative.get(tuple(each.word for each in tokens[:length])):
            period = meaning.rstrip("+-0123456789")
            step = int(meaning.removeprefix(period))
            if period == "year":
                return Literal("number", length, float(today.year + step))
            if period == "month":
                year, month = divmod(today.year * 12 + today.month - 1 + step, 12)
                return Literal("date", length, f"{year}-{month + 1:02}")
            if period in ("week", "weekend"):
                monday, named = today + timedelta(7 * step - today.weekday()), (5, 6) * (period == "weekend")
                start, end = monday + timedelta(min(named, default=0)), monday + timedelta(6)
                return Literal("date", length, str(start), str(end), weekdays=named)
            if period == "ever":
                return Literal(
                    "date", length, *((str(today), "9999") if step > 0 else ("0001", str(today - timedelta(1))))
                )
            if abs(step) > 1:  # "the last week"
                start, end = sorted([today, today + timedelta(step)])
                return Literal("date", length, str(start), str(end))
            return Literal("date", length, str(today + timedelta(step)), weekdays=((today.weekday() + step) % 7,))
    return None


def _amount(text: str, tokens: Sequence[Token], grammar: Grammar) -> Literal | None:
    first = tokens[0]
    if (place := grammar.ordinals.get(first.word)) is not None:
        return Literal("ordinal", 1, float(place))
    if (value := grammar.numbers.get(first.word, number(first.word, grammar.decimal_mark))) is None:
        return None
    length, whole = 1, 0.0
    before = text[: first.start].rstrip()[-1:]
    for last, token in pairwise(tokens):
        gap, more = text[last.end : token.start], grammar.numbers.get(token.word)
        if not gap and token.word in ("st", "nd", "rd", "th"):
            return Literal("ordinal", 2, value)
        if gap in ("", "'") and token.word == "s" and not value % 10 and (value >= 1000 or 50 <= value < 100):
            if value < 100 and text[: first.start].split()[-1:] != ["the"]:  # "level 60s"
                return Literal("number", 2, value)
            decade = value if value >= 1000 else 1900 + value
            return Literal("number", 2, decade, decade + 9)
        if not gap and (
            token.word == "k" or text[token.start : token.end] == "M" or (token.word == "m" and before in {*_SIGNS})
        ):
            value *= 1e3 if token.word == "k" else 1e6
        elif gap == " " and re.fullmatch(r"\d{3}", token.word) and re.fullmatch(r"\d{1,3}", last.word):
            value = value * 1000 + int(token.word)
        elif more is None or gap.strip(" -"):
            break
        elif more >= 1000:
            whole, value = whole + value * more, 0
        elif more >= 100 or (more == 10 and value < 10):
            value *= more
        elif last.word in grammar.numbers and more < grammar.numbers[last.word] >= 10:
            value += more
        else:
            break
        length += 1
    after = text[tokens[length - 1].end :].lstrip()[:1]
    unit = next((sign for sign in (before, after) if sign and sign in _SIGNS and not (sign == before == "%")), "")
    return Literal("number", length, float(tidy(whole + value)), unit=unit)
