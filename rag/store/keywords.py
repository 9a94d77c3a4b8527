"""The bm25s indexes of chunks and of their questions. They are rebuilt whole, into a folder for each generation."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FIELDS = ("text", "questions")


def _bm25_class() -> Any:
    import bm25s

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.
    return bm25s.BM25


class KeywordIndex:
    def __init__(self, folder: Path) -> None:
        self.ages: NDArray[np.float32] = np.load(folder / "ages.npy")
        self.source_numbers: NDArray[np.int32] = np.load(folder / "source_numbers.npy")
        self.sources: list[str] = np.load(folder / "sources.npy").tolist()
        self._indexes = {
            field: _bm25_class().load(folder / field, mmap=True, show_progress=False)
            for field in _FIELDS
            if (folder / field).exists()
        }
        self.has_questions = "questions" in self._indexes
        self.chunk_ids: NDArray[np.int64] = np.load(folder / "chunk_ids.npy")  # ascending

    def rows_with(self, term: str) -> NDArray[np.int32]:
        """The positions of the chunks whose text has the term."""
        if not (index := self._indexes.get("text")) or (column := index.vocab_dict.get(term)) is None or not term:
            return np.zeros(0, np.int32)
        start, end = index.scores["indptr"][column : column + 2]
        return np.asarray(index.scores["indices"][start:end])

    def scores(self, terms: Iterable[str], field: str = "text") -> NDArray[np.float32]:
        """A score for each of `chunk_ids`."""
        if field not in self._indexes or not (distinct := list(dict.fromkeys(terms))):
            return np.zeros(len(self.chunk_ids), np.float32)
        return np.asarray(self._indexes[field].get_scores(distinct), np.float32)


def delete_keyword_index(folder: Path) -> None:
    """The file that is loaded last goes first, so that no reader takes a part for the whole."""
    with suppress(OSError):
        (folder / "chunk_ids.npy").unlink()
    shutil.rmtree(folder, ignore_errors=True)


def write_keyword_index(folder: Path, rows: Sequence[Sequence[Any]]) -> None:
    """Each row is a chunk's id, its age, its source, its terms and those of its questions."""
    folder.mkdir(parents=True)
    np.save(folder / "chunk_ids.npy", np.array([row[0] for row in rows], np.int64))
    np.save(folder / "ages.npy", np.array([row[1] for row in rows], np.float32))
    numbers = {source: number for number, source in enumerate({row[2] for row in rows})}
    np.save(folder / "sources.npy", np.array(list(numbers), str))
    np.save(folder / "source_numbers.npy", np.array([numbers[row[2]] for row in rows], np.int32))
    for column, field in enumerate(_FIELDS, 3):
        vocabulary: dict[str, int] = {}
        chunks = [[vocabulary.setdefault(term, len(vocabulary)) for term in row[column].split()] for row in rows]
        if vocabulary:
            bm25 = _bm25_class()(k1=1.2)
            bm25.index((chunks, vocabulary), show_progress=False)
            bm25.save(folder / field, show_progress=False)
