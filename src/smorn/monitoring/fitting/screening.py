"""Finding the readings of a history that are at odds with the other signals, and the signals that have no level."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from smorn.core.arrays import Flags, Floats
from smorn.core.runs import runs
from smorn.estimators.blocks import contiguous_blocks
from smorn.monitoring.detection.statistics import OFFSET
from smorn.monitoring.detection.tuning import BLOCKS, RECENT_ROWS
from smorn.monitoring.fitting.cross_validation import HeldOut, usual_level
from smorn.monitoring.signals.plausibility import HABIT, LONGEST_SPIKE

_SUSPECT_DRIFT, _SUSPECT_SPIKE = 5.0, 8.0  # in 90% quantiles of the evidence
_WINDOW = 2  # the one of 24 rows
# A signal wanders if this share of its variance lies between the quarters of the history, and the others miss
# those quarters' means by this many of its standard deviations.
_SLOW_SHARE, _SLOW_ERROR = 0.2, 0.4


def disagreements(held: HeldOut) -> Flags:
    """Rows x signals at which one signal, on held-out rows, disagrees with the rest far more than it ever should.

    What lasts, and happens several separate times, is how the signal behaves, and is kept.
    """
    rows, suspect = held.windows[_WINDOW], _loudest(held.evidence[0][OFFSET], _SUSPECT_SPIKE, 1)
    loud = np.repeat(_loudest(held.evidence[_WINDOW][OFFSET], _SUSPECT_DRIFT, rows), rows // BLOCKS, axis=0)
    suspect[: len(loud)] |= maximum_filter1d(loud, rows, axis=0, origin=-(rows // 2), mode="constant")
    lasting = [[run.start for run in runs(column) if len(run) > LONGEST_SPIKE] for column in suspect.T]
    return suspect & np.array([np.sum(np.diff(starts) > RECENT_ROWS) + 1 < HABIT for starts in lasting])


def _loudest(evidence: Floats, limit: float, rows: int) -> Flags:
    sizes = np.abs(np.nan_to_num(evidence))
    usual = np.maximum(usual_level(sizes), rows**-0.5)
    return (sizes > limit * usual) & (sizes > 0.5 * sizes.max(axis=1, keepdims=True))


def slow_shares(rows: Floats) -> Floats:
    """The share of each standardised signal's variance that lies between the quarters of the history."""
    quarters = np.array_split(rows, 4)
    means = [np.nansum(part, axis=0) / np.maximum(np.sum(~np.isnan(part), axis=0), 1) for part in quarters]
    return np.minimum(np.var(means, axis=0), 1)


def wandering(rows: Floats) -> Flags:
    """Which of these complete, standardised signals have no level that the others or their own past could tell."""
    block, errors = contiguous_blocks(len(rows), 4), []
    for number in range(4):
        rest = rows[block != number]
        precision = np.linalg.inv(np.atleast_2d(np.cov(rest.T)) + 1e-4 * np.eye(rows.shape[1]))
        errors.append((rows[block == number].mean(axis=0) - rest.mean(axis=0)) @ precision / precision.diagonal())
    return (slow_shares(rows) > _SLOW_SHARE) & (np.mean(np.square(errors), axis=0) > _SLOW_ERROR**2)
