"""The one form that every format becomes: Markdown, with marks for what Markdown cannot say."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from rag.tables.grid import Grid

Sibling = Callable[[str], bytes | None]

MARK = re.compile(r"<!--docent:(page(?= \d{1,9}-->)|label|end) ?(.*)-->")
UNREADABLE = "\ufffd"  # stands for a line of a scan that could not be made out
END_LABEL = "\n\n<!--docent:end-->\n\n"


@dataclass(frozen=True)
class Converted:
    text: str
    title: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)  # of its front matter
    draft: bool = False
    deprecated: bool = False
    grids: tuple[Grid, ...] = ()  # A file of tables has these in place of text.
    unread: tuple[str, ...] = ()  # what could not be read, for the index report
    scans: tuple[int, ...] = ()  # the numbers of the pages that are pictures


def page_mark(number: int) -> str:
    return f"\n\n<!--docent:page {number}-->\n\n"


def label_mark(label: str) -> str:
    """`label`, such as a tab's, joins the title of every chunk up to the matching END_LABEL."""
    return f"\n\n<!--docent:label {' '.join(label.replace('-->', ' ').split())}-->\n\n"
