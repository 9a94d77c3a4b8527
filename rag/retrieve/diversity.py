"""Maximal marginal relevance: good passages that do not repeat each other."""

from collections.abc import Sequence

import numpy as np

from rag.store.vectors import Vectors


def diverse(vectors: Vectors, required: Sequence[int], count: int, diversity: float) -> list[int]:
    """Up to `count` of the rows, which come best first, starting with the `required` ones."""
    # By rank, because scores against different sub-questions do not compare.
    merit = np.linspace(1, 0.5, len(vectors))
    likeness = vectors @ vectors.T
    chosen = list(dict.fromkeys(required))
    while len(chosen) < min(count, len(vectors)):
        worth = (1 - diversity) * merit - diversity * likeness[:, chosen].max(axis=1, initial=0)
        worth[chosen] = -np.inf
        chosen.append(int(worth.argmax()))
    return chosen
