"""reStructuredText, with Sphinx's roles and directives reduced to their words."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from bs4 import BeautifulSoup
from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives, roles
from docutils.statemachine import StringList

from rag.ingest.formats.html import to_markdown
from rag.ingest.formats.types import Converted
from rag.text import decode

_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "_disable_config": True,
    "report_level": 5,
    "halt_level": 5,
    "doctitle_xform": False,
    "initial_header_level": 1,
    "auto_id_prefix": "id",  # as Sphinx numbers repeated headings
    "embed_stylesheet": False,
    "strip_comments": True,
}
_NATIVE = {"table", "list-table", "csv-table", "replace", "unicode", "image", "figure"}
_SILENT = {"toctree", "include", "literalinclude", "raw", "index", "highlight", "contents", "meta", "currentmodule"}
_SILENT |= {"todo", "comment", "ifconfig", "testsetup", "testcleanup"}  # A built page does not show these by default.
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "math", "parsed-literal"}
_LEADS = {"versionadded": "Added in version", "versionchanged": "Changed in version", "seealso": "See also"}
_NOTICES = {"note", "warning", "tip", "hint", "important", "caution", "danger", "attention", "deprecated"}


def read(data: bytes) -> Converted:
    text = decode(data)
    for name in set(re.findall(r"\.\. +([\w:-]+?) ?::", text.lower())) - _NATIVE:
        directives.register_directive(name, _AnyDirective)
    for name in set(re.findall(r":([\w:-]{1,40}):`", text.lower())):
        roles.register_local_role(name, _any_role)
    body = publish_parts(text, writer="html5", settings_overrides=_SETTINGS)["body"]
    page = BeautifulSoup(body, "lxml")
    for literal in page.select("span.literal"):
        literal.name = "code"
    for problem in page.select('a[href^="#id"]:has(.problematic)'):
        problem.unwrap()
    return Converted(to_markdown(page))


class _AnyDirective(Directive):
    """It declares no arguments or options, so that they all arrive as content."""

    has_content = True

    def run(self) -> Sequence[nodes.Node]:
        name, lines = self.name.lower(), list(self.content)
        if name in _SILENT:
            return []
        has_argument = lines and self.block_text.split("\n")[0].partition("::")[2].strip()
        argument = lines.pop(0) if has_argument and (name == "deprecated" or name not in _NOTICES) else ""
        while lines and re.match(r":[\w-]+:(?: |$)", lines[0]):
            if lines.pop(0).strip() == ":hide:":
                return []
        if name == "only":
            if not _holds_for_html(argument):
                return []
            argument = ""
        if name in _CODE:
            code = "\n".join(lines).strip("\n") or argument
            return [nodes.literal_block(code, code, classes=[f"highlight-{argument}"])]
        box = nodes.container()
        kind = _LEADS.get(name) or (f"{name.capitalize()}:" if name in _NOTICES else "")
        if lead := f"{kind} {argument}".strip():
            box += nodes.paragraph("", "", nodes.strong(lead, lead))
        self.state.nested_parse(StringList(lines, "page"), self.content_offset, box)
        return [box]


def _holds_for_html(condition: str) -> bool:
    """The condition of an `only`, in a build for the web with no tags of its own."""

    def holds(node: ast.expr) -> bool:
        if isinstance(node, ast.BoolOp):
            return (all if isinstance(node.op, ast.And) else any)(map(holds, node.values))
        if isinstance(node, ast.UnaryOp):
            return not holds(node.operand)
        return isinstance(node, ast.Name) and node.id in ("html", "format_html", "builder_html")

    try:
        return holds(ast.parse(condition.strip(), mode="eval").body)
    except SyntaxError:
        return False


def _any_role(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[Any], list[Any]]:
    label = re.sub(r"(?<=\S)\s*<[^<>]*>$", "", text.replace("\0", "")).lstrip("~!")
    if name in ("pep", "rfc"):
        return [nodes.Text(f"{name.upper()} {label}")], []
    is_prose = name in ("ref", "doc", "term", "abbr", "guilabel", "menuselection", "sub", "sup", "emphasis", "strong")
    return [nodes.Text(label) if is_prose else nodes.literal(raw, label)], []
