"""Logistic regression for a few signals."""

import numpy as np
from numpy.typing import NDArray

_RIDGE = 0.05

Floats = NDArray[np.float64]


def fit_logistic(signals: Floats, is_right: Floats, counts: Floats | float = 1) -> Floats:
    """A weight for each signal and then the bias, by Newton's method. `counts` is how much each row matters."""
    rows = np.c_[signals, np.ones(len(signals))]
    weights = np.zeros(rows.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-rows @ weights))
        curvature = (rows.T * chance * (1 - chance) * counts) @ rows + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, rows.T @ ((is_right - chance) * counts) - _RIDGE * weights)
    return weights
