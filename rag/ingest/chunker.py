"""Cuts Markdown into chunks that follow its headings."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from rag.ingest.formats.types import MARK
from rag.ingest.question_lines import with_question_labels
from rag.text import markdown, shorten
from rag.text.markdown import Block
from rag.text.strings import sentences

CountTokens = Callable[[Sequence[str]], list[int]]

_CAPTION = re.compile(r"[*_]*Table(?: [\d.]+)?[:.]")
_REFERENCE = re.compile(r"\[([^\[\]]+)\](?:\[([^\[\]]*)\]|(?![(:]))")
_STATES = re.compile(r"[^\W\d]\S* +\S|[\u2e80-\ud7a3]{4}")  # more than a word such as "Examples"
_LIST_ITEM = re.compile(r"\n(?=(?:[-*+]|\d+[.)]) )")


@dataclass(frozen=True)
class Position:
    """Where in its document a chunk lies."""

    heading: str = ""
    number: int | None = None  # how many headings come before this one, which tells repeats apart
    page: int | None = None


@dataclass(frozen=True)
class Chunk:
    title: str
    text: str
    plain: str
    place: Position = Position()


@dataclass(frozen=True)
class _Part:
    text: str
    tokens: int
    glue: str = "\n\n"  # what joins it to the piece before


@dataclass(frozen=True)
class Chunker:
    """A chunk is what gets reranked, and what a chat model reads."""

    count_tokens: CountTokens
    window: int  # the embedder's: a title takes a quarter of it at most
    chunk_tokens: int

    def chunks(self, text: str, name: str, title: str | None = None) -> list[Chunk]:
        """Splits a document. `name` is its title if it neither opens with a heading nor declares a `title`."""
        chunks = []
        for headings, blocks, place in _sections(text, _searchable(name), title):
            context = self._fitted(" > ".join(headings))
            shown = " > ".join(headings) or name
            if place.page and not place.heading:
                shown += f" > p. {place.page}"
            for body in _packed(list(self._parts(blocks)), self.chunk_tokens):
                if words := markdown.plain(body.text):
                    chunks.append(Chunk(shown, body.text, f"{context}\n{words}".lstrip(), place))
        return chunks

    def _count(self, texts: Sequence[str], is_plain: bool = False) -> list[int]:
        """Plain text is not stripped again: a part that opens with "~~~" would count as nothing."""
        overhead, *counts = self.count_tokens(["", *(texts if is_plain else map(markdown.plain, texts))])
        return [count - overhead for count in counts]

    def _fitted(self, title: str) -> str:
        while self._count([title], is_plain=True)[0] > self.window // 4:
            title = title[len(title) // 4 + 1 :]  # The innermost heading says most.
        return title

    def _parts(self, blocks: Sequence[Block]) -> Iterator[_Part]:
        limit = self.chunk_tokens
        counts = self._count([block.text for block in blocks])
        captions = _captions(blocks, counts, limit // 3)
        taken = set(captions.values())
        for position, (block, tokens) in enumerate(zip(blocks, counts, strict=True)):
            if position in taken:
                continue
            head, tail = _frame(block)
            if (at := captions.get(position)) is not None:
                caption = blocks[at].text + "\n\n"
                if tokens + counts[at] <= limit or self._count([caption + head])[0] < limit - limit // 4:
                    block, head, tokens = Block(block.kind, caption + block.text), caption + head, tokens + counts[at]
                else:
                    yield _Part(blocks[at].text, counts[at])
            if tokens <= limit:
                yield _Part(block.text, tokens)
            elif head and (space := limit - self._count([head])[0]) > limit // 4:
                lines = block.text[len(head) :].removesuffix(tail)
                for body in _packed(list(self._split(lines, space, "", _BY_LINE)), space):
                    yield _Part(head + body.text + tail, body.tokens + limit - space)
            else:
                yield from self._split(block.text, limit, "\n\n", _BY_MEANING)

    def _split(self, text: str, limit: int, glue: str, ways: Sequence["_Way"]) -> Iterator[_Part]:
        split, inner_glue = ways[0] if ways else (_halves, "")
        parts = split(text)
        for position, (part, tokens) in enumerate(zip(parts, self._count(parts), strict=True)):
            before = inner_glue if position else glue
            if tokens <= limit or len(part) < 2:
                yield _Part(part, tokens, before)
            else:
                yield from self._split(part, limit, before, ways[1:])


_Way = tuple[Callable[[str], list[str]], str]
_BY_WORD: _Way = (lambda text: re.findall(r"(?:\S+\s*){1,20}", text), "")
_BY_LINE: list[_Way] = [(lambda text: text.split("\n"), "\n"), _BY_WORD]
_BY_MEANING: list[_Way] = [(_LIST_ITEM.split, "\n"), (sentences, " "), *_BY_LINE]


def _halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _captions(blocks: Sequence[Block], counts: Sequence[int], limit: int) -> dict[int, int]:
    """The position of each table's caption: a short paragraph above it, or a "Table:" line below it."""
    found: dict[int, int] = {}

    def is_short(at: int) -> bool:
        return 0 <= at < len(blocks) and blocks[at].kind == "paragraph" and counts[at] <= limit

    tables = {at for at, block in enumerate(blocks) if block.kind == "table"}
    for at in tables:
        if is_short(at + 1) and _CAPTION.match(blocks[at + 1].text) and at + 2 not in tables:
            found[at] = at + 1
        elif is_short(at - 1):
            found[at] = at - 1
    return found


def _frame(block: Block) -> tuple[str, str]:
    """What every part of a split code block or table starts and ends with."""
    lines = block.text.split("\n")
    if block.kind == "fence":
        return lines[0] + "\n", "\n" + re.split(r"[^`~]", lines[0].lstrip())[0]
    return ("\n".join(lines[:2]) + "\n", "") if block.kind == "table" else ("", "")


def _packed(parts: Sequence[_Part], limit: int) -> Iterator[_Part]:
    """Joins parts into as few as fit, of about even size, so that no scrap is left at the end."""
    left = sum(part.tokens for part in parts)
    text, tokens = "", 0
    for part in parts:
        even = left / math.ceil(left / limit) if left else limit
        if text and (tokens + part.tokens > limit or tokens + part.tokens / 2 > even):
            yield _Part(text, tokens)
            text, tokens, left = "", 0, left - tokens
        text += (part.glue if text else "") + part.text
        tokens += part.tokens
    if text:
        yield _Part(text, tokens)


def _sections(text: str, name: str, title: str | None) -> Iterator[tuple[list[str], list[Block], Position]]:
    """The blocks under each heading, label and page, with the headings and labels that lead there."""
    blocks, references = markdown.parse(text)
    trail: list[tuple[int, str]] = [(0, shorten(title, 200))] if title else []
    labels: list[tuple[float, str]] = []  # each lies just below the heading that it was opened under
    outside: list[tuple[list[tuple[int, str]], Position]] = []
    body: list[Block] = []
    bare: Block | None = None  # the last heading: with nothing under it, it is the text, as in a list of rules
    place, number = Position(), 0
    for block in [*with_question_labels(blocks), Block("heading", "")]:
        mark = MARK.fullmatch(block.text.strip()) if block.kind == "html_block" else None
        is_code = block.kind == "code_block"
        visible = block.text if is_code else markdown.without_html(_with_inline_links(block.text, references))
        if block.kind != "heading" and not mark:
            body += [Block(block.kind, visible)] if visible.strip() else []
            continue
        heading = shorten(markdown.plain(markdown.split_id(visible)[0]), 200)
        if not trail:  # The page's title stays in front, even where later headings have its level.
            opens = block.level == 1 and not any(markdown.plain(each.text) for each in body)
            trail = [(0, heading if opens else name)]
        if (
            not body
            and bare
            and not mark
            and block.level <= bare.level
            and (len(blocks) == 1 or _STATES.search(place.heading))
        ):
            body = [Block("paragraph", markdown.split_id(bare.text)[0])]
        if body:
            path = sorted([*trail, *labels], key=lambda entry: entry[0])
            yield list(dict.fromkeys(words for _, words in path if words)), body, place
        body, bare = [], None if mark else Block(block.kind, visible, block.level)
        if not mark:
            trail = [*(entry for entry in trail if entry[0] < block.level), (block.level, heading)]
            place, number = Position(heading, number, place.page), number + 1
        elif mark[1] == "page":
            place = Position(page=int(mark[2]))
        elif mark[1] == "label":
            labels.append((trail[-1][0] + 0.5, shorten(mark[2], 200)))
            outside.append((trail, place))
        elif labels:  # Headings within a label end with it.
            labels.pop()
            trail, place = outside.pop()


def _with_inline_links(text: str, references: dict[str, str]) -> str:
    """A chunk is read without the link definitions at the foot of its page."""

    def inline(link: re.Match[str]) -> str:
        target = references.get(" ".join((link[2] or link[1]).split()).upper())
        return f"[{link[1]}]({target})" if target else link[0]

    return markdown.sub_outside_code(_REFERENCE, inline, text) if references else text


def _searchable(name: str) -> str:
    """A file's name says something only if it is made of words, not of serial numbers."""
    return "" if re.search(r"\d{5}|\d[a-f]+\d|^[\W\d_]*$", name) else name
