"""Cross-validation on contiguous blocks: the evidence that healthy rows give when the model has not seen them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.threads import in_threads
from smorn.monitoring.detection.limits import no_limits
from smorn.monitoring.detection.residuals import Comparer
from smorn.monitoring.detection.statistics import absorb_all, fresh_statistics
from smorn.monitoring.detection.transients import no_lags
from smorn.monitoring.detection.tuning import BLOCKS
from smorn.monitoring.fitting.relations import Recipe
from smorn.monitoring.parameters import Relations
from smorn.monitoring.signals.samples import samples_of
from smorn.monitoring.signals.signal import Signal

FOLDS, _ROWS_AT_ONCE = 4, 1000
_WINDOWS = np.array([1, *(BLOCKS * 3**power for power in range(8))])
"""Each is three times the last, from 8 rows to 17,496."""


@dataclass(frozen=True)
class Material:
    """One panel's standardised rows."""

    signals: list[Signal]
    rows: Floats
    follows: Flags
    floors: Floats
    """Variances that no signal's residual goes below."""
    filled: Floats
    usable: Flags
    """The rows of ``filled`` to learn from."""
    rare: Flags


class Fold(NamedTuple):
    rows: slice
    relations: Relations
    """Learned without those rows."""


class HeldOut(NamedTuple):
    """Tables are rows x signals, in single precision to halve the memory."""

    windows: Integers
    evidence: list[Floats]
    """Per window, a table of tests x times x signals, with a time for each move of the window once it is full."""
    distances: Floats
    errors: Floats
    deviations: Floats
    """The estimator's residuals and their standard deviations."""
    corrections: Floats
    """2 x rows x signals: how the linear model's and the networks' estimates differ from the estimator's."""


def windows_for(rows: int) -> Integers:
    """A history can vouch for a short window that it holds twice, and for a long one that it holds eight times."""
    return _WINDOWS[rows >= _WINDOWS * np.where(_WINDOWS > 250, 8, 2)]


def folds_of(recipe: Recipe, material: Material, count: int = FOLDS, *, staggered: bool = False) -> list[Fold]:
    """Staggered folds have their edges half-way between the usual ones."""
    used = np.flatnonzero(material.usable)
    cuts = np.arange(0.5 if staggered else 1, count) * len(used) / count
    blocks = [slice(*ends) for ends in pairwise([0, *used[cuts.astype(int)], len(material.rows)])]
    others = [used[(used < block.start) | (used >= block.stop)] for block in blocks]
    learned = in_threads(lambda at: recipe.learn(material.filled[at], material.rare[at]), others)
    return [Fold(*each) for each in zip(blocks, learned, strict=True)]


def hold_out(folds: Sequence[Fold], signals: Sequence[Signal], rows: Floats, follows: Flags) -> HeldOut:
    """One run of evidence goes through all the folds, so that the longest window fills."""
    count, windows, none = rows.shape[1], windows_for(len(rows)), np.zeros(rows.shape[1], bool)
    limits, statistics, strides = (
        no_limits(windows, count),
        fresh_statistics(len(windows), count),
        np.maximum(windows // BLOCKS, 1),
    )
    tables, distances = np.zeros((4, *rows.shape), np.float32), np.empty(len(rows))
    evidence = [np.empty((2, len(rows) // stride, count), np.float32) for stride in strides]
    for block, relations in folds:
        comparer = Comparer(relations, no_lags(count), signals)
        for first in range(block.start, block.stop, _ROWS_AT_ONCE):
            at = slice(first, min(first + _ROWS_AT_ONCE, block.stop))
            seen = comparer.compare(samples := samples_of(rows[at], follows[at]), none)
            trace = np.empty((len(samples), *statistics.evidence.shape))
            distances[at] = absorb_all(samples, seen.residuals, relations.innovations, limits, statistics, trace)
            for w, stride in enumerate(strides):
                evidence[w][:, first // stride : at.stop // stride] = trace[
                    (-first - 1) % stride :: stride, :, w
                ].swapaxes(0, 1)
            tables[0, at], tables[1, at] = seen.residuals["residual"], np.sqrt(seen.residuals["variance"])
            tables[2, at] = seen.estimate.linear - seen.estimate.mean
            if relations.networks:
                tables[3, at] = np.nan_to_num(relations.networks.predict(seen.witnesses) - seen.estimate.mean)
    return HeldOut(windows, evidence, distances, tables[0], tables[1], tables[2:])


def usual_level(evidence: Floats) -> Floats:
    """Per column, the 90% quantile of its size, unless the median shows that over a tenth of the rows are unhealthy."""
    levels = np.zeros(evidence.shape[1])
    for column, values in enumerate(np.abs(evidence.T)):
        if len(values := values[values > 0]):
            median, high = np.quantile(values, [0.5, 0.9])
            levels[column] = min(high, 3.5 * median)
    return levels
