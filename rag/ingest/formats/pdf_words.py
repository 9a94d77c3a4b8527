"""The words that a page of a PDF shows, and where."""

import ctypes
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pypdfium2 import raw

from rag.ingest.formats.equations import raised
from rag.ingest.formats.layout import Span

BREAK = "\x02"  # how PDFium marks a hyphen at the end of a line

_Box = tuple[float, float, float, float]  # left, bottom, right and top, in PDF's coordinates
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_FEW_CHARACTERS = 60  # such as a page number, or a scanner's stamp


class Page:
    def __init__(self, page: Any) -> None:
        self._bounds: _Box = page.get_bbox()
        objects = list(page.get_objects())
        self._pictures = [_on_page(each) for each in objects if each.type == raw.FPDF_PAGEOBJ_IMAGE]
        self._unpainted = {_address(each.raw) for each in objects if _is_unpainted(each)}
        self._drawings = sum(each.type == raw.FPDF_PAGEOBJ_PATH for each in objects)
        with closing(page.get_textpage()) as text:
            self.words = list(_words(self._characters(text.raw)))

    @property
    def is_garbled(self) -> bool:
        """Whether its fonts do not say which letters they draw."""
        text = "".join(word.text for word in self.words).replace(BREAK, "")
        return sum(unicodedata.category(each) in ("Cc", "Co") or each == "\ufffd" for each in text) > len(text) * 0.3

    @property
    def is_picture(self) -> bool:
        """Whether any words that it shows are likely to be in a picture, or drawn as outlines."""
        if not self.words:
            return bool(self._pictures) or self._drawings > _FEW_CHARACTERS
        is_covered = sum(map(_area, self._pictures)) > _area(self._bounds) / 2
        return is_covered and sum(len(word.text) for word in self.words) < _FEW_CHARACTERS

    def _characters(self, text: Any) -> Iterator[Span]:
        """With a blank one between words. The page is turned so that most of its text runs to the right."""
        count, rect = raw.FPDFText_CountChars(text), raw.FS_RECTF()
        along, across = _direction(text, count)
        for index in range(count):
            code = raw.FPDFText_GetUnicode(text, index)
            character = BREAK if code in (0xFFFE, 0xAD) else chr(code) if 0 < code < 0x110000 else "\ufffd"
            if character.isspace() and raw.FPDFText_IsGenerated(text, index):
                yield Span("", 0, 0, 0, 0)
                continue
            raw.FPDFText_GetLooseCharBox(text, index, rect)
            box = left, bottom, right, top = rect.left, rect.bottom, rect.right, rect.top
            if self._is_shown(text, index, box):
                xs = left * along + bottom * across, right * along + top * across
                ys = left * across - bottom * along, right * across - top * along
                yield Span(character, min(xs), min(ys), max(xs), max(ys))

    def _is_shown(self, text: Any, index: int, box: _Box) -> bool:
        """Invisible text on a picture is how a scan holds its words."""
        if self._unpainted and _address(raw.FPDFText_GetTextObject(text, index)) in self._unpainted:
            return any(_touch(box, picture) for picture in self._pictures)
        return _touch(box, self._bounds)


def _words(characters: Iterator[Span]) -> Iterator[Span]:
    word: Span | None = None
    last, power, is_ended = Span("", 0, 0, 0, 0), "", False
    for each in characters:
        if not each.text.strip():
            is_ended = True
            if word and each.text and word.is_level_with(each) and word.gap_to(each) < word.height / 2:
                word.right = max(word.right, each.right)  # Typed spaces, as in code, part no cells.
            continue
        if word and _is_raised(each, word):
            power, word.right = power + each.text, each.right
            continue
        if word and power:
            word.text, power, last = word.text + raised(power), "", word
            is_ended = is_ended and word.gap_to(each) > word.height / 8
        if word and not is_ended and last.gap_to(each) < max(last.height, each.height) and last.text != BREAK:
            word.add(each)
        else:
            yield from [_whole(word)] if word else []
            word = Span(each.text, each.left, each.top, each.right, each.bottom)
        last, is_ended = each, False
    if word:
        word.text += raised(power)
        yield _whole(word)


def _whole(word: Span) -> Span:
    """PDFium may give a character beyond U+FFFF in two halves."""
    word.text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return word


def _is_raised(character: Span, word: Span) -> bool:
    height = word.height
    is_above = 0.25 * height < word.bottom - character.bottom < 0.8 * height
    return is_above and character.height < 0.9 * height and abs(character.left - word.right) < 0.2 * height


def _direction(text: Any, count: int) -> tuple[int, int]:
    matrix, seen = raw.FS_MATRIX(), []
    for index in range(0, count, count // 20 + 1):
        if not raw.FPDFText_IsGenerated(text, index) and raw.FPDFText_GetMatrix(text, index, matrix):
            a, b = matrix.a, matrix.b
            seen.append((1 if a > 0 else -1, 0) if abs(a) >= abs(b) else (0, 1 if b > 0 else -1))
    return max(seen, key=seen.count, default=(1, 0))


def _is_unpainted(item: Any) -> bool:
    if item.type != raw.FPDF_PAGEOBJ_TEXT:
        return False
    mode, colour = raw.FPDFTextObj_GetTextRenderMode(item.raw), [ctypes.c_uint() for _ in "rgba"]
    is_filled = mode == raw.FPDF_TEXTRENDERMODE_FILL and raw.FPDFPageObj_GetFillColor(item.raw, *colour)
    return mode in _UNPAINTED or bool(is_filled and not colour[3].value)


def _on_page(item: Any) -> _Box:
    box: _Box = item.get_bounds()
    while (item := item.container) is not None:
        box = item.get_matrix().on_rect(*box)
    return box


def _address(pointer: Any) -> int | None:
    return ctypes.cast(pointer, ctypes.c_void_p).value


def _area(box: _Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _touch(one: _Box, other: _Box) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]
