"""Learning how the signals move together from one set of rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers, any_in_row
from smorn.estimators import classical
from smorn.estimators.mixture import Mixture, fit_mixture
from smorn.estimators.network_bank import fit_bank
from smorn.monitoring.parameters import Estimator, Relations

Method = Literal["blend", "autoassociative", "aakr", "mset", "pca"]
Learner = Callable[[Floats, Floats, np.random.Generator], Estimator]
LEARNERS: dict[str, Learner] = {
    "blend": fit_mixture,
    "autoassociative": classical.fit_autoassociative,
    "aakr": classical.fit_aakr,
    "mset": classical.fit_mset,
    "pca": classical.fit_pca,
}
QUICK: Learner = partial(fit_mixture, sizes=(8,))
_SPARSE = 0.015  # the share of the rows at each end of a signal's range that are too few to show how a relation bends
_RARE_SIZES = (4, 11)
_ENOUGH_COMPLETE = 0.8
_DYNAMICS_ROWS, _RIDGE = 3000, 0.1
_SHRINKAGE = 0.05  # without it, the small errors of rounding or extrapolation would decide the process statistic
_SLOPE_DOUBT = 1.5  # times the standard error of a least-squares estimate, since neighbouring rows are not independent


@dataclass(frozen=True)
class Recipe:
    learner: Learner
    floors: Floats
    judged: Flags
    """The signals that count towards a process anomaly: all but context and calculated tags."""
    network_inputs: Integers | None
    seed: int

    def learn(self, rows: Floats, rare: Flags) -> Relations:
        """From complete rows in time order. A mixture would take rare ones for outliers, so they get their own."""
        estimator = self.learner(rows, self.floors, rng := np.random.default_rng(self.seed))
        if isinstance(estimator, Mixture) and rare.sum() > 2 * rows.shape[1] and not rare.all():
            estimator = estimator.beside(fit_mixture(rows[rare], self.floors, rng, _RARE_SIZES))
        networks = None if self.network_inputs is None else fit_bank(rows, self.network_inputs, self.seed)
        later = np.arange(1, len(rows), 1 + len(rows) // _DYNAMICS_ROWS)
        now, before = estimator.estimate(rows[later]), estimator.estimate(rows[later - 1])
        curvature = 1.25 * np.mean(np.abs(now.mean - now.linear), axis=0)  # an RMS that outliers do not inflate
        curvature = np.hypot(
            curvature, _SLOPE_DOUBT * linear_errors(rows, self.floors) * np.sqrt(rows.shape[1] / len(rows))
        )
        covariance = np.cov(rows.T) + np.diag(self.floors)
        squared_correlations = covariance**2 / np.outer(covariance.diagonal(), covariance.diagonal())
        low, high, usual_low, usual_high = np.quantile(rows, [0, 1, _SPARSE, 1 - _SPARSE], axis=0)
        ranges, innovations = (low, high, usual_low, usual_high), _innovations(now.scores, before.scores, self.judged)
        return Relations(estimator, networks, *ranges, curvature, squared_correlations, innovations)


def linear_errors(rows: Floats, floors: Floats) -> Floats:
    """The standard deviation that a linear model of the others leaves each signal."""
    return np.linalg.inv(np.cov(rows.T) + np.diag(floors)).diagonal() ** -0.5


def completed(rows: Floats, floors: Floats, seed: int) -> tuple[Floats, Flags]:
    """Rows with their gaps filled, and which of them to learn from.

    If few rows have gaps, those are not used. Otherwise each gap gets a draw from a linear model of the rest: a bare
    estimate would make the signal seem better predicted than it is.
    """
    gaps, rng = np.isnan(rows), np.random.default_rng(seed)
    whole, filled = ~any_in_row(gaps), np.nan_to_num(rows)
    if whole.mean() >= _ENOUGH_COMPLETE:
        return filled, whole
    basis = filled[whole] if whole.sum() > 10 * rows.shape[1] else filled
    for _ in range(4):
        mean, precision = basis.mean(axis=0), np.linalg.inv(np.cov(basis.T) + np.diag(floors))
        basis = filled
        for column in np.tile(np.flatnonzero(gaps.any(axis=0)), 3):  # Gibbs sampling, so that gaps agree together
            at, own = gaps[:, column], precision[column, column]
            filled[at, column] += rng.normal(0, own**-0.5, at.sum()) - (filled[at] - mean) @ precision[column] / own
    return filled, gaps.mean(axis=1) < 0.5


def _innovations(now: Floats, before: Floats, judged: Flags) -> Floats:
    """A first-order vector autoregression of the scores, with its innovations whitened."""
    limit = 4 * np.quantile(np.abs(now), 0.9, axis=0) + 1e-9
    usual = ((np.abs(now) <= limit) & (np.abs(before) <= limit))[:, judged].all(axis=1)
    usual |= usual.mean() < 0.5
    now, before = now[usual][:, judged], before[usual][:, judged]
    mean, count, identity = now.mean(axis=0), len(now), np.eye(judged.sum())
    now, before = now - mean, before - mean
    ridge = _RIDGE * np.diag(before.var(axis=0) + 1e-9)
    memory = np.linalg.solve(before.T @ before / count + ridge, before.T @ now / count).T
    innovations = now - before @ memory.T
    covariance = innovations.T @ innovations / count
    whitener = np.linalg.inv(
        np.linalg.cholesky(covariance + _SHRINKAGE * np.diag(covariance.diagonal()) + 1e-6 * identity)
    )
    dynamics = np.zeros((len(identity), 2 * len(judged) + 1))
    dynamics[:, np.append(np.tile(judged, 2), True)] = whitener @ np.column_stack(
        [identity, -memory, memory @ mean - mean]
    )
    return dynamics
