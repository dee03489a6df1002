"""What the held-out rows of a history showed of a panel's residuals, in the few numbers that thresholds need."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from smorn.core.arrays import Floats, Integers
from smorn.core.smoothing import smooth
from smorn.monitoring.detection.statistics import OFFSET, ROUGHNESS, SWING_WINDOW
from smorn.monitoring.detection.tuning import BLOCKS, PROCESS_RATE, RECENT_ROWS
from smorn.monitoring.fitting.cross_validation import HeldOut, usual_level
from smorn.monitoring.fitting.screening import slow_shares
from smorn.monitoring.fitting.tuning import EPISODE_RANK
from smorn.monitoring.signals.recording import resolution_of

GAUSSIAN_90 = 1.645
_STRETCHES = 8


class Summary(NamedTuple):
    """Tables are windows x signals, in standard deviations of one residual. Other arrays are per signal."""

    rows: int
    windows: Integers
    standard_errors: Floats
    episodes: Floats
    """Tests x windows x signals: the evidence that the history reached several separate times."""
    deviations: Floats
    """The typical standard deviation of one residual, in those of the signal."""
    explained: Floats
    """The share of the signal's variance that the others explain."""
    slow_shares: Floats
    resolutions: Floats
    roughness: Floats
    swings: Floats
    """The usual step of the mean residual, from one 24 rows to the next."""
    usual_distance: float
    process_tail: float
    """How far above its usual value the smoothed distance was in the share of rows that may be in alarm."""


def summarise(screened: HeldOut, others: Sequence[HeldOut], rows: Floats, share: float) -> Summary:
    """``others`` have the readings that screening set aside, and ``rows`` are the standardised history."""
    episodes, deviations = np.max([_episodes(each) for each in (screened, *others)], axis=0), screened.deviations
    often = np.quantile(np.abs(np.nan_to_num(screened.evidence[0][OFFSET])), 0.99, axis=0)
    episodes[OFFSET, 0] = np.maximum(episodes[OFFSET, 0], 1.25 * often)  # a short history holds no three episodes
    short = screened.evidence[SWING_WINDOW].astype(float)
    return Summary(
        len(rows),
        screened.windows,
        _standard_errors(screened),
        episodes,
        np.mean(deviations.astype(float) ** -2, axis=0) ** -0.5,
        np.clip(1 - np.median(deviations, axis=0).astype(float) ** 2, 0, 1),
        slow_shares(rows),
        np.array([resolution_of(column) for column in rows.T]).clip(max=3),
        np.median(short[ROUGHNESS], axis=0),
        np.mean(np.sqrt(np.abs(np.diff(short[OFFSET, BLOCKS - 1 :: BLOCKS], axis=0))), axis=0) ** 2,
        *_process(screened.distances, share),
    )


def _standard_errors(held: HeldOut) -> Floats:
    """Windows x signals. A short history has few long windows, so those lean on how the other signals' errors fall."""
    levels = np.array([usual_level(each[OFFSET, BLOCKS // 2 :]) for each in held.evidence]) / GAUSSIAN_90
    levels = np.maximum(levels, 0.3 / np.sqrt(held.windows)[:, None])
    typical = levels[1] * np.median(levels / levels[1], axis=1, keepdims=True)
    trust = (len(held.errors) / (len(held.errors) + 4 * held.windows))[:, None]
    return levels**trust * typical ** (1 - trust)


def _episodes(held: HeldOut) -> Floats:
    """Tests x windows x signals: the peak of the third highest episode, or 0 if there are not so many."""
    found = np.zeros((2, len(held.windows), held.errors.shape[1]))
    for w, (rows, evidence) in enumerate(zip(held.windows, held.evidence, strict=True)):
        reach = int(max(RECENT_ROWS // 2, 2 * rows) // max(rows // BLOCKS, 1))
        for test, sizes in enumerate(np.abs(np.nan_to_num(evidence))):
            peaks = np.where(sizes == maximum_filter1d(sizes, 2 * reach + 1, axis=0), sizes, 0)
            found[test, w] = np.partition(peaks, -EPISODE_RANK, axis=0)[-EPISODE_RANK]
    return found


def _process(distances: Floats, share: float) -> tuple[float, float]:
    """The usual distance, and its tail, which comes from the second worst of several stretches."""
    smoothed = smooth(distances - (usual := float(np.median(distances))), PROCESS_RATE)
    stretches = np.array_split(smoothed, min(max(len(smoothed) // 200, 1), _STRETCHES))
    tails = sorted(float(np.quantile(each, 1 - share)) for each in stretches)
    highest = 4 * max(float(np.quantile(smoothed, 0.9)), 0.05)
    return usual, min(max(tails[-2 if len(tails) > 3 else -1], 0.05), highest)
