"""Puts the text of a PDF's scanned pages in place. Each is read by itself, so each has a time limit of its own."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from rag.errors import DocentError
from rag.ingest.formats.types import MARK, UNREADABLE, Converted, page_mark
from rag.text import words

MOST_PAGES = 100


def filled_in(document: Converted, read: Callable[..., Converted]) -> Converted:
    """`read(scan=N)` reads page N as a picture."""
    parts = MARK.split(document.text)  # then, for each page: "page", its number and its text
    pages = {int(number): text.strip() for number, text in zip(parts[2::3], parts[3::3], strict=True)}
    problems: dict[str, list[int]] = {}
    for number in document.scans[:MOST_PAGES]:
        try:
            text, typed = read(scan=number).text, pages[number]
            if not words(text):
                raise DocentError("no text could be read in the picture")
            is_repeated = set(words(typed)) <= set(words(text))
            pages[number] = text.replace(UNREADABLE, "…") + ("" if is_repeated else f"\n\n{typed}")
            if UNREADABLE in text:
                raise DocentError("some lines of the scan could not be made out")
        except DocentError as error:
            problems.setdefault(str(error), []).append(number)
    if rest := list(document.scans[MOST_PAGES:]):
        problems[f"only {MOST_PAGES} scanned pages of a file are read. Split it, or run OCR on it"] = rest
    unread = tuple(f"{_named(numbers)}: {why}" for why, numbers in problems.items())
    if not any(pages.values()):
        raise DocentError("; ".join(["it has no text", *unread]))
    text = "".join(page_mark(number) + text for number, text in pages.items() if text)
    return replace(document, text=text.strip(), unread=unread, scans=())


def _named(numbers: list[int]) -> str:
    """Such as "pages 2-4, 9"."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]))
    listed = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"pages {listed}" if numbers[1:] else f"page {listed}"
