"""Markdown, with the admonitions and tabs of MkDocs and Docusaurus."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rag.ingest.formats import front_matter
from rag.ingest.formats.comments import without_comments
from rag.ingest.formats.types import END_LABEL, Converted, label_mark
from rag.text import decode
from rag.text.markdown import fence_after

_ANY = re.compile(r"^[ \t]*(?:!!!|\?\?\?|===[+!]* +\"|:::)", re.M)
_INDENTING = re.compile(r'(?:(?:!!!|\?\?\?\+?) *(\w[\w-]*)[\w -]*|===[+!]* +(?="))(?:"(.*)")?')
_COLONS = re.compile(r":{3,}(?:(\w+)(?:[\[ ](.*?)\]?)?)?")


def read(data: bytes) -> Converted:
    found = front_matter.split(decode(data))
    return replace(found, text=unboxed(without_comments(found.text)))


def unboxed(text: str) -> str:
    """Left indented, the body of a box would be read as code."""
    return "\n".join(_lines(text.split("\n"))) if _ANY.search(text) else text


def notice(kind: str, title: str | None) -> str:
    return f"**{kind.capitalize()}: {title}**" if title else f"**{kind.capitalize()}:**"


def _lines(lines: list[str]) -> Iterator[str]:
    boxes: list[tuple[int, str]] = []  # the indent of each open box's body, and what closes it
    fence = ""
    for line in lines:
        words = line.lstrip()
        indent = len(line[: len(line) - len(words)].expandtabs(4))
        while words and not fence and boxes and indent < boxes[-1][0]:
            yield boxes.pop()[1]
        margin = " " * (indent - 4 * len(boxes))
        opens = not fence and len(margin) < 8 and len(words) < 300
        if opens and (box := _INDENTING.fullmatch(words.rstrip())):
            # A mark would cut a list in two, so a tab within one gets a bold line.
            is_tab = not box[1] and not margin
            boxes.append((indent + 4, END_LABEL if is_tab else ""))
            yield label_mark(box[2] or "") if is_tab else f"\n{margin}{notice(box[1] or 'tab', box[2])}"
        elif opens and (box := _COLONS.fullmatch(words.rstrip())):
            yield f"\n{margin}{notice(box[1], box[2])}" if box[1] else ""
        else:
            fence = fence_after(line, fence)
            yield margin + words if boxes else line
