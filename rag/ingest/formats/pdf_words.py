"""The words that a page of a PDF shows, and where."""

import unicodedata
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any

from pypdfium2 import raw

from rag.ingest.formats.equations import raised
from rag.ingest.formats.layout import TextBox
from rag.ingest.formats.pdf_hidden import Known, Painting, address, area, touch

BREAK = "\x02"  # how PDFium marks a hyphen at the end of a line

_FEW_CHARACTERS = 60  # such as a page number, or a scanner's stamp


class PdfPage:
    def __init__(self, page: Any, known: Known) -> None:
        self.painting = Painting(page, known)
        characters, unseen = self._read(page)
        self.hides_text = bool(unseen)
        if self.painting.remove(unseen):  # PDFium drops text that repeats what lies under it, seen or not.
            characters, _ = self._read(page)
        self.words = list(_words(characters))

    @property
    def is_garbled(self) -> bool:
        """Whether its fonts do not say which letters they draw."""
        text = "".join(word.text for word in self.words).replace(BREAK, "")
        return sum(unicodedata.category(each) in ("Cc", "Co") or each == "\ufffd" for each in text) > len(text) * 0.3

    @property
    def is_picture(self) -> bool:
        """Whether any words that it shows are likely to be in a picture, or drawn as outlines."""
        pictures = self.painting.pictures
        if not self.words:
            return bool(pictures) or self.painting.drawings > _FEW_CHARACTERS
        is_covered = sum(map(area, pictures)) > area(self.painting.bounds) / 2
        return is_covered and sum(len(word.text) for word in self.words) < _FEW_CHARACTERS

    def _read(self, page: Any) -> tuple[list[TextBox], set[int | None]]:
        """The characters that are shown, and the texts that show none."""
        shown: list[TextBox] = []
        unseen: set[int | None] = set()
        seen: set[int | None] = set()
        with closing(page.get_textpage()) as text:
            for is_shown, group in groupby(self._characters(text.raw), lambda each: each[2]):
                run = list(group)
                # A dot or dash is too small to judge by.
                is_kept = is_shown or (
                    len(marks := "".join(each.text for _, each, _ in run).strip()) == 1 and not marks.isalnum()
                )
                shown += [each for _, each, _ in run] if is_kept else [TextBox("", 0, 0, 0, 0)]
                if self.painting.has_doubts:
                    owners = (raw.FPDFText_GetTextObject(text.raw, at) for at, each, _ in run if each.text.strip())
                    (seen if is_kept else unseen).update(map(address, owners))
        return shown, unseen - seen

    def _characters(self, text: Any) -> Iterator[tuple[int, TextBox, bool]]:
        """Each with its index and whether it is shown, and a blank one between words.

        The page is turned so that most of its text runs to the right.
        """
        count, rect, painting = raw.FPDFText_CountChars(text), raw.FS_RECTF(), self.painting
        along, across = _direction(text, count)
        has_doubts, is_shown = painting.has_doubts, True
        for index in range(count):
            code = raw.FPDFText_GetUnicode(text, index)
            character = BREAK if code in (0xFFFE, 0xAD) else chr(code) if 0 < code < 0x110000 else "\ufffd"
            if character.isspace() and raw.FPDFText_IsGenerated(text, index):
                yield index, TextBox("", 0, 0, 0, 0), is_shown
                continue
            raw.FPDFText_GetLooseCharBox(text, index, rect)
            box = left, bottom, right, top = rect.left, rect.bottom, rect.right, rect.top
            if touch(box, painting.bounds):
                if has_doubts and not character.isspace():
                    is_shown = painting.shows(text, index, character, box)
                xs = left * along + bottom * across, right * along + top * across
                ys = left * across - bottom * along, right * across - top * along
                yield index, TextBox(character, min(xs), min(ys), max(xs), max(ys)), is_shown


def _words(characters: list[TextBox]) -> Iterator[TextBox]:
    word: TextBox | None = None
    last, power, is_ended = TextBox("", 0, 0, 0, 0), "", False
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
            word = TextBox(each.text, each.left, each.top, each.right, each.bottom)
        last, is_ended = each, False
    if word:
        word.text += raised(power)
        yield _whole(word)


def _whole(word: TextBox) -> TextBox:
    """PDFium may give a character beyond U+FFFF in two halves."""
    word.text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return word


def _is_raised(character: TextBox, word: TextBox) -> bool:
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
