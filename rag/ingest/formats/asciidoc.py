"""AsciiDoc, as Asciidoctor and Antora publish it."""

import csv
import re
from collections.abc import Iterator
from itertools import takewhile

from rag.ingest.formats.asciidoc_source import VERBATIM, Preprocessor
from rag.ingest.formats.cells import Cell, plain_table, table
from rag.ingest.formats.comments import without_comments
from rag.ingest.formats.dialects.files import Files
from rag.ingest.formats.types import Converted, Sibling
from rag.text import decode
from rag.text.markdown import fenced

_NOTICES = ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION")
_HEADING = re.compile(r"(=++|#++) ++(.+)")
_ANCHOR = re.compile(r"\[(?:\[|\w*#|id=[\"']?)([\w:-]++).*\]")
_ITEM = re.compile(r"\s*+(\*{1,5}|-|\.{1,5}|\d++\.|<\d++>) ++(.*)")
_TERM = re.compile(r"([^`]{1,200}?|`[^`]{1,200}`)(?:::++|;;)(?: ++(.*))?")
_DELIMITER = re.compile(r"={4,}|\*{4,}|_{4,}|--|\+|'''|<<<|toc::\[\]")
_CELL = re.compile(r"(?:(?<!\S)(?:(\d{1,3})?(?:\.(\d{1,3}))?([+*]))?[<^>]?(?:\.[<^>])?[adehlms]?)?(?<!\\)\|")
_CODE = re.compile(r"`\+([^`]{1,500})\+`|`([^`]{1,500})`|(?<![\w+])\+(?![\s+])([^+]{1,500})\+(?![\w+])")
_CURLY_QUOTES = re.compile(r'(?<![^\s(])"`([^`]{1,500})`"')
_INLINE = [
    (re.compile(pattern), form)
    for pattern, form in [
        (r"(?<=\w)\*(?=\w)", r"\\*"),
        (r"\(\(\([^()]{1,200}\)\)\)|(?:indexterm|anchor):[\w-]{0,80}\[[^\]]{0,200}\]", ""),
        (r"icon:([\w-]{1,80})\[[^\]]{0,200}\]", r"(\1)"),
        (r"(?<![\w*\\])\*(?![\s*])([^*]{1,500})(?<!\s)\*(?![\w*])", r"**\1**"),
        (r"(?:\[\.[\w. -]{1,80}\]|(?<![\w#/&]))##?(?![\s#])([^#]{1,500})(?<!\s)##?(?!\w)", r"\1"),
        (r"\[\[[\w:.-]{1,200}(?:,[^\]]{0,200})?\]\]| \+$", ""),
        (r"image::?[^\s\[]{1,500}\[([^\],]{0,500})[^\]]{0,500}\]", r"\1"),
        (r"(?:kbd|btn|pass|stem|latexmath):\w{0,9}\[([^\]]{0,500})\]", r"\1"),
        (r"menu:([^\[]{1,80})\[([^\]]{0,200})\]", r"\1 > \2"),
        (r"footnote:[\w-]{0,80}\[([^\]]{0,1000})\]", r" (\1)"),
        (r"xref:([^\s\[]{1,300}?)(?:\.adoc)?\[\]|<<([\w#./:-]{1,200})>>", r"\1\2"),
        (r"xref:[^\s\[]{1,300}\[([^\]]{1,500})\]|<<[\w#./:-]{1,200}, ?([^>]{1,300})>>", r"\1\2"),
        (r"(?:link:|(?=https?://|mailto:))([^\s\[]{1,1000})\[\^?\]", r"\1"),
        (
            r"(?:link:|(?=https?://|mailto:))([^\s\[]{1,1000})\[([^\]^]{1,500}?)\^?(?:, ?\w+=[^\]]{0,99})?\]",
            r"[\2](\1)",
        ),
        (r"\^([^\s^]{1,40})\^", r"^\1"),
        (r"(?=<[/!a-zA-Z])", r"\\"),
    ]
]


def read(path: str, data: bytes, sibling: Sibling) -> Converted:
    source = Preprocessor(Files(sibling, [path]))
    text = "\n".join(_blocks(source.lines(decode(data))))
    return Converted(text.strip(), unread=(*source.files.unread(), *dict.fromkeys(source.unread)))


def _blocks(lines: Iterator[str]) -> Iterator[str]:
    style = anchor = ""  # of the next block
    for line in lines:
        if line.startswith("[") and line.endswith("]") and "] " not in line:
            named = _ANCHOR.fullmatch(line)
            anchor = named[1] if named else anchor
            style = style if line.startswith("[[") else line[1:-1]
            kind = re.split("[.#%,]", line[1:-1])[0]
            yield f"\n**{kind.capitalize()}:**" if kind in _NOTICES else ""
        elif re.match(r"\.[^\s.]", line):
            yield f"\n**{_inline(line[1:])}**\n"
        elif line:
            yield _block(line, lines, style, anchor)
            style = anchor = ""
        else:
            yield ""


def _block(line: str, rest: Iterator[str], style: str, anchor: str) -> str:
    """The block that `line` opens. Its other lines are taken from `rest`."""

    def until(end: str) -> str:
        return "\n".join(takewhile(end.__ne__, rest))

    kind, language, *_ = (part.strip() for part in f"{style},".split(","))
    if kind == "comment":
        until(line if _DELIMITER.fullmatch(line) else "")
        return ""
    if line.startswith("```"):
        return f"\n{fenced(until('```'), line[3:])}\n"
    if VERBATIM.fullmatch(line):
        return f"\n{without_comments(until(line))}\n" if line[0] == "+" else f"\n{fenced(until(line), language)}\n"
    if re.fullmatch("[|,]={3,}", line):
        return f"\n{_table(until(line), style, line[0] == ',' or 'format=csv' in style)}\n"
    if _DELIMITER.fullmatch(line):
        return ""
    if kind in ("source", "listing", "literal"):
        return "\n" + fenced(f"{line}\n{until('')}".rstrip(), language) + "\n"
    if heading := _HEADING.fullmatch(line):
        title = _inline(heading[2].removesuffix(f" {heading[1]}"))
        return f"\n{'#' * min(len(heading[1]), 6)} {title}{f' {{#{anchor}}}' if anchor else ''}\n"
    return _prose(line)


def _prose(line: str) -> str:
    if item := _ITEM.fullmatch(line):
        mark, depth = ("-", len(item[1])) if item[1][0] in "*-" else ("1.", len(item[1]))
        if item[1][0] not in "*-.":
            mark, depth = item[1].strip("<>.") + ".", 1
        return f"{'   ' * (depth - 1)}{mark} {_inline(item[2])}"
    if line[0] in " \t":
        return f"    {line.strip()}"  # Code, unless it continues a paragraph.
    if term := _TERM.fullmatch(line):
        return f"\n**{_inline(term[1])}**: {_inline(term[2] or '')}"
    kind, _, words = line.partition(": ")
    return f"**{kind.capitalize()}:** {_inline(words)}" if kind in _NOTICES else _inline(line)


def _inline(text: str) -> str:
    code: list[str] = []

    def set_aside(span: re.Match[str]) -> str:
        code.append(f"`{span[1] or span[2] or span[3]}`")
        return f"\0{len(code) - 1}\0"

    text = _CURLY_QUOTES.sub(r"“\1”", text.replace("\0", ""))
    text = _CODE.sub(set_aside, re.sub(r"(?<=\w)`'(?=\w)", "’", text))
    for pattern, form in _INLINE:
        text = pattern.sub(form, text)
    return re.sub("\0(\\d+)\0", lambda mark: code[int(mark[1])], text)


def _table(text: str, style: str, is_csv: bool) -> str:
    if is_csv:
        return plain_table(map(_inline, row) for row in csv.reader(text.split("\n")) if row)
    marks, cells, on_first_line = list(_CELL.finditer(text)), [], 0
    first_end = f"{text}\n".find("\n", marks[0].end()) if marks else 0
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        lines = text[mark.end() : following.start() if following else None].split("\n")
        words = _inline(
            " ".join(line for line in lines if not (VERBATIM.fullmatch(line) or line.startswith("[source")))
        )
        count = max(1, int(mark[1] or 1))
        cells += [Cell(words)] * count if mark[3] == "*" else [Cell(words, count, max(1, int(mark[2] or 1)))]
        on_first_line += count if mark.end() <= first_end else 0
    return table(_rows(cells, _width(style) or on_first_line))


def _width(style: str) -> int:
    if not (columns := re.search(r"""cols=("[^"]*"|'[^']*'|[^,]*)""", style)):
        return 0
    if (given := columns[1].strip("\"'")).isdecimal():
        return int(given[:3])
    return sum(int(many[1]) if (many := re.match(r" *(\d{1,3})\*", each)) else 1 for each in re.split("[,;]", given))


def _rows(cells: list[Cell], width: int) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    taken: dict[int, int] = {}  # columns, by row
    for cell in cells:
        while not rows or taken.get(len(rows), 0) >= width:
            rows.append([])
        rows[-1].append(cell)
        for row in range(len(rows), len(rows) + cell.rows):
            taken[row] = taken.get(row, 0) + cell.columns
    return rows
