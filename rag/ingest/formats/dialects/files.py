"""Finds the files that a page includes, and the part of each that it asks for."""

import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rag.errors import DocentError
from rag.ingest.formats.types import Sibling
from rag.ingest.sites.site import ANYWHERE
from rag.text import decode, shorten

_MAX_FILES = 1000
_MAX_BYTES = 10_000_000
_MAX_DEPTH = 20

# How mdBook, VitePress, MkDocs and others mark a part of a file.
_MARKER = re.compile(
    r"ANCHOR(?:_END)?: *(?P<a>[\w-]+)|#(?:end)?region\b *(?P<b>[\w-]*)|-8<-+ *\[ *(?:start|end) *: *(?P<c>[\w-]+) *\]"
)
_RANGE = re.compile(r"(\d{0,9})(?:([-:])(\d{0,9}))?")


@dataclass
class Files:
    """Every file comes through `sibling`, which refuses what is outside the source, restricted or secret."""

    sibling: Sibling
    trail: list[str]  # from the page to the file that is being read
    missing: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # the conditions that could not be worked out
    _count: int = 0
    _bytes: int = 0

    def find(self, name: str, folders: Sequence[str] = ("",), *, anywhere: bool = False) -> tuple[str, str] | None:
        """The path and text of `name`, which may lie in one of `folders`. A file does not include itself."""
        for path in [*dict.fromkeys(self._candidates(name, folders)), *([ANYWHERE + name] if anywhere else [])]:
            if (data := self.sibling(path)) is None:
                continue
            if path in self.trail:
                return path, ""
            self._count += 1
            self._bytes += len(data)
            if self._count > _MAX_FILES or self._bytes > _MAX_BYTES or len(self.trail) > _MAX_DEPTH:
                raise DocentError("it includes too many partials")
            try:
                return path, decode(data)
            except DocentError:  # not text
                return None
        return None

    def unread(self) -> tuple[str, ...]:
        notes = (
            (self.missing, "what it includes from {} is left out: not in the source, or not to be read"),
            (self.undecided, "what depends on {} is left out: only building the site can tell whether it is shown"),
        )
        return tuple(note.format(shorten(", ".join(dict.fromkeys(names)), 200)) for names, note in notes if names)

    def _candidates(self, name: str, folders: Sequence[str]) -> Iterator[str]:
        """Each generator has its own root, and the source may lie above or below it."""
        here = posixpath.dirname(self.trail[-1])
        rooted = re.sub(r"^(?:@site|@|~)?/+", "", name)
        bases = [here]
        if not name.startswith(("./", "../")):
            while bases[-1]:
                bases.append(posixpath.dirname(bases[-1]))
        if rooted != name:
            bases.reverse()
        paths = [posixpath.join(base, folder, rooted) for base in bases for folder in folders]
        if not name.startswith(("./", "../")) and "/" in rooted:
            paths.append(rooted.partition("/")[2])
        for path in map(posixpath.normpath, paths):
            if path != "." and not path.startswith(("../", "/")) and path != ".." and "\0" not in path:
                yield path


def included_part(text: str, options: Mapping[str, str]) -> str | None:
    """The part of `text` that an include's options name. None if it is not there: the rest may not be for readers."""
    part: str | None = text
    if name := options.get("part", "").strip():
        part = _lines(text, name) if re.fullmatch(r"[\d:, -]+", name) else _region(text, name)
    elif name := options.get("pyobject", "").rpartition(".")[2]:
        found = re.search(rf"^( *)(?:async def|def|class) {re.escape(name)}\b.*\n?(?:(?:\1[ )].*)?\n)*", text, re.M)
        part = found[0] if found else None
    if part is None:
        return None
    if {"start-line", "end-line"} & options.keys():
        first, last = (re.fullmatch(r"-?\d{1,9}", options.get(key, "")) for key in ("start-line", "end-line"))
        part = "\n".join(part.splitlines()[int(first[0]) if first else None : int(last[0]) if last else None])
    for key in ("start-after", "start", "start-at", "end-before", "end", "end-at"):
        if mark := options.get(key, "").strip("\"'"):
            before, found_mark, after = part.partition(mark)
            if not found_mark:
                return None
            kept = mark if key.endswith("-at") else ""
            part = kept + after if key.startswith("start") else before + kept
    part = _lines(part, options["lines"]) if options.get("lines") else part
    return textwrap.dedent("\n".join(line for line in part.split("\n") if not _MARKER.search(line))).strip("\n")


def _lines(text: str, ranges: str) -> str:
    lines, chosen = text.split("\n"), []
    for each in ranges.replace(" ", "").split(",")[:20]:
        if found := _RANGE.fullmatch(each):
            first = max(1, int(found[1] or 1))
            chosen += lines[first - 1 : int(found[3] or len(lines)) if found[2] else first]
    return "\n".join(chosen)


def _region(text: str, name: str) -> str | None:
    """Between two markers, or else under a heading, or the paragraph that Obsidian marks with ^name."""
    lines = text.split("\n")
    marks = [(at, mark[mark.lastindex or 0]) for at, line in enumerate(lines) if (mark := _MARKER.search(line))]
    if own := [at for at, each in marks if each == name]:
        ends = own[1:] or [at for at, each in marks if at > own[0] and not each] or [len(lines)]
        return "\n".join(lines[own[0] + 1 : ends[0]])
    if name.startswith("^"):
        return next((block for block in text.split("\n\n") if block.rstrip().endswith(name)), None)
    words = r"[\W_]+".join(map(re.escape, re.findall(r"[^\W_]+", name)))
    heading = re.search(rf"^(#{{1,6}}) +{words}[^\w\n]*$", text, re.M | re.I)
    if not heading:
        return None
    return re.split(rf"\n#{{1,{len(heading[1])}}} ", text[heading.start() :], maxsplit=1)[0]
