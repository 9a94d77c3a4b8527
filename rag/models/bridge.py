"""Lets a question in any language search an index that the English embedder made.

The multilingual embedder reads the question, and a matrix carries its vector into the English one's space.
So English questions keep the better model, and nothing is indexed twice. `python -m bench.fit_bridge` fits the matrix.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rag.models.registry import Embedder
from rag.normalizing import unit

MATRIX = Path(__file__).with_suffix(".npy")


class Bridge:
    def __init__(self, multilingual: Embedder) -> None:
        self._multilingual = multilingual

    async def embed_queries(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return unit(await self._multilingual.embed_queries(texts) @ _matrix())

    embed_passages = embed_queries


@cache
def _matrix() -> NDArray[np.float32]:
    matrix: NDArray[np.float32] = np.load(MATRIX).astype(np.float32)
    return matrix
