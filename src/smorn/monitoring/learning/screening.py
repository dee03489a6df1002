"""Finding what is wrong in a history that was meant to be healthy."""

from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.core.runs import runs
from smorn.core.sentinels import find_sentinels
from smorn.monitoring.watching import evidence as ev
from smorn.monitoring.watching.readings import NEAR

_WILD_SPANS, _ABSURD_SPANS = 10, 1000
_SHORTEST_FREEZE = 10
_HABIT = 4  # what happens so many separate times is how the signal behaves, and no failure
_SUSPECT_DRIFT, _SUSPECT_SPIKE = 5.0, 8.0  # in 90% quantiles of the evidence


def sentinels(values: Floats) -> Flags:
    """Codes for no reading, and lone values far beyond all others."""
    coded, beyond = find_sentinels(values)
    found = coded | (beyond > _ABSURD_SPANS)
    for run in runs(beyond > _WILD_SPANS):
        found[run.start : run.stop] |= len(run) <= ev.LONGEST_SPIKE
    return found


@dataclass(frozen=True)
class Repeats:
    frozen: Flags
    frozen_after: int
    resting_values: tuple[float, ...]


def repeats(values: Floats) -> Repeats:
    """Learn how long this signal stands still when healthy: analysers repeat, and stopped machines rest."""
    rows = np.flatnonzero(~np.isnan(values))
    starts = np.flatnonzero(np.diff(values[rows], prepend=np.nan) != 0)
    lengths, levels = np.diff(starts, append=len(rows)), values[rows[starts]]
    long = lengths >= max(_SHORTEST_FREEZE, 4 * np.quantile(lengths, 0.98))
    frozen = np.zeros(len(values), bool)
    near, lowest = NEAR * np.ptp(levels), levels < levels.min() + 0.02 * np.ptp(levels)

    def is_returned_to(level: float) -> bool:
        again, off = (levels == level) & (lengths > 2), (np.abs(levels - level) <= near) & lowest
        return again.sum() > 1 or len(runs(off)) > 2

    returning = [level for level in np.unique(levels[long]) if is_returned_to(level)]
    resting = np.isin(levels, returning)
    if np.sum(long & ~resting) >= _HABIT:
        long &= resting | (lengths > 5 * np.median(lengths[long & ~resting]))
    if lengths[long & ~resting].sum() > len(rows) / 2:  # standing still is what it does
        return Repeats(frozen, 0, ())
    frozen[rows] = np.repeat(long & ~resting, lengths)
    limit = max(_SHORTEST_FREEZE, 2 * int(lengths[~long & ~resting].max(initial=0)) + 2)
    return Repeats(frozen, limit if limit < len(rows) / 3 else 0, tuple(map(float, returning[:20])))


def disagreements(trace: Floats) -> Flags:
    """Rows x signals at which one signal, on held-out rows, disagrees with the rest far more than it ever should."""
    stretches = _loudest(trace[:, 1], _SUSPECT_DRIFT)
    count = np.cumsum(stretches[::-1].astype(int), axis=0)
    count[ev.WINDOWS[1] :] -= count[: -ev.WINDOWS[1]].copy()
    stretches = count[::-1] > 0  # the rows of each loud window
    spikes = _loudest(trace[:, ev.SURPRISE], _SUSPECT_SPIKE)
    lasting = [[run for run in runs(column) if len(run) > ev.LONGEST_SPIKE] for column in (stretches | spikes).T]
    habits = [np.sum(np.diff([run.start for run in each]) > ev.MEMORY) + 1 >= _HABIT for each in lasting]
    return (stretches | spikes) & ~np.array(habits)


def usual_step(values: Floats, suspect: Flags) -> float:
    """How far a wandering signal may step and stay, if it often does, as a laboratory value does. Otherwise 0.

    A spike is two suspect steps, out and back.
    """
    rows = np.array([run.start for run in runs(suspect) if len(run) == 1 and run.start], int)
    return 2 * float(np.nanquantile(np.abs(values[rows] - values[rows - 1]), 0.9)) if len(rows) >= _HABIT else 0.0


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
