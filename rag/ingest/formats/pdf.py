"""The text of a PDF, page by page, under the headings of its outline."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

import pypdfium2

from rag.errors import DocentError, EmptiedError
from rag.ingest.formats import layout
from rag.ingest.formats.cells import plain_table
from rag.ingest.formats.pdf_hidden import Known
from rag.ingest.formats.pdf_words import BREAK, PdfPage
from rag.ingest.formats.types import UNREADABLE, Converted, page_mark
from rag.text.markdown import literal

_BROKEN = re.compile(rf"(?<!\S)([^\s{BREAK}]++){BREAK}[ \n]?(?=([^\s{BREAK}]*+))")
_LETTERS = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_PUNCTUATION = "\"'“”‘’«»()[],.;:!?\\"
_SCAN_PIXELS = 2000  # along the longer side: 170 to the inch on A4


def read(data: bytes, *, scan: int | None = None) -> Converted:
    """With `scan`, the number of a page, only that page is read, as a picture."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise DocentError("it is encrypted" if locked else "it is damaged, or not a PDF") from error
    with closing(document):
        outline: dict[int, dict[str, int]] = defaultdict(dict)
        for entry in document.get_toc():
            if target := entry.get_dest():
                outline[target.get_index()][_key(entry.get_title())] = min(entry.level + 2, 6)
        if scan:
            return Converted(_rejoined(_markdown(_recognized(document[scan - 1]), outline[scan - 1])))
        pages, scans, known = [], [], Known.of(data)
        shows_text = hides_text = False
        for index in range(len(document)):
            with closing(document[index]) as each:
                page = PdfPage(each, known)
            shows_text, hides_text = shows_text or bool(page.words), hides_text or page.hides_text
            is_garbled = page.is_garbled
            scans += [index + 1] if is_garbled or page.is_picture else []
            pages.append(page_mark(index + 1) + ("" if is_garbled else _markdown(page.words, outline[index])))
    if hides_text and not (shows_text or scans):  # A file with no text at all may be damaged.
        raise EmptiedError("all of its text is hidden")
    return Converted(_rejoined("".join(pages)), scans=tuple(scans))


def _recognized(page: pypdfium2.PdfPage) -> Iterator[layout.TextBox]:
    from rag.models.ocr import recognize

    for text, left, top, right, bottom, is_sure in recognize(
        page.render(scale=_SCAN_PIXELS / max(page.get_size())).to_pil()
    ):
        yield layout.TextBox(re.sub(r"(?<=\w)-$", BREAK, text) if is_sure else UNREADABLE, left, top, right, bottom)


def _key(heading: str) -> str:
    """An outline often leaves out the section's number."""
    return " ".join(heading.casefold().split()).lstrip("0123456789. ")


def _markdown(words: Iterable[layout.TextBox], headings: dict[str, int]) -> str:
    blocks, parts = list(layout.blocks(words)), []
    lengths = sorted(len(block) for block in blocks if isinstance(block, str))
    for block in blocks:
        if not isinstance(block, str):
            parts.append(f"\n\n{plain_table(map(literal, row) for row in block)}\n\n")
        elif _key(block) and (level := headings.pop(_key(block), None)):
            parts.append(f"\n\n{'#' * level} {literal(block)}\n\n")
        else:
            is_short = len(block) < lengths[len(lengths) * 3 // 4] * 0.85
            parts.append(literal(block) + ("\n\n" if is_short and block.endswith((".", "!", "?", "。")) else "\n"))
    return "".join(parts).strip()


def _rejoined(text: str) -> str:
    """Joins words that are broken across lines. A hyphen stays unless the document shows it to be the typesetter's."""
    known = set(_LETTERS.findall(text.casefold()))
    known_whole = set(_LETTERS.findall(re.sub(rf"(?<!\S)[^\s{BREAK}]++{BREAK}\s?\S*", "", text.casefold())))

    def halves(broken: re.Match[str]) -> tuple[str, str]:
        return broken[1].lstrip(_PUNCTUATION).casefold(), broken[2].rstrip(_PUNCTUATION).casefold()

    is_typeset = any("".join(halves(broken)) in known for broken in _BROKEN.finditer(text))

    def joined(broken: re.Match[str]) -> str:
        first, second = halves(broken)
        if not (first + second).isalpha() or f"{first}-{second}" in known:  # such as an address, or an option
            return f"{broken[1]}-"
        are_words = {first, second} <= known_whole or broken[2][:1].isupper()
        return broken[1] + ("" if first + second in known or (is_typeset and not are_words) else "-")

    return _BROKEN.sub(joined, text).replace(f"{BREAK}\n", "-").replace(BREAK, "-")
