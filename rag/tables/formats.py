"""Shows a workbook's cell as its number format does."""

import re
from functools import lru_cache

from rag.tables.numerals import tidy
from rag.tables.schema import Cell, Written

# The built-in formats that change what a number says. A workbook names them only by number.
BUILT_IN = {2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%"} | dict.fromkeys((5, 6), "$#,##0")
BUILT_IN |= dict.fromkeys((7, 8), "$#,##0.00")

_PIECE = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|[#0?][#0?,.]*|.', re.DOTALL)


def shown(cell: Cell, code: str) -> Cell:
    """None if the format hides it. Dates are already read by the parser."""
    sections = _sections(code)
    if cell is None or not any(sections):
        return cell if len(sections) < 2 or (len(sections) < 4 and _is_text(cell)) else None
    if not isinstance(cell, int | float):
        return None if len(sections) > 3 and not sections[3] and _is_text(cell) else cell
    own = 1 if cell < 0 else 2 if cell == 0 else 0
    if own < len(sections) and not sections[own]:
        return None if cell else cell  # A blank zero is only tidiness.
    pieces = sections[0]
    digits = [at for at, piece in enumerate(pieces) if piece[0] in "#0?"]
    if not digits or any(piece in ("E", "e", "/") for piece in pieces) or pieces[digits[0]].endswith(","):
        return cell
    if len(digits) > 1 or re.fullmatch("00+", pieces[digits[0]]):
        return _as_code(cell, pieces)
    value, pattern = tidy(cell * 100) if "%" in pieces else cell, pieces[digits[0]]
    number = f"{abs(value):{',' * (',' in pattern)}.{len(pattern.partition('.')[2])}f}"
    text = (
        "-" * (value < 0)
        + "".join(number if at in digits else _literal(each) for at, each in enumerate(pieces)).strip()
    )
    return value if text == str(value) else Written(value, text)


def _is_text(cell: Cell) -> bool:
    return isinstance(cell, str) and not re.fullmatch(r"[\d:. -]+", cell)


@lru_cache(256)
def _sections(code: str) -> list[list[str]]:
    """For positive numbers, negative ones, zero and text."""
    sections: list[list[str]] = [[]]
    for piece in _PIECE.findall(code):
        if piece == ";":
            sections.append([])
        elif piece[0] in "#0?" or _literal(piece).strip() or (piece.strip('\\"') == " " and sections[-1]):
            sections[-1].append(piece)
    return sections


def _literal(piece: str) -> str:
    if piece[0] == "[":  # a colour, a condition or a currency
        return piece[2:-1].partition("-")[0] if piece[1] == "$" else ""
    return "" if piece[0] in "_*" else piece.removeprefix("\\").strip('"')


def _as_code(number: float, pieces: list[str]) -> Cell:
    """007, or 555-0100."""
    mask = "".join("0" * len(each) if each[0] in "#0?" else _literal(each).replace("0", "\0") for each in pieces)
    if number < 0 or number % 1 or "%" in pieces:
        return Written(tidy(number * 100), f"{tidy(number * 100)}%") if "%" in pieces else number
    digits = list(str(int(number)).zfill(mask.count("0")))
    text = "".join(digits.pop() if each == "0" else each for each in reversed(mask))[::-1]
    return "".join(digits) + text.replace("\0", "0")
