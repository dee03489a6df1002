"""Weight decay, either fixed or set by Bayesian regularisation."""

import numpy as np

from smorn.core.arrays import Floats
from smorn.estimators.training.problem import Point, Problem

_BIAS_SPREAD = 1.0  # the prior on where along its direction a node bends
# The widest prior on output weights, in standard deviations of the targets. Without a bound the evidence
# drifts to huge weights that cancel: a polynomial, which is slow to train and extrapolates wildly.
_WIDEST_OUTPUT_SPREAD = 3.0
_BOLD_STEPS = 20
_BLOCKS = 30  # serial correlation is measured on stretches of this share of the rows


class Decay:
    """The penalty ``Σ per_weight · weight²`` that is added to the squared error.

    Bayesian regularisation (MacKay, 1992) gives each layer's weights a Gaussian prior, and re-estimates
    its width and the noise from the data::

        γ_layer = Σ (1 - per_weight · diagonal of (JᵀJ + per_weight)⁻¹)     weights that the data determine
        noise   = τ · squared error / (values - γ)
        decay   = noise · γ_layer / Σ weight²

    MacKay's noise is independent from row to row. A plant's residuals are not: τ rows hold the evidence
    of one, and a network that ignores this learns the weather of its training period.

    The re-estimates have more than one resting place. From a strong decay they may call a hard function
    noise, and from a weak one they may fit the noise. So starts come in two kinds: a cautious one begins
    strong, and a bold one trains almost without decay for its first steps.
    """

    def __init__(self, problem: Problem, point: Point, fixed: float | None, bold: bool) -> None:
        first, second = np.zeros((3, *point.first.shape)), np.zeros((3, *point.second.shape))
        first[0, :, :-1] = problem.penalty_scales
        second[1, :, :-1] = 1
        first[2, :, -1] = 1
        self._groups = np.hstack([first.reshape(3, -1), second.reshape(3, -1)])
        self._adapts = fixed is None
        self._wait = _BOLD_STEPS if bold else 0
        self.effective_weights = float(len(point.weights))
        if fixed is None:
            noise = point.squared_error / point.residuals.size
            self.per_weight = (1e-4 if bold else 1) * noise * self._groups.sum(axis=0)
            variance = problem.targets.var(axis=1).mean() + 1e-30
            self._least_precisions = np.array([0, 1 / (_WIDEST_OUTPUT_SPREAD**2 * variance)])
        else:
            self.per_weight = fixed / problem.y_scale**2 * self._groups[:2].sum(axis=0)

    def cost(self, point: Point) -> float:
        return point.squared_error + float(self.per_weight @ point.weights**2)

    def is_due(self, steps: int) -> bool:
        """Whether to update now. The decay moves slowly, and an update costs a matrix inverse."""
        return self._adapts and steps > self._wait and steps % 2 == 1

    def update(self, point: Point, determined: Floats) -> None:
        """Take in how far, from 0 to 1, the data determine each weight."""
        self.effective_weights = float(determined.sum())
        if not self._adapts:
            return
        layers = self._groups[:2]
        precisions = ((layers > 0) @ determined + 1) / (layers @ point.weights**2 + 1e-6)
        precisions = np.maximum(precisions, self._least_precisions)
        self.per_weight = self._noise(point) * np.append(precisions, _BIAS_SPREAD**-2) @ self._groups

    def score(self, point: Point) -> float:
        """What starts are compared by: the cost or, where the decay differs between them, a criterion.

        It charges for weights as Schwarz's does, and like generalised cross-validation it grows without
        bound as the network nears one weight per value.
        """
        if not self._adapts:
            return self.cost(point)
        optimism = np.log(point.residuals.size) * self.effective_weights * self._noise(point)
        return (point.squared_error + optimism) / self._freedom(point) ** 2

    def _noise(self, point: Point) -> float:
        return _correlated_error(point) / self._freedom(point)

    def _freedom(self, point: Point) -> float:
        return max(point.residuals.size - self.effective_weights, 1.0)


def _correlated_error(point: Point) -> float:
    """τ · squared error, by the method of overlapping batch means."""
    length = max(1, point.residuals.shape[1] // _BLOCKS)
    running = np.cumsum(point.residuals, axis=1)
    sums = running[:, length:] - running[:, :-length]
    return max(point.squared_error, float(np.vdot(sums, sums)) / sums.size / length * running.size)
