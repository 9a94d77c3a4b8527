"""Reads a model folder as Hugging Face publishes it: settings, and weights one tensor at a time."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

WEIGHTS = "model.safetensors"
_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
# MPNet's names for BERT's tensors.
_BERT_NAMES = {
    "attn.q.": "self.query.",
    "attn.k.": "self.key.",
    "attn.v.": "self.value.",
    "attn.o.": "output.dense.",
    "attention.LayerNorm.": "attention.output.LayerNorm.",
}


def read_json(file: Path) -> Any:
    """The contents of a settings file; a file that the model does not have is empty."""
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def _bert_name(key: str) -> str:
    for theirs, ours in _BERT_NAMES.items():
        key = key.replace(theirs, ours)
    # A model with a task head keeps its encoder under the architecture's name.
    return key.removeprefix("bert.").removeprefix("roberta.").removeprefix("mpnet.")


class Weights:
    """The tensors of a safetensors file.

    The safetensors library maps the whole file, which would count half a gigabyte against a small server's memory.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / WEIGHTS
        with self._file.open("rb") as stream:
            self._start = 8 + int.from_bytes(stream.read(8), "little")
            if self._start > self._file.stat().st_size:
                raise ValueError(f"{WEIGHTS} is damaged")
            header = json.loads(stream.read(self._start - 8))
        self._entries = {_bert_name(key): entry for key, entry in header.items()}

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def shape(self, key: str) -> tuple[int, ...]:
        return tuple(self._entries[key]["shape"])

    def read(self, key: str, start: int = 0, rows: int | None = None) -> NDArray[np.float32]:
        """A tensor, or at most `rows` of its rows from `start`."""
        entry = self._entries[key]
        length, *row_shape = entry["shape"]
        rows = min(rows or length, length - start)
        dtype, width = np.dtype(_DTYPES[entry["dtype"]]), math.prod(row_shape)
        offset = self._start + entry["data_offsets"][0] + start * width * dtype.itemsize
        values = np.fromfile(self._file, dtype, rows * width, offset=offset).reshape(rows, *row_shape)
        if entry["dtype"] == "BF16":  # the upper half of a float32
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32, copy=False)
