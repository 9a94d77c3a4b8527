"""Finds the entries of a question-and-answer page whose questions are bold or "Q:" lines, not headings."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from rag.ingest.formats.types import END_LABEL, MARK, label_mark
from rag.text import markdown
from rag.text.markdown import Block

_QUESTION = re.compile(
    r"^(?:[*_]{0,2}Q(?:uestion)? ?\d*[:.)][*_]{0,2} +(?P<marked>[^\n]{3,200}?)[*_]{0,2} *(?:$|(?= [*_]{0,2}A:))"
    r"|\*\*(?P<bold>[^*\n]{3,200}[?？])\*\*:?"
    r"|\*\*(?P<statement>[^*\n:]{3,200}[.!])\*\* *$)",
    re.M,
)
_LEAST = 2  # questions under one heading; a single one is an aside


def with_question_labels(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks, with each entry under a label of its own, so that it is found and quoted by itself."""
    for is_boundary, group in groupby(blocks, lambda block: block.kind == "heading" or bool(MARK.match(block.text))):
        section = list(group)
        parts = [] if is_boundary else [part for block in section for part in _parts(block)]
        # A question with nothing under it stays text.
        openings = {at: line for at, ((line, _), (after, _)) in enumerate(pairwise(parts)) if line and not after}
        if sum(not line["statement"] for line in openings.values()) < _LEAST:
            yield from section
            continue
        end = Block("html_block", END_LABEL.strip())
        for at, (_, block) in enumerate(parts):
            if line := openings.get(at):
                yield from [end] * (at != next(iter(openings)))
                question = markdown.plain(line["marked"] or line["bold"] or line["statement"])
                yield Block("html_block", label_mark(question).strip())
            else:
                yield block
        yield end


def _parts(block: Block) -> Iterator[tuple[re.Match[str] | None, Block]]:
    """A paragraph's question lines, and the text between them."""
    if block.kind != "paragraph":
        yield None, block
        return
    start = 0
    for line in (*_QUESTION.finditer(block.text), None):
        if between := block.text[start : line.start() if line else None].strip():
            yield None, Block("paragraph", between)
        if line:
            yield line, Block("paragraph", line[0])
            start = line.end()
