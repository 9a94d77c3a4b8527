"""The text of a PDF, page by page, under the headings of its outline."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

import pypdfium2

from rag.errors import DocentError
from rag.ingest.formats.types import Converted, page_mark
from rag.text.markdown import literal


def read(data: bytes) -> Converted:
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
        pages = []
        for index in range(len(document)):
            with closing(document[index]) as page:
                # PDFium marks a word that was hyphenated across lines.
                text = re.sub("[\x02\ufffe]", "", page.get_textpage().get_text_range())
            if text.strip():
                pages.append(page_mark(index + 1) + "".join(_lines(text, outline[index])).strip())
    if not pages:
        raise DocentError("it has no text. If it is a scan, run OCR on it")
    return Converted("".join(pages).strip())


def _key(heading: str) -> str:
    """An outline often leaves out the section's number."""
    return " ".join(heading.casefold().split()).lstrip("0123456789. ")


def _lines(text: str, headings: dict[str, int]) -> Iterator[str]:
    lines = [line.strip() for line in text.splitlines()]
    width = sorted(map(len, lines))[len(lines) * 3 // 4]
    for line in lines:
        if _key(line) and (level := headings.pop(_key(line), None)):
            yield f"\n\n{'#' * level} {literal(line)}\n\n"
        else:
            ends_paragraph = line.endswith((".", "!", "?", "。")) and len(line) < width * 0.85
            yield literal(line) + ("\n\n" if ends_paragraph else "\n")
