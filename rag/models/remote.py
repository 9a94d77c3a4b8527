"""Embedders and rerankers that a litellm provider serves."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rag.errors import DocentError
from rag.models.budget import Budget, Spend, spending
from rag.models.chat import describe_failure, estimate_tokens, is_billed
from rag.models.provider import OPENAI_LIKE, deployment, litellm, route
from rag.normalizing import unit
from rag.settings import Endpoint

_BATCH = 64
_PASSAGES_A_SEARCH = 100  # where the price is by the query
_OPTIONS = {"timeout": 30, "num_retries": 2}
# By the start of a model's name: the parameter that says what a text is, and its values for a query and a passage.
_INPUT_TYPES = {
    ("cohere", "bedrock/cohere", "embed-"): ("input_type", "search_query", "search_document"),
    ("voyage",): ("input_type", "query", "document"),
    ("nvidia_nim",): ("input_type", "query", "passage"),
    ("gemini", "vertex_ai"): ("task_type", "RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT"),
    ("jina_ai/jina-embeddings-v3", "jina_ai/jina-embeddings-v4"): ("task", "retrieval.query", "retrieval.passage"),
    ("huggingface",): ("input_type", "feature-extraction", "feature-extraction"),  # or litellm asks the Hub for it
}


class _Remote:
    window = 512  # tokens; every provider takes at least this

    def __init__(
        self, endpoint: Endpoint, configured: Collection[Endpoint], budget: Budget | None, background: bool
    ) -> None:
        self.name = endpoint.model or ""
        self._model = deployment(endpoint, self.window, configured)
        self._parameters = self._model.parameters | {"model": self._name_for_litellm(endpoint)}
        self._budget = budget
        self._background = background

    def _name_for_litellm(self, endpoint: Endpoint) -> str:
        return self.name

    async def _call(self, function: Callable[..., Awaitable[Any]], most: Spend, **request: object) -> Any:
        async with spending(self._budget, most, background=self._background) as bill:
            try:
                reply = await function(**_OPTIONS | request | self._parameters)
            except Exception as error:
                if not is_billed(error):
                    bill.actual = Spend()
                raise DocentError(f"The model {self.name} failed: {describe_failure(error)}.") from error
            if tokens := getattr(getattr(reply, "usage", None), "prompt_tokens", None):
                bill.actual = self._model.spend(tokens, 0)
            return reply


class RemoteEmbedder(_Remote):
    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [estimate_tokens(text) for text in texts]

    async def embed_queries(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return await self._vectors(texts, are_queries=True)

    async def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return await self._vectors(texts, are_queries=False)

    def _name_for_litellm(self, endpoint: Endpoint) -> str:
        # By this word in a name, litellm asks for similarities in place of vectors. The address alone picks the model.
        is_own = endpoint.api_base and self.name.startswith("huggingface/")
        return self.name.replace("sentence-transformers", "own") if is_own else self.name

    async def _vectors(self, texts: Sequence[str], *, are_queries: bool) -> NDArray[np.float32]:
        kind = {
            parameter: query if are_queries else passage
            for starts, (parameter, query, passage) in _INPUT_TYPES.items()
            if self.name.startswith(starts)
        }
        batches = [
            [text[: 4 * self.window] or "-" for text in texts[at : at + _BATCH]] for at in range(0, len(texts), _BATCH)
        ]
        replies = await asyncio.gather(*(self._embed(batch, kind) for batch in batches))
        vectors = np.array([row["embedding"] for reply in replies for row in reply.data], np.float32, ndmin=2)
        return unit(vectors)

    async def _embed(self, texts: list[str], kind: dict[str, str]) -> Any:
        most = self._model.spend(sum(self.count_tokens(texts)), 0)
        return await self._call(litellm.aembedding, most, input=texts, **kind)


class RemoteReranker(_Remote):
    def _name_for_litellm(self, endpoint: Endpoint) -> str:
        """OpenAI has no reranker. Servers that imitate its API rerank as vLLM does."""
        name, provider, _ = route(endpoint)
        return f"hosted_vllm/{name}" if endpoint.api_base and provider in OPENAI_LIKE else self.name

    async def score(self, query: str, passages: Sequence[str], max_tokens: int = 256) -> list[float]:
        if not passages:
            return []
        if price := self._model.search_price:
            most = Spend(price * math.ceil(len(passages) / _PASSAGES_A_SEARCH))
        else:
            most = self._model.spend(sum(estimate_tokens(query + passage) for passage in passages), 0)
        reply = await self._call(litellm.arerank, most, query=query, documents=list(passages))
        scores = {result["index"]: result["relevance_score"] for result in reply.results}
        values = [float(scores.get(position, 0)) for position in range(len(passages))]
        # Most providers give probabilities, and Docent's thresholds are logits.
        if all(0 <= value <= 1 for value in values):
            return [math.log((value + 1e-5) / (1 - value + 1e-5)) for value in values]
        return values
