"""reStructuredText, with Sphinx's roles and directives reduced to their words."""

import re
from collections.abc import Sequence
from typing import Any

from bs4 import BeautifulSoup
from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives, roles
from docutils.statemachine import StringList

from rag.ingest.formats.dialects.directives import CODE, LEADS, NOTICES, SILENT, key_of
from rag.ingest.formats.dialects.sphinx import OPTION, holds_for_html, role_words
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
_LAYOUT = {"only", "container", "grid", "rstclass", "cssclass", "class", "tabularcolumns", "role", "defaultrole"}
_NATIVE = {"table", "list-table", "csv-table", "replace", "unicode", "image", "figure"}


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
        name, lines = key_of(self.name), list(self.content)
        if name in SILENT or name in ("highlight", "include", "literalinclude"):
            return []
        has_argument = lines and self.block_text.split("\n")[0].partition("::")[2].strip()
        argument = lines.pop(0) if has_argument and name not in NOTICES else ""
        options = {}
        while lines and (option := OPTION.match(lines[0])):
            options[option[1]] = option[2]
            del lines[0]
        if "hide" in options or (name == "only" and not holds_for_html(argument)):
            return []
        if name in CODE:
            code = "\n".join(lines).strip("\n") or ("" if name == "codeblock" else argument)
            return [nodes.literal_block(code, code, classes=[f"highlight-{argument}"])] if code else []
        box = nodes.container()
        kind = LEADS.get(name) or (f"{name.capitalize()}:" if name in NOTICES else "")
        if details := ", ".join(f"{key} {options[key]}" for key in ("type", "default", "value") if options.get(key)):
            argument += f" ({details.replace('``', '')})"
        if name not in _LAYOUT and (lead := f"{kind} {argument}".strip()):
            box += nodes.paragraph("", "", nodes.strong(lead, "", *self.state.inline_text(lead, self.lineno)[0]))
        self.state.nested_parse(StringList(lines, "page"), self.content_offset, box)
        return [box]


def _any_role(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[Any], list[Any]]:
    words, is_code = role_words(name, text.replace("\0", ""))
    if name == "doc":
        target = text.rpartition("<")[2].rstrip(">")
        return [
            nodes.reference(raw, words.rpartition("/")[2] if words == target else words, refuri=f"{target}.rst")
        ], []
    return [nodes.literal(raw, words) if is_code else nodes.Text(words)], []
