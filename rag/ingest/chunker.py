"""Cuts Markdown into chunks that follow its headings and fit the embedder's window."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from rag import markdown
from rag.markdown import Block
from rag.text import sentences, shorten

CountTokens = Callable[[Sequence[str]], list[int]]

_HEADING_ID = re.compile(r"\s*\{:?\s*#([\w.:-]+)[^{}]*\}\s*$")
_REFERENCE = re.compile(r"\[([^\[\]]+)\](?:\[([^\[\]]*)\]|(?![(:]))")
_LIST_ITEM = re.compile(r"\n(?=(?:[-*+]|\d+[.)]) )")


@dataclass(frozen=True)
class Chunk:
    title: str
    text: str
    plain: str


@dataclass(frozen=True)
class _Piece:
    text: str
    tokens: int
    glue: str = "\n\n"  # what joins it to the piece before


@dataclass(frozen=True)
class Chunker:
    count_tokens: CountTokens
    window: int  # no chunk, with its title, is longer
    target: int  # only code and tables, to stay whole, are longer

    def chunks(self, text: str, name: str) -> list[Chunk]:
        """`name` is the title of a document that has no heading of its own."""
        chunks = []
        for headings, blocks in _sections(text):
            title = " > ".join(headings)
            context = self._fitted(title or _searchable(name))
            room = self.window - self.count_tokens([context])[0] - 1
            for body in _packed(self._pieces(blocks, room), min(self.target, room)):
                if words := markdown.plain(body):
                    chunks.append(Chunk(title or name, body, f"{context}\n{words}".lstrip()))
        return chunks

    def _count(self, texts: Sequence[str]) -> list[int]:
        overhead, *counts = self.count_tokens(["", *map(markdown.plain, texts)])
        return [count - overhead for count in counts]

    def _fitted(self, title: str) -> str:
        while self._count([title])[0] > self.window // 4:
            title = title[len(title) // 4 + 1 :]  # The innermost heading says most.
        return title

    def _pieces(self, blocks: Sequence[Block], room: int) -> Iterator[_Piece]:
        target = min(self.target, room)
        for block, tokens in zip(blocks, self._count([block.text for block in blocks]), strict=True):
            head, tail = _frame(block)
            if tokens <= (room if head else target):
                yield _Piece(block.text, tokens)
            elif head and (space := room - self._count([head])[0]) > room // 4:
                lines = block.text[len(head) :].removesuffix(tail)
                for body in _packed(self._split(lines, space, "", _BY_LINE), space):
                    yield _Piece(head + body + tail, room)
            else:
                yield from self._split(block.text, target, "\n\n", _BY_MEANING)

    def _split(self, text: str, limit: int, glue: str, ways: Sequence["_Way"]) -> Iterator[_Piece]:
        split, inner_glue = ways[0] if ways else (_halves, "")
        parts = split(text)
        for position, (part, tokens) in enumerate(zip(parts, self._count(parts), strict=True)):
            before = inner_glue if position else glue
            if tokens <= limit or len(part) < 2:
                yield _Piece(part, tokens, before)
            else:
                yield from self._split(part, limit, before, ways[1:])


_Way = tuple[Callable[[str], list[str]], str]
_BY_WORD: _Way = (lambda text: re.findall(r"(?:\S+\s*){1,20}", text), "")
_BY_LINE: list[_Way] = [(lambda text: text.split("\n"), "\n"), _BY_WORD]
_BY_MEANING: list[_Way] = [(_LIST_ITEM.split, "\n"), (sentences, " "), *_BY_LINE]


def _halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _frame(block: Block) -> tuple[str, str]:
    """What every part of a split code block or table starts and ends with."""
    lines = block.text.split("\n")
    if block.kind == "fence":
        return lines[0] + "\n", "\n" + re.split(r"[^`~]", lines[0].lstrip())[0]
    return ("\n".join(lines[:2]) + "\n", "") if block.kind == "table" else ("", "")


def _packed(pieces: Iterator[_Piece], limit: int) -> Iterator[str]:
    text, tokens = "", 0
    for piece in pieces:
        if text and tokens + piece.tokens > limit:
            yield text
            text, tokens = "", 0
        text += (piece.glue if text else "") + piece.text
        tokens += piece.tokens
    if text:
        yield text


def _sections(text: str) -> Iterator[tuple[list[str], list[Block]]]:
    """The blocks under each heading, with the headings that lead there."""
    blocks, references = markdown.parse(text)
    trail: list[tuple[int, str]] = []
    body: list[Block] = []
    for block in [*blocks, Block("heading", "")]:
        visible = markdown.without_html(_with_inline_links(block.text, references))
        if block.kind != "heading":
            body += [Block(block.kind, visible)] if visible.strip() else []
            continue
        if body:
            yield list(dict.fromkeys(heading for _, heading in trail if heading)), body
        # The first heading names the page, even where later ones have its level.
        trail = [entry for depth, entry in enumerate(trail) if entry[0] < block.level or (not depth and entry[0] == 1)]
        trail.append((block.level, shorten(markdown.plain(_HEADING_ID.sub("", visible)), 200)))
        body = []


def _with_inline_links(text: str, references: dict[str, str]) -> str:
    """A chunk is read without the link definitions at the foot of its page."""

    def inline(link: re.Match[str]) -> str:
        target = references.get(" ".join((link[2] or link[1]).split()).upper())
        return f"[{link[1]}]({target})" if target else link[0]

    return markdown.outside_code(text, lambda prose: _REFERENCE.sub(inline, prose)) if references else text


def _searchable(name: str) -> str:
    """A file's name says something only if it is made of words, not of serial numbers."""
    return "" if sum(map(str.isdigit, name)) > 4 else name
