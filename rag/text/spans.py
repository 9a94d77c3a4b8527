"""Finds the parts of a Markdown text that a reader takes as one: a paragraph, a step, a row, a code block."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

Kind = Literal["paragraph", "label", "item", "step", "code", "header", "row"]

_FENCE = re.compile(r"[ \t>]*(`{3,}+(?!.*`)|~{3,})")
_ITEM = re.compile(r"[ \t>]*(?:[-*+]|(\d+)[.)])(?:[ \t]|$)")
# What stands for a heading in plain text, or is used as one in Markdown.
_LABEL = re.compile(r"[A-Z][A-Z /()&,?-]{2,60}:?|\*\*[^*\n]{2,60}\*\*:?")
_TABLE_RULE = re.compile(r"[ \t>|:-]+")


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    kind: Kind


@lru_cache(64)  # An excerpt is tried in many ways.
def spans(text: str) -> tuple[Span, ...]:
    """In order. Unlike a parser's blocks, they go inside lists and tables, and keep their place in the text."""
    found: list[Span] = []
    end, fence, is_adjacent = -1, "", False
    for line in text.split("\n"):
        start, end, bare = end + 1, end + 1 + len(line), line.strip(" \t>")
        kind: Kind | None
        if fence:
            kind, fence = None, "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
        elif opening := _FENCE.match(line):
            kind, fence = "code", opening[1]
        else:
            kind = _kind(line, found[-1].kind if is_adjacent else None) if bare else None
        if kind:
            found.append(Span(start, end, kind))
        elif bare:
            found[-1] = replace(found[-1], end=end)
        is_adjacent = bool(bare)
    return tuple(found)


def _kind(line: str, above: Kind | None) -> Kind | None:
    """The kind of span that the line opens, or None if it continues the one just above it."""
    if line.lstrip(" \t>").startswith("|"):
        if above == "header" and _TABLE_RULE.fullmatch(line):
            return None
        return "row" if above in ("header", "row") else "header"
    if item := _ITEM.match(line):
        return "step" if item[1] else "item"
    if above in ("paragraph", "item", "step"):
        return None
    return "label" if _LABEL.fullmatch(line.rstrip()) else "paragraph"
