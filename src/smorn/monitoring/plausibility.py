"""What is wrong in one signal's history on its own evidence: sentinels, wild readings and freezes."""

from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.core.runs import runs
from smorn.core.sentinels import find_sentinels, sentinels_within

LONGEST_SPIKE = 3
HABIT = 4
"""What happens so many separate times is how the signal behaves, and no failure."""
NEAR = 1e-3
"""The share of the span within which a reading is at zero, or at a resting value.

What is switched off rests there, so that is no freeze. A sensor that fails to zero shows as a drift.
"""
_WILD_SPANS, _ABSURD_SPANS = 10, 1000
_SHORTEST_FREEZE, _SAMPLE = 10, 2000


def sentinels(values: Floats) -> Flags:
    """Codes for no reading, and lone values far beyond all others."""
    sample = values[:: 1 + len(values) // _SAMPLE]
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if len(sample := sample[~np.isnan(sample)]) > _SAMPLE / 4 and not len(sentinels_within(low, high)):
        first, last = np.sort(sample)[[len(sample) // 10, -len(sample) // 10]]
        if max(first - low, high - last) < _WILD_SPANS * (last - first):  # nothing is far even from the middle
            return np.zeros(len(values), bool)
    coded, beyond = find_sentinels(values)
    found = coded | (beyond > _ABSURD_SPANS)
    for run in runs(beyond > _WILD_SPANS):
        found[run.start : run.stop] |= len(run) <= LONGEST_SPIKE
    return found


@dataclass(frozen=True)
class Repeats:
    frozen: Flags
    frozen_after: int
    resting_values: tuple[float, ...]


def repeats(values: Floats) -> Repeats:
    """Learn how long this signal stands still when healthy: analysers repeat, and stopped machines rest."""
    read = values[present] if not (present := ~np.isnan(values)).all() else values
    equal = np.flatnonzero(read[1:] == read[:-1])
    if not (equal[2:] - equal[:-2] == 2).any() and len(read) > 3 * _SHORTEST_FREEZE:  # as with most signals
        return Repeats(np.zeros(len(values), bool), _SHORTEST_FREEZE, ())
    rows, starts = np.flatnonzero(present), np.flatnonzero(np.diff(read, prepend=np.nan) != 0)
    lengths, levels = np.diff(starts, append=len(rows)), read[starts]
    long = lengths >= max(_SHORTEST_FREEZE, 4 * np.quantile(lengths, 0.98))
    frozen = np.zeros(len(values), bool)
    near, lowest = NEAR * np.ptp(levels), levels < levels.min() + 0.02 * np.ptp(levels)

    def is_returned_to(level: float) -> bool:
        again, off = (levels == level) & (lengths > 2), (np.abs(levels - level) <= near) & lowest
        return again.sum() > 1 or len(runs(off)) > 2

    returning = [level for level in np.unique(levels[long]) if is_returned_to(level)]
    resting = np.isin(levels, returning)
    if np.sum(long & ~resting) >= HABIT:
        long &= resting | (lengths > 5 * np.median(lengths[long & ~resting]))
    if lengths[long & ~resting].sum() > len(rows) / 2:  # standing still is what it does
        return Repeats(frozen, 0, ())
    frozen[rows] = np.repeat(long & ~resting, lengths)
    limit = max(_SHORTEST_FREEZE, 2 * int(lengths[~long & ~resting].max(initial=0)) + 2)
    return Repeats(frozen, limit if limit < len(rows) / 3 else 0, tuple(map(float, returning[:20])))
