"""The training problem in the coordinates that suit the solver, and the way back to the user's.

The solver sees whitened inputs, and ``tanh(a) = 2 sigmoid(2a) - 1`` in place of each sigmoid. Both are
exact changes of variable that make JᵀJ far better conditioned. Arrays are laid out with one column per
training row, so that elementwise work runs along contiguous memory.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smorn.core.arrays import Floats
from smorn.estimators.network import Network, Output, Training

# Directions with less variance than this are only partly whitened: they are mostly sensor noise.
_VARIANCE_FLOOR = 0.03


@dataclass(frozen=True)
class Point:
    """A set of weights, with what they give on the training rows. Biases are the last columns."""

    first: Floats  # hidden x (directions + 1)
    second: Floats  # outputs x (hidden + 1)
    hidden: Floats  # (hidden + 1) x rows; the last is all ones
    residuals: Floats  # outputs x rows
    slopes: Floats | None  # outputs x rows: the output function's derivative, or None if it is linear
    squared_error: float

    @cached_property
    def weights(self) -> Floats:
        return np.concatenate([self.first.ravel(), self.second.ravel()])


class Problem:
    """Training rows, ready for the solver."""

    def __init__(self, x: Floats, y: Floats, output: Output) -> None:
        self.output = output
        self.rows = len(x)
        self._whiten(np.array(x.T, order="C"))
        targets = np.array(y.T, order="C")
        if output == "sigmoid":
            self._y_centre, self.y_scale = np.full(len(targets), 0.5), 0.5
            targets -= 0.5
        else:  # one scale for all outputs, so that the error being minimised is still the user's
            self._y_centre = targets.mean(axis=1)
            targets -= self._y_centre[:, None]
            self.y_scale = float(np.sqrt(np.vdot(targets, targets) / targets.size)) or 1.0
        targets /= self.y_scale
        self.targets = targets

    def _whiten(self, x: Floats) -> None:
        origin = x[:, 0].copy()  # taken off first, so that a constant input becomes exactly zero
        x -= origin[:, None]
        mean = x.mean(axis=1)
        x -= mean[:, None]
        covariance = x @ x.T / self.rows
        spread = np.sqrt(covariance.diagonal())
        standardise = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        variances, axes = np.linalg.eigh(covariance * standardise * standardise[:, None])
        seen = variances > 1e-12  # a direction in which the inputs never moved gets no weight
        stretch = (variances[seen] + _VARIANCE_FLOOR) ** -0.5
        self._x_centre = origin + mean
        self._whitener = standardise[:, None] * axes[:, seen] * stretch
        self.inputs = np.empty((len(stretch) + 1, self.rows))
        np.matmul(self._whitener.T, x, out=self.inputs[:-1])
        self.inputs[-1] = 1
        self.variances = variances[seen] * stretch**2
        self.penalty_scales = stretch**2  # turn squared weights into those on standardised inputs

    def mse(self, point: Point) -> float:
        """The mean squared error in the user's units."""
        return point.squared_error * self.y_scale**2 / self.targets.size

    def activate(self, first: Floats) -> Floats:
        hidden = np.empty((len(first) + 1, self.rows))
        nodes = np.matmul(first, self.inputs, out=hidden[:-1])
        np.tanh(nodes, out=nodes)
        hidden[-1] = 1
        return hidden

    def evaluate(self, first: Floats, second: Floats, hidden: Floats) -> Point:
        outputs, slopes = second @ hidden, None
        if self.output == "sigmoid":
            np.tanh(outputs, out=outputs)
            slopes = 1 - outputs * outputs
        residuals = np.subtract(self.targets, outputs, out=outputs)
        return Point(first, second, hidden, residuals, slopes, float(np.vdot(residuals, residuals)))

    def network(self, point: Point, training: Training) -> Network:
        """The same function as ``point``, with sigmoid nodes and on the user's x and y."""
        input_weights = 2 * self._whitener @ point.first[:, :-1].T
        hidden_biases = 2 * point.first[:, -1] - self._x_centre @ input_weights
        gain, shift = (2.0, 0.0) if self.output == "sigmoid" else (self.y_scale, self._y_centre)
        second = point.second[:, :-1]
        output_biases = gain * (point.second[:, -1] - second.sum(axis=1)) + shift
        return Network(input_weights, hidden_biases, 2 * gain * second.T, output_biases, self.output, training)
