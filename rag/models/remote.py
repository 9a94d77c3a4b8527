"""Embedders and rerankers that a litellm provider serves."""

import asyncio
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rag.errors import DocentError
from rag.models.chat import describe_failure, estimate_tokens
from rag.models.provider import deployment, litellm
from rag.settings import Endpoint

_BATCH = 64
_OPTIONS = {"timeout": 30, "num_retries": 2}


class RemoteEmbedder:
    window = 512  # tokens; every provider takes at least this

    def __init__(self, endpoint: Endpoint) -> None:
        self.name = endpoint.model or ""
        self._parameters = deployment(endpoint, self.window).parameters

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [estimate_tokens(text) for text in texts]

    async def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        batches = [
            [text[: 4 * self.window] or "-" for text in texts[at : at + _BATCH]] for at in range(0, len(texts), _BATCH)
        ]
        try:
            replies = await asyncio.gather(
                *(litellm.aembedding(input=b, **self._parameters, **_OPTIONS) for b in batches)
            )
        except Exception as error:
            raise DocentError(
                f"The embedder {self.name} failed: {describe_failure(error)}. Check its key and name."
            ) from error
        vectors = np.array([row["embedding"] for reply in replies for row in reply.data], np.float32, ndmin=2)
        unit: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    embed_queries = embed_passages


class RemoteReranker:
    def __init__(self, endpoint: Endpoint) -> None:
        self._parameters = deployment(endpoint, RemoteEmbedder.window).parameters

    async def score(self, query: str, passages: Sequence[str], max_tokens: int = 256) -> list[float]:
        if not passages:
            return []
        try:
            reply: Any = await litellm.arerank(query=query, documents=list(passages), **self._parameters, **_OPTIONS)
        except Exception as error:
            raise DocentError(f"The reranker failed: {describe_failure(error)}.") from error
        scores = {result["index"]: result["relevance_score"] for result in reply.results}
        values = [float(scores.get(position, 0)) for position in range(len(passages))]
        # Most providers give probabilities, and Docent's thresholds are logits.
        if all(0 <= value <= 1 for value in values):
            return [math.log((value + 1e-5) / (1 - value + 1e-5)) for value in values]
        return values
