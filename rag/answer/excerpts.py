"""Answers with no chat model: chooses the lines that answer, and quotes them."""

import math
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from rag.languages.locale import Phrases
from rag.languages.terms import Analyzer
from rag.text import escape, markdown, shorten
from rag.text.spans import Span, spans
from rag.types import Answer, Outcome, Passage, Piece

LONGEST = 1800  # characters of a reply
_EXCERPTS, _FURTHER_LINKS = 3, 2
_TRIED = 16  # pieces
# A piece is worth showing, or linking, if it has this share of the best one's likelihood: for a few words, and a post.
_WORTH_WHEN_SURE, _WORTH, _WORTH_A_LINK = (0.12, 0.03), (0.05, 0.01), 0.05
_ANOTHER_SECTION = 3  # times that, since it costs the reader a change of subject
_SHORT_CHUNK, _LONG_LIST = 400, 900  # characters
_FEW_ROWS = 3

_Range = tuple[int, int]


@dataclass(frozen=True)
class Quoter:
    analyzer: Analyzer
    phrases: Phrases
    terms: Collection[str]  # of the question
    length: float = 0  # of the question, from 0 to 1. A long post tends to need a longer answer.

    def sure(self, passages: Sequence[Passage], limit: int) -> Answer:
        """The lines of one page that answer, in about `limit` characters at most, and links to further ones."""
        order = sorted(passages, key=lambda passage: -passage.confidence)
        page = [passage for passage in order if passage.document_id == order[0].document_id]
        text, cited = self._excerpts(page, min(round(limit * (1 + self.length)), LONGEST - 50), 2, _WORTH_WHEN_SURE)
        others = {each.document_id: each for each in reversed(order) if each.document_id != order[0].document_id}
        worth = (each for each in others.values() if each.confidence >= _WORTH_A_LINK * order[0].confidence)
        if further := sorted(worth, key=lambda passage: -passage.confidence)[:_FURTHER_LINKS]:
            marks = " ".join(f"[{len(cited) + number}]" for number in range(1, len(further) + 1))
            text += f"\n\n{self.phrases('see_also')} {marks}"
        return Answer(Outcome.ANSWERED, text, cited=(*cited, *further))

    def unsure(self, passages: Sequence[Passage]) -> Answer:
        """Says that it is not sure, and gives the few excerpts that are most likely to help."""
        opening = f"{self.phrases('closest')}\n\n"
        text, cited = self._excerpts(passages, LONGEST - len(opening), _EXCERPTS, _WORTH)
        return Answer(Outcome.PARTIAL, opening + text, cited=tuple(cited))

    def _excerpts(
        self, passages: Sequence[Passage], room: int, most: int, worths: tuple[float, float]
    ) -> tuple[str, list[Passage]]:
        """Takes the likeliest pieces for their size while they fit, from `most` sections."""
        worth = worths[0] + (worths[1] - worths[0]) * self.length
        pieces = [(each, piece) for each in passages for piece in each.pieces or [Piece(0, len(each.text), 1)]]
        pieces.sort(key=lambda pair: -pair[1].share / math.sqrt(pair[1].end - pair[1].start + 200))
        chosen: dict[Passage, list[_Range]] = {}
        if (named := self._named_rows(*pieces[0])) and len(_written({pieces[0][0]: named})[0]) <= room:
            chosen = {pieces[0][0]: named}
            pieces = pieces[:1] + [each for each in pieces if each[0].section != pieces[0][0].section]
        for passage, piece in pieces[len(chosen) : _TRIED]:
            sections = {each.section for each in chosen}
            least = worth if passage.section in sections else worth * _ANOTHER_SECTION
            if piece.share < least * pieces[0][1].share or len(sections | {passage.section}) > most:
                continue
            for ranges in self._extents(passage.text, piece, generous=not chosen):
                wider = chosen | {passage: [*chosen.get(passage, ()), *ranges]}
                if len(_written(wider)[0]) <= room:
                    chosen = wider
                    break
            else:
                if not chosen:
                    chosen = {passage: [_shortened(passage, piece, room)]}
        return _written(chosen)

    def _extents(self, text: str, piece: Piece, generous: bool) -> Iterator[list[_Range]]:
        """The ways to show a piece, the fullest first: with the rest of its steps or code, or by itself."""
        parts = spans(text)
        own = [at for at, span in enumerate(parts) if span.start < piece.end and piece.start < span.end]
        if len(rows := [parts[at] for at in own if parts[at].kind == "row"]) > _FEW_ROWS:
            table = [span for span in parts if span.kind == "row"]
            if telling := [row for row in self._telling_rows(text, table) if rows[0].start <= row[0] <= rows[-1].start]:
                yield telling
            if telling or not generous:  # Many rows that the question does not name are only padding.
                return
        if own:
            if generous and len(text) <= _SHORT_CHUNK:
                yield [(0, len(text))]
            start, end = _whole(text, parts, own[0], own[-1], piece)
            if end - start <= (_LONG_LIST if generous else _LONG_LIST * 0.7):
                yield [(start, end)]
        yield [(piece.start, piece.end)]

    def _named_rows(self, passage: Passage, piece: Piece) -> list[_Range]:
        """The rows whose first cell is in the question, such as an option or an error code, if the piece has one."""
        rows = [(span.start, span.end) for span in spans(passage.text) if span.kind == "row"]
        named = [row for row in rows if self._is_named(passage.text[slice(*row)].lstrip("| ").partition("|")[0])]
        return named if len(named) <= _FEW_ROWS and any(piece.start <= start < piece.end for start, _ in named) else []

    def _is_named(self, name: str) -> bool:
        """In either of its spellings: keepDays or "keep days", E-104 or e104."""
        terms, written = set(self.analyzer.terms(name)), self.analyzer.stems(name)
        return any(
            form and form.issubset(self.terms) for form in (terms.intersection(written), terms.difference(written))
        )

    def _telling_rows(self, text: str, rows: Sequence[Span]) -> list[_Range]:
        """Of many rows, the few that have the most of the question's words."""
        counts = [len(set(self.analyzer.terms(text[row.start : row.end])).intersection(self.terms)) for row in rows]
        best = [(row.start, row.end) for row, count in zip(rows, counts, strict=True) if count == max(counts)]
        return best if len(best) <= _FEW_ROWS else []


def _whole(text: str, parts: Sequence[Span], first: int, last: int, piece: Piece) -> _Range:
    """The piece's range, widened so that it cuts no code block or list of steps, and nothing off a colon."""

    def is_within_steps(at: int) -> bool:
        return parts[at].kind == "step" or text[parts[at].start] in " \t"

    start, end, own = piece.start, piece.end, (first, last)
    if any(span.kind == "step" for span in parts[first : last + 1]):
        while first and is_within_steps(first) and is_within_steps(first - 1):
            first -= 1
        while last + 1 < len(parts) and is_within_steps(last) and is_within_steps(last + 1):
            last += 1
    if last + 1 < len(parts) and end == parts[last].end and text[end - 1] in ":：":
        last += 1
    start = parts[first].start if first < own[0] or parts[first].kind == "code" else start
    return start, parts[last].end if last > own[1] or parts[last].kind == "code" else end


def _shortened(passage: Passage, piece: Piece, room: int) -> _Range:
    """As much of the piece's start as fits, cut between words."""
    end = piece.end
    while end > piece.start + 1 and len(_written({passage: [(piece.start, end)]})[0]) > room:
        target = piece.start + (end - piece.start) * 9 // 10
        end = max(passage.text.rfind(" ", piece.start, target), (piece.start + target) // 2)
    return piece.start, end


def _written(chosen: dict[Passage, list[_Range]]) -> tuple[str, list[Passage]]:
    """An excerpt for each section, under its heading and the number of its source."""
    sections: dict[tuple[int, str], list[Passage]] = {}
    for passage in chosen:
        sections.setdefault(passage.section, []).append(passage)
    excerpts = []
    for number, passages in enumerate(sections.values(), 1):
        bodies = [_lines(each.text, chosen[each]) for each in sorted(passages, key=lambda passage: passage.id)]
        excerpts.append(f"{_heading(passages[0])} [{number}]\n" + "\n\n".join(bodies))
    return "\n\n".join(excerpts), [passages[0] for passages in sections.values()]


def _heading(passage: Passage) -> str:
    heading = " > ".join(passage.label.split(" > ")[-2:])
    return f"**{escape(heading if len(heading) <= 60 else shorten(heading.rpartition(' > ')[2], 70))}**"


def _lines(text: str, ranges: Sequence[_Range]) -> str:
    """Those parts of a chunk as Markdown of their own: rows get their header, and cut code its fences."""
    parts, merged = spans(text), list[_Range]()
    for start, end in sorted(ranges):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    written, table = "", None
    for start, end in merged:
        own = [span for span in parts if span.start < end and start < span.end] or [Span(start, end, "paragraph")]
        lines, gap = text[start:end], "\n\n…\n\n"
        headers = [span for span in parts if span.kind == "header" and span.start < end]
        if own[0].kind == "row":
            header = [each for each in headers if each.start < start][-1]
            lines, gap = (lines, "\n") if header == table else (f"{text[header.start : header.end]}\n{lines}", gap)
        table = headers[-1] if own[-1].kind in ("row", "header") else None
        if own[0].kind == "code" and start > own[0].start:
            lines = text[own[0].start : text.index("\n", own[0].start) + 1] + lines
        if own[-1].kind == "code" and end < own[-1].end:
            lines += "\n…\n" + re.split(r"(?<=[`~])[^`~]", text[own[-1].start : own[-1].end], maxsplit=1)[0]
        elif end < own[-1].end:
            lines += " …"
        written += (gap if written else "") + _tidy(textwrap.dedent(lines))
    return written


@lru_cache(64)
def _tidy(lines: str) -> str:
    """Without the padding, pictures and empty bullets that cost a reply its room."""

    def prose(text: str) -> str:
        text = markdown.LINK.sub(lambda link: "" if link["image"] else link[0], text)
        text = re.sub(r"(?m)^[ \t]*[-*+]?[ \t]*(?=\n)|(?<=\S)[ \t]+(?=\n)", "", text)
        return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?<=\S) {2,}", " ", re.sub(r"(?<=[|: ])-{4,}", "---", text)))

    return markdown.outside_code(lines, prose).strip("\n")


def of_quoted_sections(passages: Sequence[Passage], said: str) -> list[Passage]:
    return [each for each in passages if f"{_heading(each)} [" in said]


def unquoted(passages: Sequence[Passage], said: str) -> Sequence[Passage]:
    """The passages without the pieces that `said` already holds."""
    said, left = markdown.plain(said), []
    for each in passages:
        if pieces := [p for p in each.pieces if markdown.plain(each.text[p.start : p.end])[:60] not in said]:
            left.append(replace(each, pieces=tuple(pieces)))
    return left
