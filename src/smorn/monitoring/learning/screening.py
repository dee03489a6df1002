"""Finding the readings of a history that are at odds with the other signals."""

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.core.runs import runs
from smorn.monitoring.plausibility import HABIT, LONGEST_SPIKE
from smorn.monitoring.watching import evidence as ev

_SUSPECT_DRIFT, _SUSPECT_SPIKE = 5.0, 8.0  # in 90% quantiles of the evidence


def disagreements(trace: Floats) -> Flags:
    """Rows x signals at which one signal, on held-out rows, disagrees with the rest far more than it ever should."""
    stretches = _loudest(trace[:, 1], _SUSPECT_DRIFT)
    count = np.cumsum(stretches[::-1], axis=0, dtype=np.int32)
    count[ev.WINDOWS[1] :] -= count[: -ev.WINDOWS[1]].copy()
    stretches = count[::-1] > 0  # the rows of each loud window
    spikes = _loudest(trace[:, ev.SURPRISE], _SUSPECT_SPIKE)
    lasting = [[run for run in runs(column) if len(run) > LONGEST_SPIKE] for column in (stretches | spikes).T]
    habits = [np.sum(np.diff([run.start for run in each]) > ev.MEMORY) + 1 >= HABIT for each in lasting]
    return (stretches | spikes) & ~np.array(habits)


def usual_step(values: Floats, suspect: Flags) -> float:
    """How far a wandering signal may step and stay, if it often does, as a laboratory value does. Otherwise 0.

    A spike is two suspect steps, out and back.
    """
    rows = np.array([run.start for run in runs(suspect) if len(run) == 1 and run.start], int)
    return 2 * float(np.nanquantile(np.abs(values[rows] - values[rows - 1]), 0.9)) if len(rows) >= HABIT else 0.0


def _loudest(trace: Floats, limit: float) -> Flags:
    evidence = np.abs(np.nan_to_num(trace))
    usual = np.maximum(usual_level(evidence), 1.0)
    return (evidence > limit * usual) & (evidence > 0.5 * evidence.max(axis=1, keepdims=True))


def usual_level(evidence: Floats) -> Floats:
    """Per column, the 90% quantile, unless the median shows that more than a tenth of the rows are unhealthy."""
    levels = np.ones(evidence.shape[1])
    for column, values in enumerate(evidence.T):
        if len(values := values[values > 0]):
            median, high = np.quantile(values, [0.5, 0.9])
            levels[column] = min(high, 3.5 * median)
    return levels
