"""Keeps the vectors of texts that ship with Docent in the user's cache folder, so that a start need not wait."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from rag.models.registry import Embedder
from rag.text import content_hash

_SAME = 0.999  # cosine


async def embed_once(embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """Their vectors as queries. Those that were kept count only if the model still gives the first one."""
    path = user_cache_path("docent") / "vectors" / f"{content_hash(embedder.name, *texts)}.npy"
    with suppress(OSError, ValueError, EOFError):
        kept: NDArray[np.float32] = await asyncio.to_thread(np.load, path)
        if kept[0] @ (await embedder.embed_queries(texts[:1]))[0] > _SAME:
            return kept
    vectors = await embedder.embed_queries(texts)
    with suppress(OSError):  # The folder may be read-only.
        await asyncio.to_thread(_keep, path, vectors)
    return vectors


def _keep(path: Path, vectors: NDArray[np.float32]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(unfinished := path.with_name(f"{secrets.token_hex(8)}.npy"), vectors)
    unfinished.replace(path)
