"""Estimates from redundant channels alone. A channel has no say in its own: that would hide part of its drift."""

import numpy as np

from smorn.core.arrays import Floats


def group_estimates(readings: Floats, accuracies: Floats | None) -> Floats:
    """Rows x channels: the mean of the other channels.

    With ``accuracies`` it is the parity-space mean, in which each reading weighs as many others as agree with it to
    within their combined accuracy. Where none of the others agrees with any, they weigh alike.
    """
    present, filled = ~np.isnan(readings), np.nan_to_num(readings)
    others = 1 - np.eye(readings.shape[1])
    weights = present.astype(float)
    if accuracies is not None:
        agreeing = [
            np.abs(readings - column[:, None]) <= accuracies + own
            for column, own in zip(readings.T, accuracies, strict=True)
        ]
        weights = np.sum(agreeing, axis=0) - weights + 1e-9 * weights
    total = weights @ others
    return np.divide((weights * filled) @ others, total, out=np.full(readings.shape, np.nan), where=total > 0)
