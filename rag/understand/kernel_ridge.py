"""Scores a chat message by kernel ridge regression on examples. It suits any embedder and language."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rag.languages.language import Language
from rag.languages.parsed import ParsedText
from rag.models.registry import Embedder, Tokens, token_embedder
from rag.normalizing import unit

_RIDGE = 0.3
_VIEW_WEIGHTS = np.array([1, 1.5, 0.5, 0.5], np.float32)  # in the order of `_views`
# Each word counts as the last of these lists that holds it.
_WORD_CLASSES = (
    *("stop", "vague", "preposition", "pronoun", "demonstrative", "subject"),
    *("continuation", "negation", "question", "trouble", "addressee"),
)

_Array = NDArray[np.float32]


class _Overlap:
    """The cosine between one set of features and each of many."""

    def __init__(self, sets: Sequence[set[Hashable]]) -> None:
        self._holders: dict[Hashable, list[int]] = defaultdict(list)
        for number, features in enumerate(sets):
            for feature in features:
                self._holders[feature].append(number)
        self._sizes = np.array([max(1, len(each)) for each in sets])

    def __call__(self, features: set[Hashable]) -> _Array:
        holders = np.array([number for each in features for number in self._holders.get(each, ())], np.intp)
        shared = np.bincount(holders, minlength=len(self._sizes))
        return np.asarray(shared / np.sqrt(self._sizes * max(1, len(features))), np.float32)


class _Form:
    """An embedding says what a message is about. Whether it asks shows more in its small words and their order."""

    def __init__(self, text: str, language: Language) -> None:
        parsed = ParsedText(text, language)
        found = {kind: parsed.positions(kind) for kind in _WORD_CLASSES}
        words, spelled = parsed.words, f" {' '.join(parsed.words)} "
        classes = {position: kind for kind in _WORD_CLASSES for position in found[kind]}
        small = found["stop"] | found["vague"] | found["negation"]
        frame = (word if position in small else "_" for position, word in enumerate(words))
        self.sets: tuple[set[Hashable], ...] = (
            {*words, *_pairs(words), *_pairs(frame)},
            {spelled[start : start + 4] for start in range(len(spelled) - 2)},
            {*_pairs(classes.get(position, "_") for position in range(len(words)))},
        )
        self.signals = [
            "?" in text or "？" in text,
            *(0 in found[kind] for kind in ("question", "continuation")),
            *(bool(found[kind]) for kind in ("question", "trouble", "negation", "addressee")),
        ]


class KernelRidge:
    """`views` are from `embed_views`, and `wanted` has a row of scores for each text. The constructor blocks."""

    def __init__(self, texts: Sequence[str], views: _Array, wanted: _Array, language: Language) -> None:
        forms = [_Form(text, language) for text in texts]
        self._language = language
        self._centre = views.mean(axis=0)
        self._views = unit(views - self._centre).swapaxes(0, 1).copy()  # by view, then example
        self._overlaps = [_Overlap(sets) for sets in zip(*(form.sets for form in forms), strict=True)]
        self._signals = np.array([form.signals for form in forms])
        kernel = _closeness(view @ view.T for view in self._views)
        for row, form in zip(kernel, forms, strict=True):
            row[:] = self._likeness(row, form)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        self._weights = np.linalg.solve(kernel, wanted)

    def scores(self, views: _Array, text: str) -> _Array:
        # With @, starting threads would take longer than the sum.
        cosines = np.einsum("vij,vj->vi", self._views, unit(views - self._centre))
        return np.asarray(self._likeness(_closeness(cosines), _Form(text, self._language)) @ self._weights, np.float32)

    def _likeness(self, closeness: _Array, form: _Form) -> _Array:
        """To each example. Meaning and wording count for more where the grammar is alike too."""
        words, letters, grammar = (overlap(each) for overlap, each in zip(self._overlaps, form.sets, strict=True))
        signals = np.exp(-(self._signals != form.signals).sum(axis=1) / 2)
        return np.asarray((closeness + words + letters) * (1 + grammar) + signals, np.float32)


def _closeness(cosines: Iterable[_Array]) -> _Array:
    """A quadratic kernel on the cosines of each view that the embedder gives."""
    kernels = (weight / 2 * (each + 1) ** 2 for weight, each in zip(_VIEW_WEIGHTS, cosines, strict=False))
    return np.asarray(sum(kernels), np.float32)


def _views(tokens: Tokens) -> _Array:
    """The mean, which holds the topic, and how the start mark, the end mark and the last token differ from it.

    With the topic taken away, those show what kind of sentence it is.
    """
    mean = tokens.vectors.mean(axis=0)
    return np.stack([mean, *(tokens.vectors[[0, -1, -2]] - mean)])


async def embed_views(embedder: Embedder, code: str, texts: Sequence[str]) -> _Array:
    """Unit vectors by text and view, from one pass. A model without token vectors gives only the first view."""
    # The other views carry over badly from the English examples, and no other language has enough of its own.
    if code == "en" and (by_token := token_embedder(embedder)):
        return unit(np.stack([_views(tokens) for tokens in await by_token.embed_tokens(texts)]))
    return (await embedder.embed_queries(texts))[:, np.newaxis]


def _pairs(words: Iterable[str]) -> Iterable[tuple[str, str]]:
    return pairwise(["^", *words, "$"])
