"""Reads a reply's Markdown the way its writer meant it, for each platform's renderer."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

# Read as HTML, autolinks and references, `List<T>`, `<host:port>` and "[1]: Install" would be swallowed.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
_PARSER.enable("strikethrough").disable(["autolink", "reference"])


def parse(markdown: str) -> list[SyntaxTreeNode]:
    """The text's blocks. Raises RecursionError where it nests too deep, as hundreds of asterisks in a row do."""
    return SyntaxTreeNode(_PARSER.parse(markdown)).children


def plain_text(node: SyntaxTreeNode) -> str:
    """What a node says, without its formatting."""
    return "".join(part.content for part in node.walk() if part.type in ("text", "code_inline"))


def target_of(link: SyntaxTreeNode) -> str:
    """The address of a link or an image."""
    return str(link.attrs.get("href") or link.attrs.get("src") or "")


def is_accidental(emphasis: SyntaxTreeNode) -> bool:
    """Whether CommonMark saw emphasis in what is really code: `__init__`, `a*b + c*d`, `src/*.py, lib/*.py`."""
    inside = plain_text(emphasis)
    before, after = _text_of(emphasis.previous_sibling)[-1:], _text_of(emphasis.next_sibling)[:1]
    is_glob = inside.endswith("/")
    match emphasis.markup:
        case "__":
            return not re.search(r"\s", inside)
        case "*":
            return bool(re.match(r"[\w/.)\]]", before, re.ASCII) or re.match(r"\w", after, re.ASCII)) or is_glob
        case "**":
            return bool(re.match(r"\w", before, re.ASCII)) or (inside[:1] == "/" and (before == "/" or is_glob))
        case _:
            return False


def _text_of(node: SyntaxTreeNode | None) -> str:
    return node.content if node and node.type == "text" else ""
