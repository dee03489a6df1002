"""Exponential smoothing."""

import numpy as np

from smorn.core.arrays import Floats
from smorn.core.compiled import compiled


def smooth(values: Floats, rate: float) -> Floats:
    """Smooth down the rows, from a start at zero."""
    return _smooth(np.array(values, order="C").reshape(len(values), -1), rate).reshape(values.shape)


@compiled
def _smooth(values: Floats, rate: float) -> Floats:
    for t in range(len(values)):
        for j in range(values.shape[1]):
            values[t, j] = rate * values[t, j] + (1 - rate) * (values[t - 1, j] if t else 0.0)
    return values
