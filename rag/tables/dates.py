"""Reads dates and times as people write them."""

import re
from contextlib import suppress
from datetime import date
from functools import cache

from rag.languages.language import in_every_language
from rag.text.strings import fold

_CLOCK = r"(\d\d?)(?::(\d\d)(?::(\d\d)(?:\.\d+)?)?)? ?(?:([ap])\.?m\.?)?"
_TIMED = re.compile(rf"(.{{6,}}?),?[ t]((?=\d\d?:){_CLOCK}) ?(?:z|utc|[-+]\d\d:?\d\d)?")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.年]) ?(\d\d?)(?:(?:\2|月) ?(\d\d?)日?|月)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_WORDED = re.compile(
    r"(?:[^\W\d]+\.?,? )??(?:(\d\d?)(?:st|nd|rd|th|\.)?[ -](?:of |de )?)?([^\W\d]{3,})\.?"
    r"(?: (\d\d?)(?:st|nd|rd|th)?)?,?[ -](?:de )?(\d{4}|\d\d)(?: г\.?)?"
)


@cache
def months() -> dict[str, int]:
    """The number of each month, by its names."""
    entries = in_every_language("table_months")
    return {fold(name): int(entry.split("=")[1]) for entry in entries for name in entry.split("=")[0].split()}


def time_of(text: str) -> str | None:
    """Gives "18:30" for "6:30 pm"."""
    if not (found := re.fullmatch(_CLOCK, text.lower())) or not (found[2] or found[4]):
        return None
    hour, minute, second, half = int(found[1]), found[2] or "00", found[3] or "00", found[4]
    if hour > (12 if half else 24) or minute > "59":
        return None
    hour = hour % 12 + 12 * (half == "p") if half else hour
    return f"{hour:02}:{minute}" + (f":{second}" if second != "00" else "")


def date_readings(text: str) -> dict[str, str]:
    """The ISO date that it is in each order, "dmy" and "mdy", that it can be read in. "2024-03" if it has no day."""
    text, clock = fold(text), ""
    if len(text) > 40:
        return {}
    if (timed := _TIMED.fullmatch(text)) and (time := time_of(timed[2].strip())):
        text, clock = timed[1], "" if time == "00:00" else f" {time}"
    orders: dict[str, tuple[str, str | int, str | None]] = {}
    if (found := _YEAR_FIRST.fullmatch(text)) and (found[4] or (found[2] != "." and len(found[3]) == 2)):
        orders = dict.fromkeys(("dmy", "mdy"), (found[1], found[3], found[4]))
    elif (found := _YEAR_LAST.fullmatch(text)) and (found[2] != "." or len(found[4]) == 4 or len(text) == 8):
        orders = {"dmy": (found[4], found[3], found[1])}
        if found[2] != "." or int(found[3]) > 12:  # With points, the day comes first.
            orders["mdy"] = found[4], found[1], found[3]
    elif (found := _WORDED.fullmatch(text)) and found[2] in months() and (found[1] or found[3] or found[4][2:]):
        orders = dict.fromkeys(("dmy", "mdy"), (found[4], months()[found[2]], found[1] or found[3]))
    readings = {}
    for order, (year, month, day) in orders.items():
        with suppress(ValueError):
            readings[order] = str(date(_year(year), int(month), int(day or 1)))[: 10 if day else 7] + clock
    return readings


def _year(digits: str) -> int:
    """Two digits are read as spreadsheets read them."""
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 50 else 1900)
