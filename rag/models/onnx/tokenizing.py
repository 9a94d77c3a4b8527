"""A converted model's tokenizer. It keeps no state, so threads may share it."""

from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Protocol

from tokenizers import Tokenizer as HubTokenizer

from rag.models.onnx.model_cache import SENTENCEPIECE, TOKENIZER


@dataclass(frozen=True)
class Frame:
    """A model's own tokens before, between and after the texts."""

    opening: list[int]
    between: list[int]
    closing: list[int]
    second_type: int  # the token type of a pair's second text

    def size(self, pair: bool) -> int:
        return len(self.opening) + len(self.between) * pair + len(self.closing)

    def around(self, first: list[int], second: list[int] | None = None) -> tuple[list[int], list[int]]:
        """The model's input: ids and types."""
        if second is None:
            ids = self.opening + first + self.closing
            return ids, [0] * len(ids)
        start, end = self.opening + first + self.between, second + self.closing
        return start + end, [0] * len(start) + [self.second_type] * len(end)


class Tokenizer(Protocol):
    frame: Frame

    def ids(self, text: str) -> list[int]: ...

    def words(self, text: str) -> list[str]:
        """For each token, the word that it is part of."""


def load_tokenizer(folder: Path) -> Tokenizer:
    return _SentencePiece(folder / SENTENCEPIECE) if (folder / SENTENCEPIECE).exists() else _Hub(folder / TOKENIZER)


class _Hub:
    def __init__(self, file: Path) -> None:
        self._tokenizer = HubTokenizer.from_file(str(file))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        pair = self._tokenizer.encode("a", "a")
        own = [at for at, is_special in enumerate(pair.special_tokens_mask) if not is_special]
        half, ids = len(own) // 2, pair.ids
        self.frame = Frame(ids[: own[0]], ids[own[half - 1] + 1 : own[half]], ids[own[-1] + 1 :], pair.type_ids[-1])

    def ids(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(_one_line(text), add_special_tokens=False).ids
        return ids

    def words(self, text: str) -> list[str]:
        encoded = self._tokenizer.encode(text := _one_line(text), add_special_tokens=False)
        placed = list(zip(encoded.word_ids, encoded.offsets, strict=True))
        starts, ends = {word: at[0] for word, at in reversed(placed)}, {word: at[1] for word, at in placed}
        return [text[starts[word] : ends[word]].strip() for word, _ in placed]


class _SentencePiece:
    """XLM-R's, which multilingual models use. It takes 55 MB this way, and 270 MB from tokenizer.json."""

    frame = Frame([0], [2, 2], [2], 0)
    _UNKNOWN = 3  # The model numbers the other pieces from one higher than the file does.

    def __init__(self, file: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._processor = SentencePieceProcessor(model_proto=file.read_bytes())

    def ids(self, text: str) -> list[int]:
        return [each + 1 if each else self._UNKNOWN for each in self._processor.encode(_one_line(text))]

    def words(self, text: str) -> list[str]:
        pieces = self._processor.encode(_one_line(text), out_type=str)
        words = "".join(pieces).split("▁")
        return [words[at] for at in accumulate(piece.count("▁") for piece in pieces)]


def _one_line(text: str) -> str:
    """Tokenizers refuse half of a surrogate pair, and byte-level ones spend a token on every line break and indent."""
    return " ".join(text.encode(errors="replace").decode().split())
