"""The bm25s index. It is rebuilt whole, into a new folder for each generation."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _bm25_class() -> Any:
    import bm25s

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.
    return bm25s.BM25


class KeywordIndex:
    def __init__(self, folder: Path) -> None:
        self.chunk_ids: NDArray[np.int64] = np.load(folder / "chunk_ids.npy")  # ascending
        self._bm25 = _bm25_class().load(folder, mmap=True, show_progress=False) if len(self.chunk_ids) else None

    def scores(self, terms: Sequence[str]) -> NDArray[np.float32]:
        """A score for each of `chunk_ids`."""
        if self._bm25 is None or not terms:
            return np.zeros(len(self.chunk_ids), np.float32)
        return np.asarray(self._bm25.get_scores(list(terms)), np.float32)


def write_keyword_index(folder: Path, terms_by_chunk: Mapping[int, str]) -> None:
    folder.mkdir(parents=True)
    np.save(folder / "chunk_ids.npy", np.fromiter(terms_by_chunk, np.int64))
    if terms_by_chunk:
        vocabulary: dict[str, int] = {}
        chunks = [
            [vocabulary.setdefault(term, len(vocabulary)) for term in terms.split(" ")]
            for terms in terms_by_chunk.values()
        ]
        bm25 = _bm25_class()()
        bm25.index((chunks, vocabulary), show_progress=False)
        bm25.save(folder, show_progress=False)
