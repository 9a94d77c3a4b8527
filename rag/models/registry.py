"""Loads each embedder and reranker once, when it is first needed, off the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Loaded = TypeVar("Loaded")


class Embedder(Protocol):
    name: str
    dimensions: int
    window: int

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...
    async def embed_queries(self, texts: Sequence[str]) -> NDArray[np.float32]: ...
    async def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


class Reranker(Protocol):
    async def score(self, query: str, passages: Sequence[str], max_tokens: int = 256) -> list[float]: ...


class Models:
    def __init__(self) -> None:
        self._loaded: dict[tuple[object, str], Any] = {}
        self._lock = asyncio.Lock()

    async def embedder(self, name: str) -> Embedder:
        return await self._once(_load_embedder, name)

    async def reranker(self, name: str) -> Reranker:
        return await self._once(_load_reranker, name)

    async def _once(self, load: Callable[[str], Loaded], name: str) -> Loaded:
        if (load, name) not in self._loaded:
            async with self._lock:
                if (load, name) not in self._loaded:
                    self._loaded[load, name] = await asyncio.to_thread(load, name)
        model: Loaded = self._loaded[load, name]
        return model


def _load_embedder(name: str) -> Embedder:
    from rag.models.local import LocalEmbedder

    return LocalEmbedder(name)


def _load_reranker(name: str) -> Reranker:
    from rag.models.local import LocalReranker

    return LocalReranker(name)
