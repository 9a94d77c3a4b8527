"""Grades passages by their local scores."""

import math
from collections.abc import Sequence

from rag.types import Passage

_UNRELATED = -6.0  # reranker logits
_STRONG = 0.0
_STRONG_SIMILARITY = 0.55  # where there is no reranker
_MOST_TERMS = 0.6


def best_relevance(passages: Sequence[Passage]) -> float | None:
    return max((passage.relevance for passage in passages if passage.relevance is not None), default=None)


def is_strong(passages: Sequence[Passage]) -> bool:
    relevance = best_relevance(passages)
    if relevance is None:
        return any(passage.similarity >= _STRONG_SIMILARITY for passage in passages)
    return relevance >= _STRONG


def related(passages: Sequence[Passage], index_size: int) -> list[Passage]:
    """Drops only the plainly unrelated. Scores cannot tell more than that."""
    # The closest of n unrelated chunks gets closer as n grows, as the largest of n normal draws does.
    floor = max(0.25, 0.1 * math.sqrt(2 * math.log(index_size + 1)))
    if best_relevance(passages) is None:
        return [passage for passage in passages if passage.similarity >= floor or passage.coverage >= _MOST_TERMS]
    return [each for each in passages if each.similarity >= floor or (each.relevance or -math.inf) >= _UNRELATED]
