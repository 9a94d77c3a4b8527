"""Reads the directives that take whole lines: a body that is indented, or lies between two fences."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property

from rag.ingest.formats.dialects import directives
from rag.ingest.formats.dialects.directives import CODE, NOTICES, Directive, indented, key_of, shown
from rag.ingest.formats.dialects.page import MarkdownPage
from rag.ingest.formats.dialects.sphinx import OPTION
from rag.ingest.sites.anchors import NO_ANCHOR
from rag.text import markdown

_DEEPEST = 20
_ANY = re.compile(r"^[ \t]*+(?:!!!|\?\?\?|===[+!]* +\"|:::|///|(?:`{3,}+|~{3,}+) ?(?:\{|mdx-code-block|ad))", re.M)
_OPENINGS = [
    re.compile(pattern)
    for pattern in (
        r'(?:!!!|\?\?\?\+?) *(?P<name>\w[\w-]*+)[\w -]*+(?:"(?P<title>.*)")?',  # MkDocs
        r'\?\?\?\+? +"(?P<title>.*)"',  # a fold of no kind
        r'===[+!]* +"(?P<title>.*)"',
        r"(?P<fence>/{3,}) *(?P<name>[a-z][\w-]*+) *(?:\| *(?P<title>.*))?",
        r"(?P<fence>:{3,}|`{3,}|~{3,}) ?\{(?P<name>[a-zA-Z][\w:-]*+)\}(?P<myst> *)(?P<title>.*)",  # MyST
        r"(?P<fence>`{3,})(?P<name>mdx-code-block)",  # Docusaurus
        r"(?P<fence>`{3,}|~{3,})(?:admonish +|ad-)(?P<name>\w++)(?:.*?\"(?P<title>.*?)\")?.*",  # mdBook, Obsidian
        r"(?P<fence>:{3,})(?P<name>[\w-]++)(?:\[(?P<title>.*)\])?(?:\{.*\})?",
        r"(?P<fence>:{3,}) *(?P<name>\w[\w.:-]*+)(?: +(?P<title>.*?))?(?: ?\{[^{}]*\})?",  # VitePress
        r"(?P<fence>:{3,}) *\{ *[.#](?:callout-)?(?P<name>[\w-]++).*\}",  # Pandoc
    )
]
_RST = re.compile(r"\.\. +(?P<name>[\w:-]+?)::(?P<myst> *)(?P<title>.*)")
_HEADING = re.compile(r"^#{1,6} .*[^}\n]$", re.M)
_YAML_OPTION = re.compile(r" {4}([\w-]+): *(.*)")


def unboxed(text: str, page: MarkdownPage, depth: int = 0, *, is_rst: bool = False) -> str:
    if depth > _DEEPEST or not (is_rst or _ANY.search(text)):
        return text
    return _Lines(text.split("\n"), page, depth, [_RST] if is_rst else _OPENINGS).read()


@dataclass
class _Lines:
    lines: list[str]
    page: MarkdownPage
    depth: int
    openings: list[re.Pattern[str]]
    at: int = 0

    def read(self) -> str:
        parts, fence = [], ""
        while self.at < len(self.lines):
            line, self.at = self.lines[self.at], self.at + 1
            words, margin = line.strip(), _indent(line)
            opening = None
            if not fence and len(words) < 500:
                opening = next(filter(None, (each.fullmatch(words) for each in self.openings)), None)
            if opening and not (margin >= 4 and self.at - 1 in self._code):
                box = self._box(opening.groupdict(), margin).strip("\n")
                parts.append(indented(f"\n{box}\n", " " * margin))
            elif fence or not re.fullmatch(":{3,}", words) or margin >= 4:
                fence = markdown.fence_after(line, fence)
                parts.append(line)
        return "\n".join(parts)

    @cached_property
    def _code(self) -> set[int]:
        return set() if self.page.has_jsx else markdown.indented_code_lines("\n".join(self.lines))

    @cached_property
    def _last(self) -> dict[str, int]:
        """Where each sign last closes a box."""
        return {line.strip()[0]: at for at, line in enumerate(self.lines) if re.fullmatch(r"\s*[:/]{3,}\s*", line)}

    def _box(self, found: dict[str, str], margin: int) -> str:
        name, title, fence = found.get("name") or "tab", found.get("title") or "", found.get("fence", "")
        key, is_myst = key_of(name), "myst" in found
        if fence[:1] in (":", "/") and ("." in name or self._last.get(fence[0], 0) < self.at):
            if fence[0] == "/":
                return self.lines[self.at - 1].strip()
            if not directives.is_known(name):  # mkdocstrings names an object, and indents its options
                self._indented(margin)
                return f"`{name}`"
        lines = self._fenced(fence, margin) if fence else self._indented(margin)
        options = _options(lines, is_myst, fence.startswith("/"))
        body = "\n".join(lines).strip("\n")
        if "hide" in options:
            return ""
        if key == "evalrst":
            body = re.sub(r"(?<![\w`]):([\w:-]+):(?=`)", r"{\1}", body)
            return unboxed(body, self.page, self.depth + 1, is_rst=True)
        is_unknown = is_myst and not directives.is_known(name) and ":" not in name
        if is_unknown and body and (fence[:1] in ("`", "~") or key.endswith("example")) and "card" not in key:
            return markdown.fenced(body, "" if "-" in name else name)
        if is_myst and title and (key in NOTICES or key == "seealso"):  # Its first line is not a title.
            title, body = "", f"{title}\n{body}"
        if not fence and not is_myst and key != "tab" and key not in NOTICES:  # MkDocs takes any word as a kind.
            name, title = "admonition", title or name.capitalize()
        if key_of(name) not in CODE:
            if is_myst:  # A heading in a directive opens no section.
                body = markdown.sub_outside_code(_HEADING, lambda line: f"{line[0]} {{#{NO_ANCHOR}}}", body)
            inner = unboxed(body, self.page, self.depth + 1, is_rst=self.openings == [_RST])
            body = _labelled_code(inner) if key == "codegroup" else inner
        name = "div" if key == "raw" and not is_myst else name  # VitePress shows what it holds.
        return shown(Directive(name, (title,) if title else (), options, body), self.page)

    def _indented(self, margin: int) -> list[str]:
        start, fence = self.at, ""
        while self.at < len(self.lines):
            line = self.lines[self.at]
            if line.strip() and _indent(line) <= margin and not fence:
                break
            fence, self.at = markdown.fence_after(line, fence), self.at + 1
        lines = self.lines[start : self.at]
        cut = min(margin + 4, next((_indent(line) for line in lines if line.strip()), 0))
        return [_outdented(line, cut) for line in lines]

    def _fenced(self, fence: str, margin: int) -> list[str]:
        start, depth, code = self.at, 1, ""
        while depth and self.at < len(self.lines):
            words, self.at = self.lines[self.at].strip(), self.at + 1
            if not code and words.startswith(fence):
                if not words.strip(fence[0]):
                    depth -= 1
                elif fence[0] in ":/":
                    depth += 1
            elif fence[0] in ":/":
                code = markdown.fence_after(words, code)
        return [_outdented(line, margin) for line in self.lines[start : self.at - (not depth)]]


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _outdented(line: str, cut: int) -> str:
    return " " * (_indent(line) - cut) + line.lstrip() if cut else line


def _options(lines: list[str], is_myst: bool, is_yaml: bool) -> dict[str, str]:
    """Takes them off the top of `lines`."""
    if is_myst and lines[:1] == ["---"] and "---" in lines[1:]:
        end = lines.index("---", 1)
        block, lines[: end + 1] = textwrap.dedent("\n".join(lines[1:end])), []
        return dict(re.findall(r"(?m)^([\w-]+): *(.*)", block))
    options, count = {}, 0
    for line in lines if is_myst or is_yaml else ():
        if not (option := (OPTION if is_myst else _YAML_OPTION).match(line)):
            break
        options[option[1]], count = option[2] or "", count + 1
    del lines[:count]
    return options


def _labelled_code(text: str) -> str:
    """In a VitePress code group, each block has its tab's label in brackets."""
    return re.sub(r"(?m)^(`{3,}[^\[\n]*)\[(.*)\] *$", lambda top: f"\n**{top[2]}**\n\n{top[1].rstrip()}", text)
