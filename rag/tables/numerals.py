"""Reads numbers as people write them: 1,234.5 or 1 234,5, with a currency or percent sign."""

import re
from typing import NamedTuple

_UNIT = r"(?:[A-Z]{0,2}\$|[%€£¥₹₽₩₺₴₪₿￥円元]|zł|kr\.?|руб\.?|USD|EUR|GBP|CHF|BRL|JPY|CNY|INR|RUB)"
_WRITTEN = re.compile(rf"([-+]?)({_UNIT}?) ?([-+]?)([\d.,][\d.,' ]*?)([eE][-+]?\d{{1,2}})? ?({_UNIT}?)", re.ASCII)
_DIGITS = {  # by decimal mark; the third kind of grouping is the Indian 12,34,567
    ".": re.compile(r"(0|[1-9]\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|)(?:\.(\d+))?"),
    ",": re.compile(r"(0|[1-9]\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+|)(?:,(\d+))?"),
}
_PLAIN = str.maketrans("−–－’０１２３４５６７８９．，％", "---'0123456789.,%")
_EXACT_DIGITS = 15  # Longer runs of digits are identifiers.
_PHONE = re.compile(r"\+[\d ]{8,}")


class Numeral(NamedTuple):
    readings: dict[str, int | float]  # by the decimal mark that it would have been written with
    unit: str = ""


def numeral(text: str) -> Numeral | None:
    """Reads a number. None for what is not one, which includes codes with leading zeros."""
    text = text.translate(_PLAIN)
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not (written := _WRITTEN.fullmatch(text)) or _PHONE.fullmatch(text):
        return None
    outer, before, inner, digits, exponent, after = written.groups("")
    if (outer and inner) or (before and after) or (exponent and digits.isdigit() and exponent[1].isdigit()):
        return None  # 12E3 is a code.
    readings: dict[str, int | float] = {}
    for mark, pattern in _DIGITS.items():
        if (parts := pattern.fullmatch(digits)) and len(whole := re.sub(r"\D", "", parts[1])) <= _EXACT_DIGITS:
            readings[mark] = tidy(float(f"{outer or inner}{whole}.{parts[2] or 0}{exponent}"))
    return Numeral(readings, before or after) if readings else None


def tidy(number: float) -> int | float:
    """The number without the noise of binary fractions, and with no ".0"."""
    number = float(f"{number:.{_EXACT_DIGITS}g}")
    return int(number) if number.is_integer() and abs(number) < 10**_EXACT_DIGITS else number
