"""Loads each embedder and reranker once, when it is first needed, off the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from rag.models.budget import Budget
from rag.models.catalog import PARAPHRASE_EMBEDDER, SEARCH_ADAPTERS
from rag.models.onnx.model_cache import ModelKind, cached_folder
from rag.settings import Endpoint

ModelName = str | Endpoint  # a local model, or one that a provider serves
Encoding = tuple[NDArray[np.float32], NDArray[np.float32]]  # each token's vector in its context, and out of it
Name = TypeVar("Name", bound=ModelName)
Loaded = TypeVar("Loaded")


class Embedder(Protocol):
    name: str
    window: int

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...
    async def embed_queries(self, texts: Sequence[str]) -> NDArray[np.float32]: ...
    async def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Tokens:
    vectors: NDArray[np.float32]  # a row for each token, not normalised
    words: list[str]  # the word that each token belongs to; empty for the model's own tokens


@runtime_checkable
class TokenEmbedder(Protocol):
    has_token_vectors: bool

    async def embed_tokens(self, texts: Sequence[str]) -> list[Tokens]: ...


def token_embedder(embedder: Embedder) -> TokenEmbedder | None:
    """The same model, if its tokens' vectors can be compared one by one."""
    return embedder if isinstance(embedder, TokenEmbedder) and embedder.has_token_vectors else None


class Reranker(Protocol):
    async def score(self, query: str, passages: Sequence[str], max_tokens: int = 256) -> list[float]: ...


class TokenEncoder(Protocol):
    async def encode(self, texts: Sequence[str]) -> list[Encoding]: ...


def model_key(name: ModelName) -> str:
    """The name as the index stores it. Another key makes no other model."""
    if isinstance(name, str):
        return name
    shaping = name.parameters.keys() - {"extra_headers", "timeout", "num_retries"}  # Others may change the vectors.
    return name.model_dump_json(
        include={"model": True, "api_base": True} | ({"parameters": shaping} if shaping else {})
    )


def model_name(key: str) -> ModelName:
    return Endpoint.model_validate_json(key) if key.startswith("{") else key


class Models:
    """Loads embedders and rerankers. `configured` are all endpoints in use; hosted ones spend from `budget`."""

    def __init__(
        self, configured: Sequence[Endpoint] = (), budget: Budget | None = None, *, background: bool = False
    ) -> None:
        self._configured = configured
        self._budget = budget
        self._background = background
        self._loaded: dict[tuple[object, ModelName], Any] = {}
        self._lock = asyncio.Lock()

    async def embedder(self, name: ModelName) -> Embedder:
        return await self._once(self._load_embedder, name)

    async def adapted_embedder(self, name: str) -> Embedder:
        """One of the two default embedders, with its adapter for searching."""
        return await self._once(_adapted, name)

    async def reranker(self, name: ModelName) -> Reranker:
        return await self._once(self._load_reranker, name)

    async def _once(self, load: Callable[[Name], Loaded], name: Name) -> Loaded:
        if (load, name) not in self._loaded:
            async with self._lock:
                if (load, name) not in self._loaded:
                    self._loaded[load, name] = await asyncio.to_thread(load, name)
        model: Loaded = self._loaded[load, name]
        return model

    def _load_embedder(self, name: ModelName) -> Embedder:
        if isinstance(name, Endpoint):
            from rag.models.remote import RemoteEmbedder

            # The index keeps the embedder's name and address, and the settings name its key.
            current = (each for each in reversed(self._configured) if model_key(each) == model_key(name))
            return RemoteEmbedder(next(current, name), self._configured, self._budget, self._background)
        embedder: Embedder = _local(name, "embedder", cached_folder(name, "embedder"))
        return embedder

    def _load_reranker(self, name: ModelName) -> Reranker:
        if isinstance(name, Endpoint):
            from rag.models.remote import RemoteReranker

            return RemoteReranker(name, self._configured, self._budget, self._background)
        reranker: Reranker = _local(name, "reranker", cached_folder(name, "reranker"))
        return reranker


def token_encoder(name: str, adapter: Path) -> TokenEncoder:
    """Blocks while the model is loaded, and on first use downloaded."""
    from rag.models.onnx.local import LocalTokenEncoder

    is_shared = name == PARAPHRASE_EMBEDDER
    return LocalTokenEncoder(_local(name, "embedder", cached_folder(name, "embedder")) if is_shared else name, adapter)


@lru_cache(len(SEARCH_ADAPTERS))
def _adapted(name: str) -> Embedder:
    embedder: Embedder = _local(name, "embedder", cached_folder(name, "embedder")).adapted(SEARCH_ADAPTERS[name])
    return embedder


@lru_cache(8)
def _local(name: str, role: ModelKind, folder: Path) -> Any:
    """A local model, shared by the whole process. `folder` is part of the key: it changes when the model does."""
    from rag.models.onnx.local import LocalEmbedder, LocalReranker

    return LocalEmbedder(name) if role == "embedder" else LocalReranker(name)
