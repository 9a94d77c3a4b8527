"""Leaves out the branches of a Liquid or Jinja `if` that the site's config or the page's front matter rules out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rag.ingest.formats.dialects.page import MarkdownPage
from rag.text import markdown

_TAG = re.compile(r"\{%-?\s*+(?:(end)?(if|unless|for|case)|(else|elsif|elif))\b([^%]{0,500})%\}")
_TEST = re.compile(r"""(not +)?([\w.-]++)(?: *([=!])= *(?:(["'])([^"']*)\4|(true|false|\d+)))?""", re.I)
_FALSE = ("false", "none", "null", "nil")


@dataclass
class _Block:
    is_shown: bool  # its present branch
    is_settled: bool  # No later branch can be shown.


def chosen(text: str, page: MarkdownPage) -> str:
    """The tags themselves stay, and so does each branch that may be shown."""
    if not _TAG.search(text):
        return text
    parts, start = [], 0
    blocks = [_Block(True, False)]
    for tag in markdown.matches_outside(_TAG, text, page.literal_spans(text)):
        is_end, opening, branch, test = tag.groups()
        parts.append(text[start : tag.end()] if blocks[-1].is_shown else tag[0])
        start = tag.end()
        if is_end:
            blocks = blocks[:-1] or blocks
            continue
        holds = _holds(test.strip(" \t\n-"), page.variables) if (opening or branch) not in ("for", "case") else None
        if opening == "unless" and holds is not None:
            holds = not holds
        if opening:
            blocks.append(_Block(False, not blocks[-1].is_shown))
        if blocks[1:]:
            block = blocks[-1]
            block.is_shown = not block.is_settled and holds is not False
            block.is_settled |= holds is True
    return "".join([*parts, text[start:]])


def _holds(test: str, variables: Mapping[str, str]) -> bool | None:
    """None if it cannot be told."""
    if not (found := _TEST.fullmatch(test)):
        return None
    is_negated, name, operator, _, quoted, bare = found.groups()
    if not (value := {"true": "true", "false": "false"}.get(name.lower()) or variables.get(name.lower())):
        return None
    if operator:
        holds = (value.lower() == bare.lower() if bare else value == quoted) == (operator == "=")
    else:
        holds = value.lower() not in _FALSE
    return holds != bool(is_negated)
