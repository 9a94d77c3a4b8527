"""A Markdown page while its generator's markup is being read."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from rag.ingest.formats import front_matter
from rag.ingest.formats.dialects.files import Files, included_part
from rag.ingest.sites.site import ANYWHERE, MARKDOWN, Site, extension_of
from rag.text import markdown

_PROSE = (*MARKDOWN, "", ".txt", ".html", ".inc", ".snippet", ".liquid", ".rst")
_RAW = re.compile(r"\{%-?\s*+(end)?raw\s*+-?%\}")
_PARAMETER = re.compile(r"\{\{ *+include\.(\w++) *+\}\}|(?<!\{)\{(?:props\.)?(\w++)\}")


@dataclass
class MarkdownPage:
    files: Files
    site: Site
    generator: str
    variables: Mapping[str, str]
    has_jsx: bool  # Then indented lines are not code.
    flatten: Callable[["MarkdownPage", str], str]

    def included(
        self,
        name: str,
        options: Mapping[str, str],
        folders: Sequence[str] = ("",),
        *,
        as_code: bool = False,
        anywhere: bool = False,
    ) -> str:
        """The Markdown of another file. One that cannot be had is noted, and adds nothing."""
        found = self.files.find(name, folders, anywhere=anywhere)
        if not found or (text := included_part(found[1], options)) is None:
            self.files.missing.append(name)
            return ""
        ending = extension_of(name)
        if as_code or ending not in _PROSE or {"literal", "code"} & options.keys():
            return markdown.fenced(text, options.get("language") or options.get("code") or ending[1:])
        text = _PARAMETER.sub(lambda each: options.get(each[1] or each[2], each[0])[:500], text)
        self.files.trail.append(found[0])
        given = {f"include.{key.lower()}": value for key, value in options.items()}
        text = self.flatten(replace(self, variables={**self.variables, **given}), front_matter.split(text)[1])
        self.files.trail.pop()
        return text.strip("\n")

    def link_to(self, name: str) -> str | None:
        """The path from this page to the page that `name` means."""
        here = posixpath.dirname(self.files.trail[0])
        path = self.site.named(posixpath.normpath(posixpath.join(here, name))) or self.site.named(name)
        if not path:
            self.files.sibling(ANYWHERE + name)  # so that this page is read again when that one appears
        return path and posixpath.relpath(f"/{path}", f"/{here}").replace(" ", "%20")

    def literal_spans(self, text: str) -> list[tuple[int, int]]:
        """Where markup is shown and not obeyed."""
        code = markdown.code_spans(text, indented=not self.has_jsx)
        start, raw = None, []
        for mark in markdown.matches_outside(_RAW, text, code):
            if not mark[1]:
                start = mark.start()
            elif start is not None:
                raw.append((start, mark.end()))
                start = None
        return sorted(code + raw)

    def sub(self, pattern: re.Pattern[str], change: Callable[[re.Match[str]], str], text: str) -> str:
        return markdown.sub_outside_code(pattern, change, text, self.literal_spans)

    def without_escapes(self, text: str) -> str:
        """Takes away what told the generator to show its own markup."""
        text = _RAW.sub("", text) if self.generator == "jekyll" else markdown.sub_outside_code(_RAW, lambda _: "", text)
        text = re.sub(r"(\{\{[<%])/\*(.{0,2000}?)\*/([>%]\}\})", r"\1\2\3", text, flags=re.S)
        return re.sub(r"\\(?=\{\{ ?#)", "", text) if self.generator == "mdbook" else text
