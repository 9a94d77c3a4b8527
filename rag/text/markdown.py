"""Markdown as blocks, and as plain text for the models."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Ranges = list[tuple[int, int]]

LINK = re.compile(
    r"(?P<image>!?)\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,500})\]"
    r"\(\s*+(?P<target><[^<>\n]*>|(?:[^()\s]|\([^()\s]*\))*)(?:\s+\"[^\"\n]*\")?\s*\)"
)
_CODE = re.compile(
    r"^[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(`{3,}+|~{3,}+)[^\n`]*+\n.*?(?:^[ \t>]*\1[`~]*[ \t]*$|\Z)"
    r"|(?<![`\\])(`{1,4}+)(?:[^`\n]++|(?!\2(?!`))`++|\n(?=[ \t]*+[^\s`#|*>-])){1,40}+\2(?!`)",
    re.S | re.M,
)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
# Only the tags of HTML itself: <your-token> and List<T> are text.
_TAG = re.compile(
    r"(?<!\\)<(?P<closing>/?)(?P<name>a|abbr|b|big|blockquote|br|center|code|dd|details|div|dl|dt|em|figcaption|figure|font|h[1-6]|hr|i|img|kbd"
    r"|li|ol|p|pre|section|small|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|u|ul|article|aside|audio|button"
    r"|caption|cite|col|colgroup|del|footer|form|header|iframe|input|ins|label|main|mark|nav|option|picture|s|samp"
    r"|select|source|svg|path|textarea|tfoot|tt|var|video|wbr)(?P<rest>(?:\s[^<>]{0,2000})?/?)>"
)
_WORD_PARTS = {"a", "abbr", "b", "code", "em", "font", "i", "kbd", "mark", "span", "strong", "sub", "sup", "u", "wbr"}
_NEVER_CLOSED = {"br", "hr", "wbr", "p", "li", "td", "th", "tr", "dd", "dt"}
_POWER = re.compile(r"(?<=\w)<sup>(?=[-+\u2212]?\w{1,9}</sup>)(?!(?:st|nd|rd|th)<)")
_HTML_LINK = re.compile(r"<a\s[^<>]{0,300}?href=\"([^\"\s]++)\"[^<>]*+>([^<>\[\]\n]++)</a>")
_HEADING_ID = re.compile(r"\{:?\s*#([\w.:%-]++)[^{}]*\}\s*$")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_DECORATION = re.compile(r"^[ \t]*(?:```|~~~).*$|[-=_*|: ]{4,}|\*\*|`|(?<=https://)www\.|https?://", re.M)


@dataclass(frozen=True)
class Block:
    kind: str  # heading, fence, table, paragraph, bullet_list...
    text: str  # as written; of a heading, its words alone
    level: int = 0  # of a heading


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])


def parse(markdown: str) -> tuple[list[Block], dict[str, str]]:
    """The top-level blocks, and the targets of reference links by their upper-case labels."""
    found: dict[str, dict[str, dict[str, str]]] = {}
    lines, tokens = markdown.split("\n"), _parser().parse(markdown, found)
    blocks = []
    for position, token in enumerate(tokens):
        if token.level or not token.map or token.type == "hr":
            continue
        if token.type == "heading_open":
            blocks.append(Block("heading", tokens[position + 1].content, int(token.tag[1])))
        else:
            blocks.append(Block(token.type.removesuffix("_open"), "\n".join(lines[slice(*token.map)]).rstrip()))
    return blocks, {label: link["href"] for label, link in found.get("references", {}).items()}


def tables_as_lists(text: str) -> str:
    """Chats show a table as raw pipes, so each row becomes a list item that names its columns."""
    if "|" not in text:
        return text
    lines = re.split(r"\r\n?|\n", text)
    tables: list[tuple[list[int], list[list[str]]]] = []
    for token, following in pairwise(_parser().parse(text)):
        if token.type == "table_open" and token.map:
            tables.append((token.map, []))
        elif token.type == "tr_open":
            tables[-1][1].append([])
        elif token.type in ("th_open", "td_open"):
            tables[-1][1][-1].append(re.sub(r"<br ?/?>", " ", following.content).strip())
    for (start, end), (header, *rows) in reversed(tables):
        margin = lines[start + 1][: -len(lines[start + 1].lstrip("> \t"))]  # of a quote, or of a list item
        items = [_row_as_item(header, row) for row in rows if any(row)] or [[" · ".join(header)]]
        lines[start:end] = [margin + line for item in items for line in item]
    return "\n".join(lines) if tables else text


def _row_as_item(header: list[str], row: list[str]) -> list[str]:
    cells = [f"{name}: {cell}" if name else cell for name, cell in zip(header, row, strict=True) if cell]
    if row[0]:
        title = row[0] if re.search(r"[*`]", row[0]) else f"**{row[0]}**"
        cells[0] = f"{header[0]}: {title}" if header[0] else title
    return [f"- {cells[0]}", *(f"  - {cell}" for cell in cells[1:])]


def outside_code(markdown: str, change: Callable[[str], str]) -> str:
    """`markdown` with `change` applied to everything but code."""
    parts, start = [], 0
    for code in _CODE.finditer(markdown):
        parts += [change(markdown[start : code.start()]), code[0]]
        start = code.end()
    return "".join([*parts, change(markdown[start:])])


def without_html(markdown: str) -> str:
    """Drops what a reader of the page would not see: comments and tags."""
    if "<" not in markdown:
        return markdown
    if markdown.lstrip().startswith("<!--"):  # A comment that opens a block may hold code.
        markdown = _COMMENT.sub("", markdown, count=1)
    closed = set(re.findall(r"</(\w+)>", markdown))

    def blank(tag: re.Match[str]) -> str:
        name, rest = tag["name"], tag["rest"]
        opens_block = not tag.start() or tag.string[tag.start() - 1] in "\n>"
        is_tag = tag["closing"] or "=" in rest or rest.endswith("/") or name in closed or name in _NEVER_CLOSED
        if not is_tag and not (opens_block and tag.string[tag.end() : tag.end() + 1] in ("", "\n", "<")):
            return tag[0]  # a placeholder, as in "/verify <code>"
        return "" if name in _WORD_PARTS else " "

    def shown(prose: str) -> str:
        return _TAG.sub(blank, _HTML_LINK.sub(r"[\2](\1)", _POWER.sub("^", _COMMENT.sub("", prose))))

    return outside_code(markdown, shown).strip("\n")


def plain(markdown: str) -> str:
    """The words alone, on one line."""
    text = LINK.sub(lambda link: LINK.sub(r"\g<label>", link["label"]), markdown) if "](" in markdown else markdown
    return " ".join(html.unescape(_DECORATION.sub(_blank, _ESCAPE.sub(r"\1", text))).split())


def _blank(decoration: re.Match[str]) -> str:
    return "" if decoration[0] in ("`", "**") else " "


def escape(text: str) -> str:
    """`text` as Markdown that shows it as written."""
    return re.sub(r"([\\`*\[\]~|]|(?<!\w)_|_(?!\w))", r"\\\1", text)


def prose(markdown: str) -> str:
    """The plain text, less its code."""
    return plain(_CODE.sub(" ", markdown))


def literal(line: str) -> str:
    """A line of plain text as Markdown, in which it opens no heading, quote or comment."""
    return re.sub(r"^(?=[#>]|[-=]+$)|(?=<[?/a-zA-Z])|(?<=<)(?=!)", r"\\", escape(line))


def code_spans(markdown: str, *, indented: bool = False) -> Ranges:
    """In order. With `indented`, lines of indented code count too."""
    spans = [code.span() for code in _CODE.finditer(markdown)]
    if indented and re.search(r"^(?: {4}|\t)", markdown, re.M):
        starts = [0, *accumulate(len(line) + 1 for line in markdown.split("\n"))]
        spans += [(starts[line], starts[line + 1]) for line in indented_code_lines(markdown) if line + 1 < len(starts)]
    return sorted(spans)


def matches_outside(pattern: re.Pattern[str], text: str, spans: Ranges) -> Iterator[re.Match[str]]:
    """The matches that start in none of `spans`. They may hold code, as a link's label does."""
    at, ahead = 0, spans[::-1]
    while at <= len(text) and (found := pattern.search(text, at)):
        while ahead and ahead[-1][1] <= found.start():
            ahead.pop()
        if ahead and ahead[-1][0] <= found.start():
            at = ahead[-1][1]
        else:
            yield found
            at = max(found.end(), found.start() + 1)


def sub_outside_code(
    pattern: re.Pattern[str],
    change: Callable[[re.Match[str]], str],
    markdown: str,
    spans_of: Callable[[str], Ranges] = code_spans,
) -> str:
    if not pattern.search(markdown):
        return markdown
    parts, start = [], 0
    for found in matches_outside(pattern, markdown, spans_of(markdown)):
        parts += [markdown[start : found.start()], change(found)]
        start = found.end()
    return "".join([*parts, markdown[start:]])


def fenced(code: str, language: str = "") -> str:
    """A code block, or nothing if there is no code."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return "\n".join([fence + language.replace("`", ""), code.strip("\n"), fence]) if code.strip() else ""


def indented_code_lines(markdown: str) -> set[int]:
    """The numbers, from 0, of the lines that are indented code."""
    blocks = (token.map for token in _parser().parse(markdown) if token.type == "code_block" and token.map)
    return {line for block in blocks for line in range(*block)}


def fence_after(line: str, fence: str) -> str:
    """The code fence that is open after `line`, given the one that was open before it."""
    if fence:
        return "" if line.lstrip().startswith(fence) and not line.strip().strip(fence[0]) else fence
    opening = re.match(r"\s*+(?:(?:[-*+]|\d++[.)]) ++)?(`{3,}+(?!.*`)|~{3,})", line)
    return opening[1] if opening else ""


def split_id(heading: str) -> tuple[str, str | None]:
    """A heading without its {#id}, and that id."""
    found = _HEADING_ID.search(heading)
    return (heading[: found.start()].rstrip(), found[1]) if found else (heading, None)
