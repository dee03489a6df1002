"""What can be said of each signal before there is a model: its range, its rounding, and whether it wanders."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from smorn.core.arrays import Flags, Floats
from smorn.estimators.blocks import contiguous_blocks
from smorn.monitoring.signals import Role, Signal
from smorn.monitoring.watching.readings import Readings

_FEWEST_READINGS = 50
_MOST_STATES = 3
# A signal wanders if this share of its variance lies between the quarters of the history, and the others miss
# those quarters' means by this many of its standard deviations.
_SLOW_SHARE, _SLOW_ERROR = 0.2, 0.4


def describe(signal: Signal, values: Floats) -> Signal:
    present = values[~np.isnan(values)]
    if len(present) < _FEWEST_READINGS:
        return replace(signal, role=Role.UNUSABLE, frozen_after=0)
    low, high = float(present.min()), float(present.max())
    if high - low <= 1e-12 * abs(high):
        return replace(signal, role=Role.CONSTANT, low=low, high=high, centre=low, scale=1.0, frozen_after=0)
    role = Role.CONTEXT if len(np.unique(present)) <= _MOST_STATES else signal.role
    basis = np.diff(present) if role is Role.WANDERING else present
    frozen_after = 0 if role is Role.CONTEXT else signal.frozen_after
    centre, scale = float(basis.mean()), float(basis.std()) or high - low
    return replace(signal, role=role, low=low, high=high, centre=centre, scale=scale, frozen_after=frozen_after)


def standardise(signals: Sequence[Signal], values: Floats) -> Floats:
    return Readings(signals).take(values)[0]


def rounding_variance(signal: Signal, values: Floats) -> float:
    """In standardised units. No estimate of a rounded signal is better than this."""
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    return max((float(np.quantile(steps, 0.1)) / signal.scale) ** 2 / 12, 1e-6) if len(steps) else 1e-6


def wandering(rows: Floats) -> Flags:
    """Which of these complete, standardised signals have no level that the others or their own past could tell."""
    block, errors, means = contiguous_blocks(len(rows), 4), [], []
    for number in range(4):
        rest = rows[block != number]
        precision = np.linalg.inv(np.atleast_2d(np.cov(rest.T)) + 1e-4 * np.eye(rows.shape[1]))
        means.append(rows[block == number].mean(axis=0))
        errors.append((means[-1] - rest.mean(axis=0)) @ precision / precision.diagonal())
    return (np.var(means, axis=0) > _SLOW_SHARE) & (np.mean(np.square(errors), axis=0) > _SLOW_ERROR**2)
