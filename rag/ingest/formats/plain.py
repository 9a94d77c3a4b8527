"""Plain text, as it was typed."""

import re
from collections.abc import Iterator
from textwrap import dedent

from rag.ingest.formats.types import Converted
from rag.text import decode
from rag.text.markdown import literal

_UNDERLINED = re.compile(r"(\S.{0,99})\n(={3,}|-{3,})[ \t]*(?:\n|$)")


def read(data: bytes) -> Converted:
    paragraphs = re.split(r"\n(?:[ \t]*+\n)++", decode(data).strip("\n"))
    return Converted("\n\n".join(filter(None, (block for each in paragraphs for block in _blocks(each)))))


def _blocks(paragraph: str) -> Iterator[str]:
    text = dedent(paragraph).strip()  # Markdown would take an indented paragraph for code.
    if title := _UNDERLINED.match(text):
        yield f"{'#' if title[2][0] == '=' else '##'} {literal(title[1].strip())}"
        text = text[title.end() :].strip()
    yield "\n".join(map(_line, text.split("\n")))


def _line(line: str) -> str:
    words = line.strip()
    return line[: len(line) - len(line.lstrip())] + re.sub(
        r"&(?=#?\w+;)", "&amp;", literal(words).replace("](", r"]\(")
    )
