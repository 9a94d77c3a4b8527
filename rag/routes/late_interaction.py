"""Compares a message with a stored question, token by token.

The arithmetic takes NumPy arrays when answering, and padded batches of torch tensors in `bench.fit_paraphrase`.
"""

from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

_ANSWER_WORDS = 30  # More would drown the question.
_LONG = 32  # tokens; a longer text gets no more credit for its length
_SHARPNESS = 20  # of the smooth maximum

Array = Any  # NumPy's or torch's


class Reading(NamedTuple):
    """A text as the model reads it. Padding is all zeros."""

    tokens: Array  # a unit vector for each token, in its context
    words: Array  # the same, out of context
    shares: Array  # how much each token tells; they add up to 1
    vector: Array  # of the whole text, as one row

    @classmethod
    def of(cls, tokens: Array, words: Array) -> Self:
        energy = (tokens**2).sum(-1)
        return cls(_unit(tokens), _unit(words), energy / energy.sum(-1)[..., None], _unit(tokens.sum(-2))[..., None, :])


def prepared(question: str, answer: str = "") -> str:
    """What the model reads. Case and closing punctuation say only who typed it."""
    parts = question, " ".join(answer.split()[:_ANSWER_WORDS])
    return "? ".join(part.lower().rstrip("?!. ") for part in parts if part)


def signals(asked: Reading, question: Reading, whole: Reading, xp: ModuleType = np) -> Array:
    """`whole` is the question with the start of its answer, and `xp` is numpy or torch."""

    def cosine(one: Reading, other: Reading) -> Array:
        return (one.vector * other.vector).sum(-1)[..., 0]

    def max_sim(one: Reading, other: Reading) -> Array:
        return (xp.amax(one.tokens @ other.tokens.swapaxes(-1, -2), -1) * one.shares).sum(-1)

    def shared_words(one: Reading, other: Reading) -> Array:
        return (xp.amax(one.words @ other.words.swapaxes(-1, -2), -1) ** 2 * one.shares).sum(-1)

    def beyond(one: Reading, other: Reading) -> Array:
        """The most that a text is about one of its tokens, beyond what the other text is."""
        leads = (one.tokens @ (one.vector - other.vector).swapaxes(-1, -2))[..., 0]
        return xp.log((xp.exp(leads * _SHARPNESS) * (one.shares > 0)).sum(-1)) / _SHARPNESS

    def length(one: Reading) -> Array:
        return xp.log((one.shares > 0).sum(-1).clip(1, _LONG)) / 5  # on the scale of the cosines

    values = [cosine(asked, question), cosine(asked, whole), max_sim(whole, asked)]
    for one, other in (asked, question), (asked, whole), (question, asked):
        values += [max_sim(one, other), shared_words(one, other), beyond(one, other)]
    values += [length(each) + xp.zeros_like(values[0]) for each in (asked, question)]
    return xp.stack(values, -1)


def _unit(vectors: Array) -> Array:
    return vectors / ((vectors**2).sum(-1)[..., None] + 1e-12) ** 0.5
