"""Levenberg-Marquardt with variable projection."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from smorn.core.arrays import Floats
from smorn.estimators.network import Stop, Training
from smorn.estimators.training.curvature import Curvature, descent
from smorn.estimators.training.decay import Decay
from smorn.estimators.training.problem import Point, Problem

_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e-12, 1e6  # relative to the first JᵀJ's diagonal
_PATIENCE = 5  # training has converged when this many steps together gained less than the tolerance
_ROUNDING = 1 - 1e-9  # so that a target which is met here is still met in the user's coordinates


@dataclass(frozen=True)
class Limits:
    """When to stop."""

    target_mse: float
    tolerance: float
    iterations: int


@dataclass(frozen=True)
class Solution:
    point: Point
    training: Training
    score: float


def solve(problem: Problem, point: Point, curvature: Curvature, decay: Decay, limits: Limits) -> Solution:
    """Minimise the squared error plus the decay's penalty, from ``point``."""
    stepper = _Stepper(problem, curvature, decay)
    gains: list[float] = []
    while not (stop := _reason_to_stop(problem.mse(point), gains, limits)):
        better = stepper.step(point)
        if better is None:
            stop = Stop.NO_BETTER_STEP
            break
        gains.append(1 - decay.cost(better) / decay.cost(point))
        point = better
        if decay.is_due(len(gains)):
            decay.update(point, stepper.determined())
    if gains and decay.per_weight.any():
        decay.update(point, stepper.determined())
    training = Training(stop, len(gains), problem.mse(point), decay.effective_weights)
    return Solution(point, training, decay.score(point))


def _reason_to_stop(mse: float, gains: list[float], limits: Limits) -> Stop | None:
    if mse <= limits.target_mse * _ROUNDING:
        return Stop.TARGET_REACHED
    if len(gains) >= _PATIENCE and sum(gains[-_PATIENCE:]) < limits.tolerance:
        return Stop.CONVERGED
    return Stop.ITERATION_LIMIT if len(gains) >= limits.iterations else None


class _Stepper:
    """Solves ``(JᵀJ + decay + damping) step = Jᵀr - decay · weights``, with Nielsen's (1999) damping rule."""

    def __init__(self, problem: Problem, curvature: Curvature, decay: Decay) -> None:
        self._problem, self._curvature, self._decay = problem, curvature, decay
        self._damping, self._unit = _FIRST_DAMPING, 0.0

    def step(self, point: Point) -> Point | None:
        """A point of lower cost, or None if even the shortest step finds none."""
        normal = self._curvature.at(point)
        self._unit = self._unit or float(normal.diagonal()[: point.first.size].mean()) or 1.0
        downhill = descent(self._problem, point) - self._decay.per_weight * point.weights
        cost, growth = self._decay.cost(point), 4.0
        while self._damping < _MOST_DAMPING:
            damping = self._damping * self._unit
            self._added = self._decay.per_weight + damping
            system = normal.copy()
            system.ravel()[:: len(system) + 1] += self._added
            self._factor, step, failed = lapack.dposv(system.T, downhill, lower=True, overwrite_a=True)
            if not failed:
                trial = self._move(point, step, damping)
                if (gain := cost - self._decay.cost(trial)) > 0:
                    agreement = min(gain / (step @ (downhill + damping * step)), 1.0)
                    self._damping *= max(1 / 3, 1 - (2 * agreement - 1) ** 3)
                    self._damping = max(self._damping, _LEAST_DAMPING)
                    self._accepted = self._factor, self._added
                    return trial
            self._damping *= growth
            growth *= 2
        return None

    def determined(self) -> Floats:
        """How far the data determined each weight in the last step, from 0 to 1."""
        factor, added = self._accepted
        inverse = np.tril(lapack.dtrtri(factor, lower=True)[0])
        return np.clip(1 - added * np.einsum("ij,ij->j", inverse, inverse), 0, 1)

    def _move(self, point: Point, step: Floats, damping: float) -> Point:
        """Take the step, then fit the output layer afresh to the hidden layer that results.

        This is variable projection. It follows the curved valleys in which a change of one layer has to
        be made up for in the other, and cuts the number of steps to a half or a third.
        """
        split = point.first.size
        first = point.first + step[:split].reshape(point.first.shape)
        second = point.second + step[split:].reshape(point.second.shape)
        hidden = self._problem.activate(first)
        moved = self._problem.evaluate(first, second, hidden)
        if moved.slopes is None:
            gram, pull = (hidden @ hidden.T)[None], moved.residuals
        else:
            gram, pull = (
                (np.square(moved.slopes)[:, None] * hidden) @ hidden.T,
                moved.residuals * moved.slopes,
            )
        decay = self._decay.per_weight[-len(hidden) :]
        gram += np.diag(decay + 1e-3 * damping + 1e-13 * self._problem.rows)
        correction = np.linalg.solve(gram, (pull @ hidden.T - decay * second)[:, :, None])[:, :, 0]
        return self._problem.evaluate(first, second + correction, hidden)
