"""Signals, and the weighted sums that turn them into scores. `python -m bench.fit` writes weights.toml."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating]
Signals = dict[str, Scores]
Model = Literal["search", "rules", "shortlist", "chunks", "pieces", "confidence"]
Weights = Mapping[str, Mapping[str, float]]


@cache
def fitted() -> Weights:
    return tomllib.loads((files(__package__) / "weights.toml").read_text("utf-8"))


def weigh(model: Model, signals: Signals, weights: Weights | None = None) -> Scores:
    total: Scores = np.sum([weight * signals[name] for name, weight in (weights or fitted())[model].items()], axis=0)
    return total


def group_max(values: Scores, groups: NDArray[np.intp]) -> Scores:
    """For each value, the largest in its group."""
    names, members = np.unique(groups, return_inverse=True)
    best = np.full(len(names), -np.inf)
    np.maximum.at(best, members, values)
    return best[members]
