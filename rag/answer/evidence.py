"""Grades passages by their local scores."""

import math
from collections.abc import Sequence

from rag.types import Passage

_RELEVANCE_FLOOR = -8.0


def related(passages: Sequence[Passage], index_size: int) -> list[Passage]:
    """Drops only the plainly unrelated. Scores cannot tell more than that."""
    # The closest of n unrelated chunks gets closer as n grows, as the largest of n normal draws does.
    floor = max(0.25, 0.1 * math.sqrt(2 * math.log(index_size + 1)))
    return [
        passage
        for passage in passages
        if passage.similarity >= floor or (passage.relevance is not None and passage.relevance >= _RELEVANCE_FLOOR)
    ]
