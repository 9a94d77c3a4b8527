"""Grades passages by their local scores."""

import math
from collections.abc import Sequence

from rag.types import Passage

_UNRELATED = -4.0  # reranker logits
_STRONG = 0.0
_STRONG_SIMILARITY = 0.55
_SURE, _SURE_SIMILARITY = 3.0, 0.7  # enough to speak unasked
_SAME_QUESTION = 0.9
SEEN_LETTERS = 8  # of a chunk's hash, where a question's record lists the chunks that were weighed
_MOST_TERMS = 0.6


def best_relevance(passages: Sequence[Passage]) -> float | None:
    return max((passage.relevance for passage in passages if passage.relevance is not None), default=None)


def sees_no_answer(passages: Sequence[Passage]) -> bool:
    relevance = best_relevance(passages)
    return relevance is not None and relevance < _UNRELATED and not any(each.is_verbatim for each in passages)


def is_strong(passages: Sequence[Passage]) -> bool:
    relevance = best_relevance(passages)
    if any(passage.question_similarity >= _SAME_QUESTION for passage in passages):
        return True
    if relevance is None:
        return any(passage.similarity >= _STRONG_SIMILARITY for passage in passages)
    return relevance >= _STRONG


def is_sure(passages: Sequence[Passage]) -> bool:
    return any(
        each.question_similarity >= _SAME_QUESTION
        or (each.similarity >= _SURE_SIMILARITY if each.relevance is None else each.relevance >= _SURE)
        for each in passages[:1]
    )


def related(passages: Sequence[Passage], index_size: int) -> list[Passage]:
    """Drops only the plainly unrelated. Scores cannot tell more than that."""
    # The closest of n unrelated chunks gets closer as n grows, as the largest of n normal draws does.
    floor = max(0.25, 0.1 * math.sqrt(2 * math.log(index_size + 1)))
    is_reranked = best_relevance(passages) is not None
    return [
        passage
        for passage in passages
        if passage.similarity >= floor
        or passage.is_verbatim
        or passage.question_similarity >= _STRONG_SIMILARITY
        or (passage.relevance is not None and passage.relevance >= _UNRELATED)
        or (not is_reranked and passage.coverage >= _MOST_TERMS)
    ]
