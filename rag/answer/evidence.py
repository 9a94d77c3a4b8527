"""Grades passages by their local scores."""

from collections.abc import Sequence

from rag.types import Passage

_RELEVANCE_FLOOR = -8.0
_SIMILARITY_FLOOR = 0.4


def related(passages: Sequence[Passage]) -> list[Passage]:
    """Drops only the plainly unrelated. Scores cannot tell more than that."""
    return [
        passage
        for passage in passages
        if passage.similarity >= _SIMILARITY_FLOOR
        or (passage.relevance is not None and passage.relevance >= _RELEVANCE_FLOOR)
    ]
