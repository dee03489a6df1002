"""Estimates from redundant channels alone. A channel has no say in its own: that would hide part of its drift."""

from itertools import combinations

import numpy as np

from smorn.core.arrays import Floats

_DISSENT = 1e-9  # The weight of a reading that agrees with none, which counts only where there is no other.


def parity_weights(readings: Floats, accuracies: Floats, filter_rows: int) -> Floats:
    """Rows x channels: how many other channels agree with each one to within their combined accuracy.

    Agreement is judged on the mean difference over each block of rows, so that noise does not decide it.
    """
    blocks = np.arange(len(readings))[::-1] // filter_rows
    weights = np.full(readings.shape, _DISSENT)
    for first, second in combinations(range(readings.shape[1]), 2):
        differences = readings[:, first] - readings[:, second]
        sums, counts = np.bincount(blocks, np.nan_to_num(differences)), np.bincount(blocks, ~np.isnan(differences))
        agree = (np.abs(sums) <= counts * (accuracies[first] + accuracies[second])) & (counts > 0)
        weights[:, [first, second]] += agree[blocks, None]
    return weights


def average(readings: Floats, weights: Floats) -> Floats:
    """The weighted mean of each row's readings, or NaN if it has none."""
    weights = np.where(np.isnan(readings), 0, weights)
    total = weights.sum(axis=1)
    sums = (weights * np.nan_to_num(readings)).sum(axis=1)
    return np.divide(sums, total, out=np.full(len(readings), np.nan), where=total > 0)
