"""Cuts a chunk into the pieces that are embedded, ranked and quoted."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from rag.ingest.chunker import CountTokens
from rag.languages.language import Language
from rag.store.writer import PieceRow
from rag.text import content_hash, markdown, words
from rag.text.spans import Span, spans

_BYTES_A_TOKEN = 4
_LABEL_WORDS = 4
# Rows and definitions are each about a different thing, so fewer of them go into one piece.
_ENTRY_WEIGHT = 3
_DEFINITION = re.compile(r"\s*[-*+] +[*`\[]")
_BREAKS = (re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=[。！？])"), re.compile(r"\n"), re.compile(r"\s+"), re.compile(""))


@dataclass(frozen=True)
class PieceCutter:
    """Small texts embed more sharply than whole sections, and fit in a reply."""

    count_tokens: CountTokens
    window: int  # the embedder's: no piece, with its title, is longer
    piece_tokens: int
    language: Language
    terms: Callable[[str], list[str]]

    def pieces(self, chunks: Sequence[tuple[str, str, str]]) -> Iterator[list[PieceRow]]:
        """The pieces of each of a document's chunks, given as its title, its context for the models and its text."""
        position, section, role, distance = 0, None, 0, 0
        for title, context, text in chunks:
            if title != section:
                section, role, distance = title, self._role(title.rpartition(" > ")[2]) if " > " in title else 0, 0
            labels, rows = [span for span in spans(text) if span.kind == "label"], []
            for start, end, embedded in self._fitted(context, text):
                if roles := [self._role(text[each.start : each.end]) for each in labels if start <= each.start < end]:
                    role, distance = roles[-1], 0
                weight = 1 / (1 + distance) if max([role, *roles]) > 0 else role
                terms = " ".join(dict.fromkeys(self.terms(embedded)))
                rows.append(PieceRow(content_hash(embedded), embedded, terms, start, end, position, weight))
                position, distance = position + 1, distance + 1
            yield rows

    def _role(self, heading: str) -> int:
        """1 for a heading such as "Solution", -1 for one such as "Symptom", else 0."""
        said = words(heading)
        for role, name in ((1, "remedy"), (-1, "symptom")):
            if len(said) <= _LABEL_WORDS and any(self.language.words(name).find(said)):
                return role
        return 0

    def _fitted(self, context: str, text: str) -> list[tuple[int, int, str]]:
        """Each piece's place, and the text to embed for it."""
        limit = self.piece_tokens * _BYTES_A_TOKEN
        while True:
            found = [(*at, embedded_text(context, text[slice(*at)])) for at in cut(text, limit)]
            # A token is at least a byte, so most pieces need no counting.
            long = [each for _, _, each in found if len(each.encode(errors="replace")) > self.window - 8]
            if limit < 32 or max(self.count_tokens(long), default=0) <= self.window:
                return found or [(0, len(text), embedded_text(context, text))]
            limit = limit * 2 // 3


def embedded_text(context: str, piece: str) -> str:
    return f"{context}\n{markdown.plain(piece)}".lstrip()


def _size(text: str, span: Span) -> int:
    """In bytes, which follow a text's tokens in any script more closely than its characters do."""
    return len(markdown.plain(text[span.start : span.end]).encode(errors="replace"))


def cut(text: str, limit: int) -> list[tuple[int, int]]:
    """Where each piece starts and ends. They are of about even size, and near `limit` bytes at most."""
    parts = [part for span in spans(text) for part in _split(text, span, limit)]
    sizes = [_size(text, part) * (_ENTRY_WEIGHT if _is_entry(text, part) else 1) for part in parts]
    pieces, first, size, left = [], 0, 0, sum(sizes)
    for at, (part, more) in enumerate(zip(parts, sizes, strict=True)):
        even = left / math.ceil(left / limit) if left else limit
        is_full = size + more > limit or size + more / 2 > even or part.kind == "label"
        if is_full and size > limit / 6 and not (size < limit / 2 and _leads_in(text, parts[at - 1])):
            pieces.append((parts[first].start, parts[at - 1].end))
            first, size, left = at, 0, left - size
        size += more
    return [*pieces, (parts[first].start, parts[-1].end)] if parts else []


def _is_entry(text: str, span: Span) -> bool:
    return span.kind == "row" or (span.kind == "item" and bool(_DEFINITION.match(text, span.start, span.end)))


def _leads_in(text: str, span: Span) -> bool:
    return span.kind in ("label", "header") or text[span.end - 1] in ":："


def _split(text: str, span: Span, limit: int, breaks: Sequence[re.Pattern[str]] = _BREAKS) -> Iterator[Span]:
    """A long span in parts, at the gentlest kind of break that will do."""
    whole = limit * (2 if span.kind in ("code", "row") else 1.2)
    if (span.end - span.start) * 4 <= whole or _size(text, span) <= whole or not breaks:
        yield span
        return
    start, step = span.start, limit * 0.4 if breaks[0].pattern else limit / 4
    if span.kind != "code" or breaks[0] is not _BREAKS[0]:
        for gap in breaks[0].finditer(text, span.start, span.end):
            if gap.start() - start >= step and span.end - gap.end() >= step / 3:
                yield from _split(text, replace(span, start=start, end=gap.start()), limit, breaks[1:])
                start = gap.end()
    yield from _split(text, replace(span, start=start), limit, breaks[1:])
