"""Splits questions and cell values in the same way, so that they can be compared."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rag.text.strings import UNSPACED, fold

_LETTER = rf"[^\W\d_{UNSPACED}]"
# The signs in C++, A- and -5 tell values apart.
_TOKEN = re.compile(
    rf"[<>!]=|[<>=≤≥≠]|[{UNSPACED}]|(?:(?<![^\s(<>=:])[-.])?\d+(?:[.,]\d+)*"
    rf"|(?:{_LETTER}|[\u0300-\u036f])+(?:['’]{_LETTER}+)?(?:[+#-]+(?![\w+#-]))?|\+"
)


@dataclass(frozen=True)
class Token:
    word: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    return [Token(_folded(found[0]), *found.span()) for found in _TOKEN.finditer(text)]


def split(text: str) -> list[str]:
    return [_folded(word) for word in _TOKEN.findall(text)]


def key(parts: Iterable[str]) -> str:
    """The same for "long-term", "long term" and "longterm", but not for "1 2" and "12"."""
    return "".join(f"{part} " if part[-1:].isdigit() else part for part in parts)


def number(word: str, decimal_mark: str) -> float | None:
    grouping = "," if decimal_mark == "." else "."
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+(?:[{decimal_mark}]\d+)?", word):
        word = word.replace(grouping, "")
    return float(word.replace(",", ".")) if re.fullmatch(r"-?\d{0,15}[.,]?\d{1,15}", word) else None


def _folded(word: str) -> str:
    return "!=" if word == "≠" else fold(word).replace("'", "").replace("’", "")
