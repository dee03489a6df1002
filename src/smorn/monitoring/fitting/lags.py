"""Learning which signals lag behind which.

A signal gets a driver if the driver's filtered changes explain much of what the other signals' present values leave
unexplained, in stretches of the history that were not fitted. A driver has no drivers of its own, so the transform is
triangular, and the likelihoods before and after it are comparable.
"""

from typing import NamedTuple

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.compiled import compiled
from smorn.monitoring.detection.transients import advance, fresh_filters, mark_transients, no_lags
from smorn.monitoring.parameters import Lags
from smorn.monitoring.signals.samples import MOST_DRIVERS, samples_of

_DELAYS, _TIME_CONSTANTS = 6, np.array([3.0, 9, 27, 81, 243, 729])
_SPANS_NEEDED = 40  # a time constant is tried if the unbroken stretches of the history hold it so many times
_FEWEST_CHANGES = 30  # of a driver, to show a response that holds for its other changes too
_WORTHWHILE = 0.35  # a driver has to take the residual variance below this share
_RIDGE, _MOST_ROWS, _FOLDS = 1e-5, 6000, 4
_KNOWN = 0.5  # rows are learned from if a transient's error is under this many standard deviations of its residual


class _Term(NamedTuple):
    kept: float
    """The share of the residual variance that it leaves."""
    signal: int
    driver: int
    weights: Floats


def learn_lags(rows: Floats, usable: Flags, follows: Flags, floors: Floats, may_lag: Flags, may_drive: Flags) -> Lags:
    """From complete, standardised rows in time order."""
    count, follows = rows.shape[1], follows & usable & np.append(False, usable[:-1])
    stretch = min(follows.sum() / _SPANS_NEEDED, follows.sum() / max(np.sum(usable & ~follows), 1) / 8)
    time_constants = _TIME_CONSTANTS[stretch >= _TIME_CONSTANTS]
    if not len(time_constants):
        return no_lags(count)
    at = np.flatnonzero(follows)[:: 1 + follows.sum() // _MOST_ROWS]
    filters, settled = _filtered(rows, follows, at, _DELAYS, np.exp(-1 / time_constants)), rows[at]
    drivers, weights = np.full((count, MOST_DRIVERS), -1), np.zeros((count, MOST_DRIVERS, filters.shape[2]))
    squares = filters[:, :, 0] ** 2
    changes = squares.sum(axis=0) ** 2 / (np.sum(squares**2, axis=0) + 1e-30)  # how many there are, in effect
    may_lag, may_drive, spreads = may_lag.copy(), may_drive & (changes >= _FEWEST_CHANGES), np.zeros(drivers.shape)
    while terms := _best_terms(settled, filters, floors, may_lag, may_drive, drivers):
        for _, j, k, own in terms:
            slot = int(np.argmin(drivers[j] >= 0))
            drivers[j, slot], weights[j, slot], spreads[j, slot] = k, own, np.std(filters[:, k] @ own)
            settled[:, j] -= filters[:, k] @ own
            may_lag[j], may_lag[k], may_drive[j] = slot + 1 < MOST_DRIVERS, False, False
    if (drivers < 0).all():
        return no_lags(count)
    return Lags(_DELAYS, time_constants, drivers, weights, spreads, _memories(weights, time_constants))


def without_transients(rows: Floats, follows: Flags, lags: Lags, errors: Floats) -> Floats:
    """The settled values, with NaN where a transient is not known well beside these residual standard deviations."""
    settled, state, none = rows.copy(), fresh_filters(lags), np.zeros(rows.shape[1], bool)
    for at in (slice(first, first + 2000) for first in range(0, len(rows) if lags.weights.size else 0, 2000)):
        mark_transients(samples := samples_of(rows[at], follows[at]), none, lags, state)
        is_known = np.linalg.norm(samples["transient_error"], axis=2) <= np.maximum(
            _KNOWN * errors, 0.2 * np.linalg.norm(lags.spreads, axis=1)
        )
        settled[at] = np.where(is_known, rows[at] - samples["transient"].sum(axis=2), np.nan)
    return settled


@compiled
def _filtered(rows: Floats, follows: Flags, at: Integers, delays: int, decays: Floats) -> Floats:
    """At these rows, each signal's filters."""
    found, state = (
        np.empty((len(at), rows.shape[1], delays + len(decays))),
        np.zeros((rows.shape[1], delays + len(decays))),
    )
    taken = 0
    for t in range(at[-1] + 1):
        for k in range(rows.shape[1]):
            advance(state[k], rows[t, k] - rows[t - 1, k] if follows[t] else 0.0, delays, decays)
        if t == at[taken]:
            found[taken], taken = state, taken + 1
    return found


def _best_terms(
    settled: Floats, filters: Floats, floors: Floats, may_lag: Flags, may_drive: Flags, drivers: Integers
) -> list[_Term]:
    """The best term that is worthwhile, with any others that are too and whose signals are unrelated to its."""
    centred, bank = settled - settled.mean(axis=0), filters - filters.mean(axis=0)
    precision = np.linalg.inv(centred.T @ centred / len(centred) + np.diag(floors))
    flat = bank.reshape(len(bank), -1)
    slopes = precision @ (centred.T @ flat) / len(centred)
    left, slopes = (flat - centred @ slopes).reshape(bank.shape), slopes.reshape(len(precision), *bank.shape[1:])
    gram = left.transpose(1, 2, 0) @ left.transpose(1, 0, 2) / len(left)
    gram += (_RIDGE * bank.var(axis=0) + 1e-12)[:, None] * np.eye(bank.shape[2])
    # Given all signals, a filter's slope on one of them says how much of that one's residual it would explain.
    odds = (
        np.einsum("jkf,kfg,jkg->jk", slopes, np.linalg.inv(gram), slopes, optimize=True) / precision.diagonal()[:, None]
    )
    odds *= (
        np.outer(may_lag, may_drive)
        & ~np.eye(len(odds), dtype=bool)
        & (drivers[:, :, None] != np.arange(len(odds))).all(axis=1)
    )
    terms: list[_Term] = []
    leaks = np.abs(precision) / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    for j in np.argsort(-odds.max(axis=1)).tolist():
        k = int(odds[j].argmax())
        is_apart = all(leaks[j, each.signal] < 0.1 and j != each.driver and k != each.signal for each in terms)
        if 1 / (1 + odds[j, k]) < _WORTHWHILE and is_apart:
            residuals = centred @ precision[j] / precision[j, j]
            kept, weights = _cross_validated(left[:, k] + np.outer(residuals, slopes[j, k]), residuals)
            terms += [_Term(kept, j, k, weights)] * (kept < _WORTHWHILE)
    return terms


def _cross_validated(inputs: Floats, target: Floats) -> tuple[float, Floats]:
    """The share of the typical squared error that is left in held-out stretches, and the coefficients."""
    weights = np.ones(len(target))
    for _ in range(3):  # a few large events must not decide the fit
        parts = zip(
            *(np.array_split(each, _FOLDS) for each in (inputs * weights[:, None], inputs, target)), strict=True
        )
        grams, pulls = map(
            np.array, zip(*((weighted.T @ own, weighted.T @ goal) for weighted, own, goal in parts), strict=True)
        )
        gram = grams.sum(axis=0) + np.diag(_RIDGE * grams.sum(axis=0).diagonal() + 1e-12)
        coefficients = np.linalg.solve(gram, pulls.sum(axis=0))
        errors = target - inputs @ coefficients
        weights = 1 / (1 + (errors / (4 * np.median(np.abs(errors)) + 1e-12)) ** 2)
    held_out = np.linalg.solve(gram - grams, (pulls.sum(axis=0) - pulls)[:, :, None])[:, :, 0]
    errors = target - np.concatenate(
        [own @ each for own, each in zip(np.array_split(inputs, _FOLDS), held_out, strict=True)]
    )
    return float((np.mean(np.abs(errors)) / np.mean(np.abs(target))) ** 2), coefficients


def _memories(weights: Floats, time_constants: Floats) -> Floats:
    """The decay of an exponential that loses nine tenths of its energy in as many rows as each response does."""
    ages = np.arange(int(6 * time_constants[-1]))
    responses = weights @ np.vstack([np.eye(_DELAYS, len(ages)), np.exp(-ages / time_constants[:, None])])
    energy = np.cumsum(responses**2, axis=2)
    return 0.1 ** (0.5 / (np.argmax(energy >= 0.9 * energy[:, :, -1:], axis=2) + 0.2))
