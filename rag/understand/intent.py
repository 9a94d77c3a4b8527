"""Tells what a chat message is for, by kernel ridge regression on the example messages in languages/examples/."""

import asyncio
import re
import tomllib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rag.languages.language import Language, load_language
from rag.languages.parsed import ParsedText
from rag.models.registry import Embedder, Tokens, token_embedder
from rag.models.vector_cache import embed_once
from rag.normalizing import unit

_LONGEST = 400  # characters that are read, half from each end
_RIDGE = 0.3
_VIEW_WEIGHTS = np.array([1, 1.5, 0.5, 0.5], np.float32)  # in the order of `_views`
_EVEN = 0.05  # With this lean, as many questions are taken for remarks as remarks for questions.
_CLEAR, _SURE = 0.4, 0.5
# Each word counts as the last of these lists that holds it.
_WORD_CLASSES = (
    *("stop", "vague", "preposition", "pronoun", "demonstrative", "subject"),
    *("continuation", "negation", "question", "trouble", "addressee"),
)

_Array = NDArray[np.float32]


class Intent(StrEnum):
    QUESTION = "question"  # also a follow-up, or a report of trouble
    CHATTER = "chatter"
    ADVICE = "advice"  # to another member
    SOLVED = "solved"
    PERSON = "person"  # asks for one
    OPENING = "opening"  # "quick question"
    POINTER = "pointer"  # "can you answer this?"


@dataclass(frozen=True)
class Intents:
    """How well a message fits each intent, from about 0 to 1."""

    scores: dict[Intent, float]

    @property
    def is_rather_advice(self) -> bool:
        """Than a question."""
        return self.scores[Intent.ADVICE] > self.scores[Intent.QUESTION]

    @property
    def may_point(self) -> bool:
        """Whether, in reply to someone's question, it passes that on: "can you help?"."""
        scores = self.scores
        passes_on = scores[Intent.POINTER] + scores[Intent.OPENING]
        return passes_on > max(scores[Intent.QUESTION] / 2, scores[Intent.PERSON], scores[Intent.CHATTER] / 2)

    def best(self, lean: float = 0) -> Intent:
        """`lean` is the benefit of the doubt that a question gets over a remark."""
        scores = self.scores
        top = max(scores, key=scores.__getitem__)
        if top in (Intent.PERSON, Intent.OPENING, Intent.POINTER) and scores[top] >= _CLEAR:
            return top
        # Advice counts half, since it is worded much like a report of trouble.
        remark = scores[Intent.CHATTER] + scores[Intent.SOLVED] + scores[Intent.ADVICE] / 2
        if scores[Intent.QUESTION] + _EVEN + lean >= remark:
            return Intent.QUESTION
        return top if top in (Intent.ADVICE, Intent.SOLVED) and scores[top] >= _SURE else Intent.CHATTER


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


class _Classifier:
    def __init__(self, examples: dict[str, Intent], views: _Array, language: Language) -> None:
        forms = [_Form(text, language) for text in examples]
        self._centre = views.mean(axis=0)
        self._views = unit(views - self._centre).swapaxes(0, 1).copy()  # by view, then example
        self._overlaps = [_Overlap(sets) for sets in zip(*(form.sets for form in forms), strict=True)]
        self._signals = np.array([form.signals for form in forms])
        kernel = _closeness(view @ view.T for view in self._views)
        for row, form in zip(kernel, forms, strict=True):
            row[:] = self._likeness(row, form)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        wanted = np.array([[intent is each for each in Intent] for intent in examples.values()], np.float32)
        self._weights = np.linalg.solve(kernel, wanted)

    def __call__(self, views: _Array, form: _Form) -> Intents:
        # With @, starting threads would take longer than the sum.
        cosines = np.einsum("vij,vj->vi", self._views, unit(views - self._centre))
        scores = self._likeness(_closeness(cosines), form) @ self._weights
        return Intents(dict(zip(Intent, scores.tolist(), strict=True)))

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


async def _embed(embedder: Embedder, code: str, texts: Sequence[str]) -> _Array:
    """Unit vectors by text and view, from one pass. A model without token vectors gives only the first view."""
    texts = [text.rstrip(".!。！ ") or text for text in texts]  # A full stop would hide the last word.
    # The other views carry over badly from the English examples, and no other language has enough of its own.
    if code == "en" and (by_token := token_embedder(embedder)):
        return unit(np.stack([_views(tokens) for tokens in await by_token.embed_tokens(texts)]))
    return (await embedder.embed_queries(texts))[:, np.newaxis]


_learned: dict[tuple[str, str], _Classifier] = {}  # by embedder and language, on which alone it depends


async def intents_of(text: str, embedder: Embedder, code: str) -> Intents:
    """The first call for an embedder and a language learns from the examples, which takes a moment."""
    language = load_language(code)
    if (key := (embedder.name, code)) not in _learned:
        examples = _examples(code)
        views = await embed_once(f"intents by {embedder.name}", partial(_embed, embedder, code), list(examples))
        _learned[key] = await asyncio.to_thread(_Classifier, examples, views, language)
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]} {text[-_LONGEST // 2 :]}"
    [views] = await _embed(embedder, code, [text])
    return _learned[key](views, _Form(text, language))


def _examples(code: str) -> dict[str, Intent]:
    found: dict[str, Intent] = {}
    for each in ("en", code):
        with suppress(FileNotFoundError):
            lists = tomllib.loads((files("rag.languages") / "examples" / f"{each}.toml").read_text("utf-8"))
            found |= {text.strip(): Intent(name) for name in lists for text in re.findall(r"[^|\n]+", lists[name])}
    return found


def _pairs(words: Iterable[str]) -> Iterable[tuple[str, str]]:
    return pairwise(["^", *words, "$"])
