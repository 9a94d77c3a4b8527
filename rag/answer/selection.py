"""Chooses the evidence that an answer is written from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rag.answer.passage_parts import in_parts
from rag.retrieve.confidence import is_unrelated
from rag.retrieve.retrieval import Retrieval
from rag.settings.sections import AnswerSettings
from rag.store.snapshot import Snapshot
from rag.store.vectors import Vectors
from rag.types import Passage
from rag.understand.planner import QuestionKind

MOST_PASSAGES = 20
_BREADTH = {
    QuestionKind.COMPARISON: 1.5,
    QuestionKind.TEMPORAL: 1.5,
    QuestionKind.ELABORATION: 1.5,
    QuestionKind.AGGREGATION: 2.5,
}


async def select(retrieval: Retrieval, snapshot: Snapshot, settings: AnswerSettings) -> list[Passage]:
    breadth = _BREADTH.get(retrieval.intent, 1)
    leaders = {part[0].id for part in retrieval.parts if part}
    pool = [each for each in retrieval.ranked if each.id in leaders or not (settings.grading and is_unrelated(each))]
    count = min(MOST_PASSAGES, round(settings.passages * breadth))
    # The ranking finds the page, and often by its symptom. The pieces know better where the answer lies.
    likeliest = sorted(filter(_likelihood, pool), key=_likelihood, reverse=True)[: count // 2]
    leading = {each.id: each for each in [*(each for each in pool if each.id in leaders), *likeliest]}
    pool = list((leading | {each.id: each for each in pool[: round(settings.pool * breadth)]}).values())
    required = range(max(len(leaders), min(len(leading), count)))
    chosen = [pool[row] for row in mmr(await snapshot.vectors(pool), required, count, settings.diversity)]
    chosen = [replace(each, tags=tags) for each, tags in zip(chosen, await snapshot.tags(chosen), strict=True)]
    return [part for passage in chosen for part in in_parts(passage)][:MOST_PASSAGES]


def _likelihood(passage: Passage) -> float:
    return sum(piece.share for piece in passage.pieces)


def mmr(vectors: Vectors, required: Sequence[int], count: int, diversity: float) -> list[int]:
    """Maximal marginal relevance: picks up to `count` unlike rows, given best first. The `required` ones lead."""
    # By rank, because scores against different sub-questions do not compare.
    merit = np.linspace(1, 0.5, len(vectors))
    likeness = vectors @ vectors.T
    chosen = list(dict.fromkeys(required))
    while len(chosen) < min(count, len(vectors)):
        worth = (1 - diversity) * merit - diversity * likeness[:, chosen].max(axis=1, initial=0)
        worth[chosen] = -np.inf
        chosen.append(int(worth.argmax()))
    return chosen
