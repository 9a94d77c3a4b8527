"""reStructuredText, with Sphinx's roles and directives reduced to their words."""

import re
from collections.abc import Sequence
from typing import Any

from bs4 import BeautifulSoup
from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives, roles
from docutils.readers import standalone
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
_ERROR = 3  # a level of docutils' messages
_LAYOUT = {"only", "container", "grid", "rstclass", "cssclass", "class", "tabularcolumns", "role", "defaultrole"}
_NATIVE = {"table", "list-table", "csv-table", "replace", "unicode", "image", "figure"}


def read(data: bytes) -> Converted:
    text = decode(data)
    for name in set(re.findall(r"\.\. +([\w:-]+?) ?::", text.lower())) - _NATIVE:
        directives.register_directive(name, _AnyDirective)
    for name in set(re.findall(r":([\w:-]{1,40}):`", text.lower())):
        roles.register_local_role(name, _any_role)
    reader = _Reader()
    body = publish_parts(text, reader=reader, writer="html5", settings_overrides=_SETTINGS)["body"]
    page = BeautifulSoup(body, "lxml")
    for literal in page.select("span.literal"):
        literal.name = "code"
    for problem in page.select('a[href^="#id"]:has(.problematic)'):
        problem.unwrap()
    return Converted(to_markdown(page), unread=reader.unread)


class _Reader(standalone.Reader):  # type: ignore[type-arg]
    """Keeps a malformed table as it was typed, and names whatever else docutils drops."""

    unread: tuple[str, ...] = ()

    def parse(self) -> None:
        super().parse()
        assert self.document is not None
        for message in list(self.document.findall(nodes.system_message)):
            cause, source = message[0].astext().split("\n")[0], message.next_node(nodes.literal_block)
            if source and message["level"] >= _ERROR and "table" in cause:
                message.replace_self(source)
            elif source and "underline" not in cause and "overline too short" not in cause:
                self.unread += (f"{source.astext().partition(chr(10))[0]} ({cause})",)
        for field in list(self.document.findall(nodes.field)):
            if not field[1].children:  # a switch of Sphinx's, such as :orphan:
                field.parent.remove(field)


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
            caption = [nodes.paragraph("", options["caption"])] if options.get("caption") else []
            return [*caption, nodes.literal_block(code, code, classes=[f"highlight-{argument}"])] if code else []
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
