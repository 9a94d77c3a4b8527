"""Fills in the includes that have a syntax of their own. Those that are spelled as directives are read as such."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import partial

from rag.ingest.formats.dialects.directives import indented
from rag.ingest.formats.dialects.files import included_part
from rag.ingest.formats.dialects.page import MarkdownPage
from rag.ingest.sites.site import MARKDOWN, extension_of
from rag.text import markdown


@dataclass(frozen=True)
class _Syntax:
    pattern: str  # with the groups `file` and, perhaps, `part` and `lines`
    is_code: bool = False
    in_fences: str = ""  # the generator that obeys it inside a code block too
    anywhere: bool = False
    folders: tuple[str, ...] = ("",)


_MARGIN = r"^[ \t]*+"
_ABOVE = ("", "..", "../..", "../../..")  # for paths that start from the config, wherever the page lies
_SYNTAXES = (
    _Syntax(rf"{_MARGIN}-+8<-+ +([\"'])(?P<file>(?:https?:)?[^:\n]+?)(?::(?P<part>.*?))?\1 *$", in_fences="mkdocs"),
    _Syntax(
        r"\{!\+?>? *+(?P<file>[^\s!{}]++)(?: *\[ln:(?P<lines>[\d,-]+)\])? *!(?:lines=[\d -]+)?\}",
        in_fences="mkdocs",
        folders=_ABOVE,
    ),
    _Syntax(rf"{_MARGIN}\{{\* +(?P<file>\S++)(?: +ln\[(?P<lines>[\d:,]+)\])?.*\*\}} *$", is_code=True, folders=_ABOVE),
    _Syntax(
        r"(?<!\\)\{\{ *#(?:rustdoc_)?include +(?P<file>[^\s:{}]++)(?::(?P<part>[\w:-]*))? *\}\}", in_fences="mdbook"
    ),
    _Syntax(r"(?<!\\)\{\{ *#playground +(?P<file>[^\s:{}]++)[^{}\n]*\}\}", is_code=True),
    _Syntax(rf"{_MARGIN}<<< +(?P<file>[^\s#{{\[]*[./][^\s#{{\[]++)(?:#(?P<part>[\w-]+))?.*$", is_code=True),
    _Syntax(r"\{@include: *+(?P<file>[^\s#{}]++)(?:#(?P<part>[\w-]+))?(?:\{(?P<span>\d*,\d*)\})? *\}"),
    _Syntax(r"!\[\[(?P<file>[^\[\]|#\n]++)(?:#(?P<part>[^\[\]|\n]*+))?(?:\|[^\[\]\n]*+)?\]\]", anywhere=True),
)
_SNIPPET_LIST = re.compile(r"^([ \t]*+)-+8<-+ *\n((?:[ \t]*+(?!-+8<)\S*+ *\n){1,100}+)\1-+8<-+ *$", re.M)
_SECTION_MARK = re.compile(r"^.{0,40}-8<-+ *\[ *(?:start|end) *:.*\n?", re.M)
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|webm|wav|ogg|mov|canvas|base)$", re.I)


def filled(text: str, page: MarkdownPage) -> str:
    if "8<" in text:
        text = page.sub(_SECTION_MARK, lambda _: "", page.sub(_SNIPPET_LIST, _one_to_a_line, text))
    for syntax in _SYNTAXES:
        if (pattern := re.compile(syntax.pattern, re.M)).search(text):
            text = pattern.sub(partial(_fill, syntax, page, markdown.code_spans(text)), text)
    return text


def _one_to_a_line(block: re.Match[str]) -> str:
    return "\n".join(f'{block[1]}--8<-- "{name}"' for name in block[2].split() if not name.startswith(";"))


def _fill(syntax: _Syntax, page: MarkdownPage, code: list[tuple[int, int]], found: re.Match[str]) -> str:
    text, start, name = found.string, found.start(), found["file"].strip()
    options = {key: value for key, value in found.groupdict().items() if value and key != "file"}
    if "span" in options:
        options["lines"] = options.pop("span").replace(",", "-")
    before = text[max(0, start - 100) : start].rpartition("\n")[2]
    lead = found[0][: len(found[0]) - len(found[0].lstrip())]
    margin = "" if before.strip(" \t>") else before + lead
    at = bisect(code, (start, len(text))) - 1
    if at >= 0 and start < code[at][1]:
        if not syntax.in_fences or "\n" not in text[code[at][0] : start]:
            return found[0]
        file = page.files.find(name, syntax.folders)
        if not file or (part := included_part(file[1], options)) is None:
            if page.generator != syntax.in_fences or not page.site.options:
                return found[0]  # It may be an example.
            page.files.missing.append(name)
            return ""
        return lead + part.replace("\n", f"\n{margin}")
    if syntax.anywhere:
        if _ATTACHMENT.search(name):
            return ""
        name += "" if extension_of(name) in MARKDOWN else ".md"
    part = page.included(name, options, syntax.folders, as_code=syntax.is_code, anywhere=syntax.anywhere)
    return lead + indented(part, margin).removeprefix(margin)
