"""Lays a long passage out for a prompt: in parts that can each be read alone, with no padding in its tables."""

import re
from dataclasses import replace

from rag.text import markdown
from rag.types import Passage

MOST_CHARACTERS = 2000
_PADDING = re.compile(r"(?<=\|) {2,}+|(?<! ) {2,}+(?=\|)")


def in_parts(passage: Passage) -> list[Passage]:
    """A long chunk is shown in parts, not cut short. Each part of a table has the table's header."""
    parts, (text, tables) = [], _without_padding(passage.text)
    header = ""
    while len(header) + len(text) > MOST_CHARACTERS:
        room = MOST_CHARACTERS - len(header)
        breaks = (text.rfind(mark, room // 2, room) for mark in ("\n\n", "\n", " "))
        end = next((position for position in breaks if position > 0), room)
        parts.append(header + text[:end])
        text = text[end:].lstrip("\n")
        header = next((head for head, start, stop in tables if stop < len(text) <= start), "")
    return [replace(passage, text=part) for part in (*parts, header + text)]


def _without_padding(text: str) -> tuple[str, list[tuple[str, int, int]]]:
    """Also gives each table's header, and how far from the end of the text its rows start and stop."""
    found, at = [], 0
    for block in markdown.parse(text)[0] if "|" in text else ():
        if block.kind == "table" and (start := text.find(block.text, at)) >= 0:
            names, rule, *rows = _PADDING.sub(" ", block.text).split("\n")
            header = f"{names}\n{re.sub('-{4,}', '---', rule)}"
            table = "\n".join([header, *rows])
            text, at = text[:start] + table + text[start + len(block.text) :], start + len(table)
            if len(header) < MOST_CHARACTERS // 2:
                found.append((header + "\n", start + len(header), at))
    return text, [(header, len(text) - start, len(text) - stop) for header, start, stop in found]
