"""AsciiDoc's first pass: includes, conditions, comments and attributes."""

import re
from collections.abc import Iterator

from rag.errors import DocentError
from rag.ingest.formats.dialects.files import Files, included_part

VERBATIM = re.compile(r"-{4,}|\.{4,}|\+{4,}|```")

_ATTRIBUTE = re.compile(r":(!?)(\w[\w-]*+)(!?):(?: ++(.*))?")
_CONDITION = re.compile(r"(ifdef|ifndef|ifeval|endif)::([^\[]*+)\[(.*)\]")
_INCLUDE = re.compile(r"include::([^\[]++)\[(.*)\]")
_TAG = re.compile(r"\b(tag|end)::([\w.-]++)\[\]")
_COMPARISON = re.compile(r"""\s*+["']?([^"'=!]*+)["']?\s*+([=!])=\s*+["']?([^"']*+)["']?\s*+""")
_BUILT_IN = {"nbsp": " ", "sp": " ", "empty": "", "zwsp": "", "plus": "+", "vbar": "|", "amp": "&", "backend-html5": ""}
_BUILT_IN |= {"lt": "<", "gt": ">", "startsb": "[", "endsb": "]", "apos": "'", "quot": '"', "cpp": "C++", "deg": "°"}
_BUILT_IN |= {"caret": "^", "asterisk": "*", "tilde": "~", "backslash": "\\", "two-colons": "::", "blank": ""}
_UNDERLINE = re.compile(r"([=~^+-])\1{4,}")
_ANTORA = {"partial": "partials", "example": "examples", "page": "pages"}
_MOST_CHARACTERS = 10_000_000


class Preprocessor:
    def __init__(self, files: Files) -> None:
        self.attributes = dict(_BUILT_IN)
        self.unread: list[str] = []
        self.files = files
        self._fence = ""
        self._fills_code = False
        self._added = 0

    def lines(self, text: str, deeper: int = 0) -> Iterator[str]:
        """The headings go `deeper` by so many levels."""
        conditions: list[bool] = []
        comment = ""
        for line in self._joined(text):
            if comment or (not self._fence and re.fullmatch("/{4,}", line)):
                comment = "" if line == comment else comment or line
                continue
            is_shown = not conditions or conditions[-1]
            if condition := _CONDITION.fullmatch(line):
                kind, names, body = condition.groups()
                if kind == "endif":
                    del conditions[-1:]
                    continue
                is_shown = is_shown and self._evaluate(kind, names, body)
                if kind == "ifeval" or not body:
                    conditions.append(is_shown)
                    continue
                line = body
            if not is_shown:
                continue
            if include := _INCLUDE.fullmatch(line):
                yield from self._included(self._filled(include[1]), include[2], deeper)
            else:
                yield from self._line(line, deeper)

    def _joined(self, text: str) -> Iterator[str]:
        """The lines, with an underlined title or a continued attribute as one."""
        lines, at = [*map(str.rstrip, text.split("\n")), ""], 0
        while at < len(lines) - 1:
            line, opens_block, at = lines[at], not at or lines[at - 1][:1] in ("", "["), at + 1
            if not self._fence and opens_block and line[:1].isalnum() and _underlines(lines[at], line):
                line, at = f"{'=' * ('=-~^+'.index(lines[at][0]) + 1)} {line}", at + 1
            elif not self._fence and _ATTRIBUTE.fullmatch(line):
                first = at - 1
                while lines[at - 1].endswith(" \\"):
                    at += 1
                line = " ".join(each.removesuffix(" \\").strip() for each in lines[first:at])
            yield line

    def _line(self, line: str, deeper: int) -> Iterator[str]:
        if self._fence:
            yield self._filled(line) if self._fills_code else line
            if line == self._fence:
                self._fence, self._fills_code = "", False
        elif VERBATIM.fullmatch(line) or line.startswith("```"):
            self._fence = "```" if line[0] == "`" else line
            yield line
        elif entry := _ATTRIBUTE.fullmatch(line):
            self.attributes[entry[2].lower()] = self._filled(entry[4] or "")
            if entry[1] or entry[3]:
                del self.attributes[entry[2].lower()]
        elif not line.startswith("//"):
            self._fills_code = line.startswith("[") and "attributes" in line
            yield ("=" * deeper if re.match("=+ ", line) else "") + self._filled(line)

    def _filled(self, line: str) -> str:
        def value(name: re.Match[str]) -> str:
            return name[0][1:] if name[0][0] == "\\" else self._counted(self.attributes.get(name[1].lower(), name[0]))

        return re.sub(r"\\?\{([\w-]++)\}", value, line)

    def _counted(self, text: str) -> str:
        self._added += len(text)
        if self._added > _MOST_CHARACTERS:
            raise DocentError("its attributes add too much text")
        return text

    def _evaluate(self, kind: str, names: str, body: str) -> bool:
        if kind == "ifeval":
            if sides := _COMPARISON.fullmatch(self._filled(body)):
                return (sides[1].strip() == sides[3].strip()) == (sides[2] == "=")
            self.unread.append(f"the text under ifeval::[{body}] is left out")
            return False
        known = [name in self.attributes for name in re.split("[,+]", names.lower())]
        return (all(known) if "+" in names else any(known)) == (kind == "ifdef")

    def _included(self, target: str, options: str, deeper: int) -> Iterator[str]:
        family, _, name = target.rpartition("$")
        if not (found := self.files.find(name, (_ANTORA.get(family, ""),))):
            self.files.missing.append(target)
            return
        offset = re.search(r"leveloffset=\+?(\d)", options)
        self.files.trail.append(found[0])
        yield from self.lines(_part(found[1].rstrip("\n"), options), deeper + int(offset[1] if offset else 0))
        self.files.trail.pop()


def _underlines(line: str, title: str) -> bool:
    return bool(_UNDERLINE.fullmatch(line)) and abs(len(line) - len(title)) <= 1


def _part(text: str, options: str) -> str:
    """The lines or tagged regions that an include asks for."""
    if not (asked := re.search(r'\b(lines|tags?)=("[^"]*"|[^,]*)', options)):
        return text
    lines, names = text.split("\n"), re.split("[;,]", asked[2].strip('"'))
    if asked[1] == "lines":
        return included_part(text, {"lines": ",".join(names).replace("..-1", "-").replace("..", "-")}) or ""
    kept = []
    inside: set[str] = set()
    wanted, unwanted = {name for name in names if name[:1] != "!"}, {name[1:] for name in names if name[:1] == "!"}
    for line in lines:
        if tag := _TAG.search(line):
            (inside.add if tag[1] == "tag" else inside.discard)(tag[2])
        elif not inside & unwanted and (not wanted or inside & wanted or "**" in wanted or ("*" in wanted and inside)):
            kept.append(line)
    return "\n".join(kept)
