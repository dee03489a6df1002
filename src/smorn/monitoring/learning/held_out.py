"""Cross-validation on contiguous blocks, and the calibration that comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.core.smoothing import smooth
from smorn.core.threads import in_threads
from smorn.estimators.estimate import Estimate
from smorn.monitoring.learning.knowledge import Recipe
from smorn.monitoring.learning.screening import usual_level
from smorn.monitoring.panel import TAIL_SHARES, Calibration, Knowledge
from smorn.monitoring.signals import Role, Signal
from smorn.monitoring.watching import evidence as ev
from smorn.monitoring.watching.limits import no_limits
from smorn.monitoring.watching.replay import weigh

BLOCKS, _STRETCHES, _ROWS_AT_ONCE = 4, 8, 2000
_INTERVAL_MARGIN = 1.05  # later residuals are a little larger than held-out ones
_WORTHWHILE = 0.995  # a model joins the blend only if it takes the squared error below this share


@dataclass(frozen=True)
class HeldOut:
    """Every row, as judged by knowledge that did not include its block."""

    rows: Floats
    blocks: list[slice]
    knowledge: list[Knowledge]
    estimate: Estimate
    network_estimates: Floats
    trace: Floats
    """As far as the surprises. This and the estimates are single precision, to halve the memory."""
    distances: Floats


def hold_out(
    recipe: Recipe,
    signals: Sequence[Signal],
    rows: Floats,
    filled: Floats,
    usable: Flags,
    rare: Flags,
    *,
    staggered: bool = False,
) -> HeldOut:
    """Staggered blocks have their edges half-way between the usual ones."""
    cuts = np.arange(0.5 if staggered else 1, BLOCKS) * usable.sum() / BLOCKS
    edges = [0, *np.flatnonzero(usable)[cuts.astype(int)], len(rows)]
    blocks, limits = [slice(*ends) for ends in pairwise(edges)], no_limits(signals)
    estimates, networks = np.empty((5, *rows.shape), np.float32), np.full(rows.shape, np.nan, np.float32)
    trace, distances = np.empty((len(rows), ev.RESIDUAL, rows.shape[1]), np.float32), np.empty(len(rows))
    used = np.flatnonzero(usable)
    others = [used[(used < block.start) | (used >= block.stop)] for block in blocks]
    learned = [*in_threads(lambda at: recipe.learn(filled[at], rare[at]), others)]
    evidence = ev.no_evidence(limits)  # one run of evidence, so that the longest window fills
    for block, knowledge in zip(blocks, learned, strict=True):
        for first in range(block.start, block.stop, _ROWS_AT_ONCE):
            at = slice(first, min(first + _ROWS_AT_ONCE, block.stop))
            seen = weigh(knowledge, limits, rows[at], np.zeros(rows.shape[1], bool), evidence)
            estimates[:, at], trace[at], distances[at] = seen.estimate, seen.trace[:, : ev.RESIDUAL], seen.distances
            if knowledge.networks:
                networks[at] = knowledge.networks.predict(rows[at])
    return HeldOut(rows, blocks, learned, Estimate(*estimates), networks, trace, distances)


def calibrate(held: HeldOut, signals: Sequence[Signal], unscreened_tails: Floats) -> Calibration:
    scales = drift_scales(held.trace)
    blend, surprises = _blend(held)
    noise, surprise = held.trace[:, ev.NOISE], np.abs(np.nan_to_num(held.trace[:, ev.SURPRISE]))
    levels = held.distances - (centre := float(np.median(held.distances)))
    smoothed = smooth(levels, ev.PROCESS_RATE)
    process_tails = np.clip(_tails(smoothed), 0.05, 4 * max(float(np.quantile(smoothed, 0.9)), 0.05))
    return Calibration(
        blend=blend,
        interval=_INTERVAL_MARGIN * np.array([np.quantile(each, 0.95) if len(each) else 2 for each in surprises]),
        explained=np.clip(1 - np.median(held.estimate.variance, axis=0), 0, 1),
        rows=len(noise),
        drift_scales=scales,
        independent_rows=_independent_rows(held.trace, signals),
        drift_tails=np.maximum(shared_tails(held.trace, signals), unscreened_tails),
        own_drift_tails=np.stack([_tails(np.abs(held.trace[:, w]) / each) for w, each in enumerate(scales)], axis=1),
        noise_centres=np.maximum(np.median(noise, axis=0), 0.1, dtype=float),
        noise_tails=_tails(noise),
        spike_tails=_tails(surprise),
        process_centre=centre,
        process_tails=process_tails,
    )


def _independent_rows(trace: Floats, signals: Sequence[Signal]) -> float:
    """A history that is short beside the plant's slowest movement has not shown how far any signal can stray."""
    longest, single = (usual_level(np.abs(np.nan_to_num(trace[:, measure]))) for measure in (2, ev.SURPRISE))
    roles = np.array([signal.role for signal in signals])
    correlations = np.where(roles == Role.WANDERING, ev.MEMORY, (longest / single) ** 2)[roles != Role.CONTEXT]
    return len(trace) / float(np.clip(correlations.max(initial=1), 1, ev.MEMORY))


def drift_scales(trace: Floats) -> Floats:
    """Windows x signals. A short history has few long windows, so those lean on how the other signals' scales grow."""
    scales = np.array([usual_level(np.abs(trace[min(n, len(trace)) // 2 :, w])) for w, n in enumerate(ev.WINDOWS)])
    scales = np.maximum(scales, 0.3)
    typical = scales[0] * np.median(scales / scales[0], axis=1, keepdims=True)
    trust = (len(trace) / (len(trace) + 4 * np.array(ev.WINDOWS)))[:, None]
    return scales**trust * typical ** (1 - trust)


def shared_tails(trace: Floats, signals: Sequence[Signal]) -> Floats:
    weights = [signal.can_drift for signal in signals] / drift_scales(trace)
    largest = [(np.abs(trace[:, w]) * each).max(axis=1) for w, each in enumerate(weights)]
    return np.quantile(largest, 1 - TAIL_SHARES, axis=1)


def _tails(values: Floats) -> Floats:
    """Quantiles that no one episode decides: each comes from the second worst of several stretches of the history."""
    stretches = np.array_split(values, min(max(len(values) // ev.MEMORY, 1), _STRETCHES))
    tails = np.sort([np.quantile(each, 1 - TAIL_SHARES, axis=0) for each in stretches], axis=0)
    return tails[-2 if len(stretches) > 3 else -1]


def _blend(held: HeldOut) -> tuple[Floats, list[Floats]]:
    """The shares of the linear model and the network, and the sizes of the surprises that are left."""
    estimate, blend, surprises = held.estimate, np.zeros((2, held.rows.shape[1])), []
    for j in range(held.rows.shape[1]):
        present = ~np.isnan(held.rows[:, j])
        mean, spread = estimate.mean[present, j], np.sqrt(estimate.variance[present, j])
        target = (held.rows[present, j] - mean) / spread
        others = np.nan_to_num([estimate.linear[present, j] - mean, held.network_estimates[present, j] - mean]) / spread
        blend[:, j] = _shares(others, target)
        surprises.append(np.abs(target - blend[:, j] @ others))
    return blend, surprises


def _shares(others: Floats, target: Floats) -> Floats:
    """Least squares with shares from 0 to 1. Only the estimator's own outliers are played down, not the others'."""
    weights = 1 / (1 + (target / 3) ** 2)
    gram, pull, best = others * weights @ others.T, others * weights @ target, np.zeros(len(others))
    total = lowest = weights @ target**2
    for size in range(1, len(others) + 1):
        for used in map(list, combinations(range(len(others)), size)):
            shares = np.zeros(len(others))
            shares[used] = np.linalg.solve(gram[np.ix_(used, used)] + 1e-9 * np.eye(size), pull[used]).clip(0)
            shares /= max(shares.sum(), 1)
            if (error := total - 2 * shares @ pull + shares @ gram @ shares) < _WORTHWHILE * lowest:
                best, lowest = shares, error
    return best
