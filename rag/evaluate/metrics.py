"""Measures of a ranking, and how sure one can be of their mean."""

import math
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


def ranking_scores(retrieved: Sequence[str], relevant: Sequence[str]) -> dict[str, float]:
    wanted = set(relevant)
    names = dict.fromkeys(path if path in wanted else posixpath.splitext(path)[0] for path in retrieved)
    ranks = [rank for rank, name in enumerate(names, 1) if name in wanted]
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(10, len(wanted)) + 1))
    return {
        "recall@5": sum(rank <= 5 for rank in ranks) / len(wanted),
        "precision@5": sum(rank <= 5 for rank in ranks) / 5,
        "nDCG@10": sum(1 / math.log2(rank + 1) for rank in ranks if rank <= 10) / ideal,
        "MRR": 1 / ranks[0] if ranks else 0,
    }


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float


def estimate(values: Sequence[float]) -> Estimate:
    """The mean with its 95% bootstrap interval."""
    generator, sample = np.random.default_rng(0), np.array(values)
    means = [generator.choice(sample, len(sample)).mean() for _ in range(1000)]
    return Estimate(float(sample.mean()), *map(float, np.percentile(means, [2.5, 97.5])))
