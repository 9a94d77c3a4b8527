"""Keeps the vectors of texts that ship with Docent in the user's cache folder, so that a start need not wait."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from rag.text import content_hash

_SAME = 0.999  # cosine


async def embed_once(
    name: str, embed: Callable[[Sequence[str]], Awaitable[NDArray[np.float32]]], texts: Sequence[str]
) -> NDArray[np.float32]:
    """Their unit vectors, kept under `name`. They count only while `embed` still gives those of the first text."""
    path = user_cache_path("docent") / "vectors" / f"{content_hash(name, *texts)}.npy"
    with suppress(OSError, ValueError, EOFError):
        kept: NDArray[np.float32] = await asyncio.to_thread(np.load, path)
        [first] = await embed(texts[:1])
        if kept[0].shape == first.shape and (kept[0] * first).sum(axis=-1).min() > _SAME:
            return kept
    vectors = await embed(texts)
    with suppress(OSError):  # The folder may be read-only.
        await asyncio.to_thread(_keep, path, vectors)
    return vectors


def _keep(path: Path, vectors: NDArray[np.float32]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(unfinished := path.with_name(f"{secrets.token_hex(8)}.npy"), vectors)
    unfinished.replace(path)
