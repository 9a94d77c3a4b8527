"""Takes out of Markdown what its rendered page does not show: comments and hidden elements."""

import re
from functools import cached_property

from rag.ingest.formats.types import MARK
from rag.text.markdown import indented_code_lines

# Code is matched too, so that whichever opens first wins.
_OPENING = re.compile(
    r"^[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(?P<fence>`{3,}+(?![^\n`]*+`)|~{3,}+).*+"
    r"|\\[\\`<%{]|(?P<ticks>`++)|(?P<raw>\{%-?\s*+raw\s*+-?%\})"
    r"|(?P<html><!--)|(?P<obsidian>(?<![\d%])%%|(?<=\d)%%(?=\w))|(?P<jsx>\{\s*+/\*)|(?P<kramdown>\{::comment\})"
    r"|(?P<liquid>\{%-?\s*+comment\s*+-?%\})|(?P<liquid_line>\{%-?\s*+#)"
    r"|(?P<definition>^[ \t]*+\[(?://|comment)\]: *+(?:#|<>).*+)"
    r"|<(?P<tag>[a-z][a-z\d]*+)(?P<attributes>\s[^<>]*+)?>",
    re.M,
)
_CLOSING = {
    "raw": r"\{%-?\s*+endraw\s*+-?%\}",
    "html": r"(?<=<!--)-?>|--!?>",
    "obsidian": "%%",
    "jsx": r"\*/\s*+\}",
    "kramdown": r"\{:/(?:comment)?\}",
    "liquid": r"\{%-?\s*+endcomment\s*+-?%\}",
    "liquid_line": r"%\}",
}
_UNSEEN_TAGS = ("script", "style", "template")
_HIDING_STYLE = re.compile(r"(?i)style\s*+=.{0,500}?(?:display\W{1,6}none|visibility\W{1,6}hidden)", re.S)
_HIDDEN = re.compile(r"\shidden(?![\w-]|=[\"']?until-found|=\{false)")
_QUOTED = re.compile(r"(?<!hidden)=\s*+(?:\"[^\"]*+\"|'[^']*+')")
_BOX = re.compile(r"^([ \t]*+)(?:!!!|\?\?\?|===[+!]* +\").*", re.M)
_LINE_END = re.compile(r"[ \t]*+\n")
_PARAGRAPH_END = r"\n[ \t>]*+(?:\n|```|~~~|<!--|%%|[-*+#] )"

# In a class or role, the sign of a part that a reader can open.
OPENABLE = re.compile(
    r"(?i)(?<![a-z])(?:tab(?:s|bed|panel?|content|item)?|accordion|collaps\w+|spoiler|answer)(?![a-z])"
)


def without_comments(text: str, *, has_indented_code: bool = True, keeps_marks: bool = False) -> str:
    return _Page(text, has_indented_code).shown(keeps_marks)


class _Page:
    def __init__(self, text: str, has_indented_code: bool) -> None:
        self._text = text
        self._has_indented_code = has_indented_code
        self._found: dict[str, re.Match[str] | None] = {}
        self._unclosed: set[str] = set()
        self._line = self._counted = 0

    def shown(self, keeps_marks: bool) -> str:
        text, parts, done, at = self._text, [], 0, 0
        while opening := _OPENING.search(text, at):
            if opening.lastgroup in ("fence", "ticks", "raw", None):
                at = self._code_end(opening)
            elif keeps_marks and MARK.match(text, opening.start()):
                at = opening.end()
            elif (end := self._hidden_end(opening)) and not self._is_indented_code(opening.start()):
                start, at = opening.start(), end
                if self._starts_line(start) and (rest := _LINE_END.match(text, end)):
                    # The whole line goes, as an empty one would end a table or list.
                    start, at = max(done, text.rfind("\n", 0, start) + 1), rest.end()
                parts.append(text[done:start])
                done = at
            else:
                at = opening.end()
        return "".join([*parts, text[done:]])

    def _next(self, pattern: str, start: int) -> re.Match[str] | None:
        """Remembered, so that many openings do not each search the rest of the page."""
        if pattern not in self._found or ((found := self._found[pattern]) and found.start() < start):
            self._found[pattern] = re.compile(pattern, re.M).search(self._text, start)
        return self._found[pattern]

    def _code_end(self, opening: re.Match[str]) -> int:
        start = opening.end()
        if fence := opening["fence"]:
            closing = self._next(rf"^[ \t>]*+{fence[0]}{{{len(fence)},}}+[ \t]*+$", start)
            if not closing:  # One in a quote or list ends with it.
                return len(self._text) if opening[0].startswith(fence) else start
        elif opening["ticks"]:
            closing = self._next(rf"(?<!`)`{{{len(opening[0])}}}(?!`)", start)
            closing = closing if closing and self._in_one_paragraph(start, closing.start()) else None
        else:
            closing = self._next(_CLOSING["raw"], start) if opening["raw"] else None
        return closing.end() if closing else start

    def _hidden_end(self, opening: re.Match[str]) -> int | None:
        """None where the marker is mere text, as in "write %% for a percent sign"."""
        kind, start = opening.lastgroup or "", opening.end()
        if opening["tag"]:
            return self._element_end(opening["tag"], start) if _is_hidden(opening) else None
        if kind == "definition":
            return start
        opens_line = self._starts_line(opening.start())
        if not (closing := self._next(_CLOSING[kind], start)):
            runs_on = opens_line and (kind != "obsidian" or self._text[start : start + 1].isspace())
            return len(self._text) if runs_on else None
        if kind == "obsidian" and not opens_line and not self._in_one_paragraph(start, closing.start()):
            ends_line = not self._text[closing.end() : closing.end() + 80].partition("\n")[0].strip()
            follows_sentence = (
                self._text[max(0, opening.start() - 2) : opening.start()].rstrip().endswith((".", "!", "?"))
            )
            return closing.end() if ends_line or follows_sentence or self._text[start].isalpha() else None
        return closing.end()

    def _element_end(self, name: str, start: int) -> int | None:
        if name in self._unclosed:
            return None
        depth = 1
        for tag in re.compile(rf"<(/?){name}(?:\s[^<>]*+)?(?<!/)>").finditer(self._text, start):
            depth += -1 if tag[1] else 1
            if not depth:
                return tag.end()
        self._unclosed.add(name)
        return None

    def _in_one_paragraph(self, start: int, end: int) -> bool:
        gap = self._next(_PARAGRAPH_END, start)
        return not gap or gap.start() >= end

    def _starts_line(self, at: int) -> bool:
        return not self._text[max(0, at - 80) : at].rpartition("\n")[2].strip(" \t>")

    def _is_indented_code(self, at: int) -> bool:
        self._line += self._text.count("\n", self._counted, at)
        self._counted = at
        return self._has_indented_code and self._line in self._code_lines

    @cached_property
    def _code_lines(self) -> set[int]:
        """The body of an admonition or tab is indented too, as that of a list item is."""
        return indented_code_lines(_BOX.sub(r"\1-   box", self._text))


def _is_hidden(tag: re.Match[str]) -> bool:
    attributes = tag["attributes"] or ""
    if attributes.endswith("/"):
        return False
    is_hiding = _HIDING_STYLE.search(attributes) or _HIDDEN.search(_QUOTED.sub("", attributes))
    return tag["tag"] in _UNSEEN_TAGS or bool(is_hiding and not OPENABLE.search(attributes))
