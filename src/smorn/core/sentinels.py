"""Numbers that stand for no reading."""

import numpy as np

from smorn.core.arrays import Flags, Floats

SENTINELS = np.array([999, 999.25, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 32767, 32768, 65535], float)
SENTINELS = np.concatenate([-SENTINELS, SENTINELS, [-273.15, -273.2, -459.67]])
"""What loggers write for no reading, and absolute zero. Each counts only far outside a signal's range."""


def sentinels_within(low: float, high: float) -> Floats:
    return SENTINELS[(high > SENTINELS - 1) & (low < SENTINELS + 1)]


def find_sentinels(values: Floats) -> tuple[Flags, Floats]:
    """Which of one signal's values are sentinels, and how many spans each value lies beyond the bulk of the rest.

    The spans are 0 if the bulk is one value.
    """
    coded, present = np.zeros(len(values), bool), ~np.isnan(values)
    lowest, highest = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    for sentinel in sentinels_within(lowest, highest):
        coded |= np.abs(values - sentinel) < 1e-3
    if not len(rest := values[~coded & present]):
        return coded & (lowest < 0), np.zeros(len(values))
    low, high = np.quantile(rest, [0.01, 0.99])
    beyond = np.maximum(low - values, values - high) / (high - low or abs(high) or 1.0)
    return coded & (beyond > 1), beyond if high > low else np.zeros(len(values))
