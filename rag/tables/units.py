"""Units of measure, and amounts that are written with one."""

import re

from rag.tables.numerals import Numeral, numeral, tidy

DURATION = "m:ss"  # seconds, written as a stopwatch shows them
CURRENCIES = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "jpy": "¥", "inr": "₹", "rub": "₽", "brl": "r$"}
# The spellings of each unit, and its size among those of its kind.
_KINDS: tuple[dict[str, float], ...] = (
    {"kb": 1, "mb": 1e3, "gb gig gigabyte": 1e6, "tb terabyte": 1e9},
    {"mg": 1e-3, "g gram": 1, "kg kilo kilogram": 1e3, "tonne": 1e6, "oz ounce": 28.349523125, "lb": 453.59237},
    {
        "mm": 1e-3, "cm": 0.01, "m metre meter": 1, "km kilometre kilometer": 1e3,
        "inch inches": 0.0254, "ft foot feet": 0.3048, "mi mile": 1609.344,
    },
    {"ml": 1, "cl": 10, "l litre liter": 1e3},
    {"ms": 1e-3, f"s sec second {DURATION}": 1, "min minute": 60, "h hr hour": 3600, "day": 86_400, "week": 604_800},
    {"month mo": 1, "year yr": 12},
    {"w watt": 1, "kw": 1e3},
    {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    {"kbps": 1, "mbps": 1e3, "gbps": 1e6},
)  # fmt: skip
_SIZES = {
    name: (kind, size) for kind, units in enumerate(_KINDS) for names, size in units.items() for name in names.split()
}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "million": 1e6, "B": 1e9, "bn": 1e9, "billion": 1e9}
_POWER = re.compile(r"(?:[kcm]?m|ft)[²³23]")
_MEASURED = re.compile(rf"(.*?\d(?: ?[%€£$])?)( ?)({_POWER.pattern}|[^\W\d_][^\s\d]{{0,11}}|°[CF]?|/ ?[^\W\d_]{{1,8}})")
_HOURS = re.compile(r"(\d{1,3}) ?(?:h|hrs?|hours?) ?(\d\d?) ?(?:m|mins?|minutes?)?")


def canonical(unit: str) -> str:
    unit = unit.casefold().rstrip(".").replace("²", "2").replace("³", "3")
    return CURRENCIES.get(unit) or (unit if unit in _SIZES else unit.removesuffix("s") or unit)


def is_measure(unit: str) -> bool:
    return canonical(unit) in _SIZES


def is_money(unit: str) -> bool:
    return unit != "%" and bool(unit) and (found := numeral(f"1 {unit}")) is not None and bool(found.unit)


def converted(amount: float, unit: str, into: str) -> float | None:
    """None if the two do not measure the same thing."""
    unit, into = canonical(unit), canonical(into)
    if unit == into:
        return amount
    if unit in _SIZES and into in _SIZES and _SIZES[unit][0] == _SIZES[into][0]:
        return tidy(amount * _SIZES[unit][1] / _SIZES[into][1])
    return None


def seconds_of(text: str) -> float | None:
    """Reads 24:31, 1:12:45 and 1:23.456 as durations."""
    found = re.fullmatch(r"(?:(\d{1,4}):(?=\d\d:))?(\d{1,3}):([0-5]\d(?:\.\d{1,6})?)", text)
    return found and tidy(int(found[1] or 0) * 3600 + int(found[2]) * 60 + float(found[3]))


def measured(text: str) -> Numeral | None:
    """Reads a number that may have a unit: "$5", "8 GB", "1.2M", "1h 30m", "3 nights"."""
    if plain := numeral(text):
        return plain
    if hours := _HOURS.fullmatch(text):
        return Numeral(dict.fromkeys(".,", int(hours[1]) * 60 + int(hours[2])), "min")
    if not (parts := _MEASURED.fullmatch(text)) or not (found := numeral(parts[1].strip())):
        return None
    gap, unit = parts[2], parts[3]
    if factor := _MULTIPLES.get(unit):
        is_code = unit in "BK" and not found.unit and parts[1].isdigit()  # seat 12B, a 4K screen
        return None if is_code else Numeral({k: tidy(v * factor) for k, v in found.readings.items()}, found.unit)
    if found.unit:  # "$5/month" is not comparable with "$50/year".
        return Numeral(found.readings, found.unit + unit.replace(" ", "")) if unit[0] == "/" else None
    # "3rd" and "12A" are names, and so is "7 Wonders".
    is_word = unit[0].islower() and (gap or len(unit) > 2)
    is_unit = is_measure(unit) or unit[0] == "°" or is_word or _POWER.fullmatch(unit)
    return Numeral(found.readings, unit) if is_unit else None
