"""One trained network, and how it recalls."""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smorn.benchmark.signals import Signal, table
from smorn.core.arrays import Flags, Floats, any_in_row
from smorn.estimators.linear import least_squares, principal_components
from smorn.estimators.scaled import ScaledNetwork, Scaling
from smorn.estimators.training.train import train_network

DRIFT = 0.25
"""The drift that is put into each signal in turn, in its training standard deviations."""


@dataclass(frozen=True)
class Design:
    """All that decides a network's weights."""

    inputs: tuple[Signal, ...]
    outputs: tuple[Signal, ...]
    train: int
    hidden: int
    seed: int

    @property
    def autoassociative(self) -> bool:
        return self.inputs == self.outputs

    @property
    def shape(self) -> str:
        return f"{len(self.inputs)}-{self.hidden}-{len(self.outputs)}"

    def training_rows(self) -> tuple[Floats, Floats]:
        """The inputs and outputs of the training patterns that lack no value."""
        x, y = table(self.inputs)[: self.train], table(self.outputs)[: self.train]
        rows = _complete(x, y)
        return x[rows], y[rows]


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays have one row per pattern of the whole record. Errors are measured minus estimated."""

    design: Design
    model: ScaledNetwork
    seconds: float

    @cached_property
    def x(self) -> Floats:
        return table(self.design.inputs)

    @cached_property
    def measured(self) -> Floats:
        return self.x if self.design.autoassociative else table(self.design.outputs)

    @cached_property
    def estimates(self) -> Floats:
        return self.model.predict(self.x)

    @property
    def errors(self) -> Floats:
        return self.measured - self.estimates

    @cached_property
    def complete(self) -> Flags:
        return _complete(self.x, self.measured)

    @cached_property
    def trained(self) -> Flags:
        return self.complete & (np.arange(len(self.x)) < self.design.train)

    @cached_property
    def outside(self) -> Flags:
        """Patterns in which an input or an output lies beyond its lowest or highest training value."""
        return any_in_row(beyond(self.x, self.model.inputs), beyond(self.measured, self.model.outputs))

    @property
    def unseen(self) -> Flags:
        return self.complete & ~self.trained

    @property
    def inside(self) -> Flags:
        """Unseen patterns within the training range."""
        return self.unseen & ~self.outside

    @cached_property
    def unusual(self) -> Flags:
        """Patterns whose inputs combine as no training pattern's did, by Mahalanobis distance."""
        centred = (self.x - self.x[self.trained].mean(axis=0)) / spreads(self.x[self.trained])
        seen = centred[self.trained]
        precision = np.linalg.inv(seen.T @ seen / len(seen) + 1e-9 * np.eye(seen.shape[1]))
        distances = np.sum(centred @ precision * centred, axis=1)
        return distances > distances[self.trained].max()

    @cached_property
    def spreads(self) -> Floats:
        """Each output's standard deviation in training."""
        return spreads(self.measured[self.trained])

    @cached_property
    def linear_errors(self) -> Floats:
        """Those of least squares or, for an autoassociative network, of as many principal components."""
        x, y = self.model.inputs.apply(self.x), self.model.outputs.apply(self.measured)
        if self.design.autoassociative:
            linear = principal_components(x[self.trained], self.design.hidden)
        else:
            linear = least_squares(x[self.trained], y[self.trained])
        return self.measured - self.model.outputs.undo(linear.predict(x))

    @cached_property
    def hidden_shares(self) -> Floats:
        """The share of a drift that an autoassociative network hides, per signal."""
        return hidden_shares(self.model, self.x[self.trained], self.spreads)

    def error(self, rows: Flags, *, linear: bool = False, outputs: int | None = None) -> float:
        """The RMS error on these patterns, or NaN if there are none.

        It is in the target's units or, for an autoassociative network, in percent of each signal's training
        standard deviation, pooled over the first ``outputs`` signals.
        """
        errors = (self.linear_errors if linear else self.errors)[rows]
        if self.design.autoassociative:
            errors = (100 * errors / self.spreads)[:, :outputs]
        return float(np.sqrt(np.mean(errors**2))) if errors.size else np.nan

    def squared_errors(self) -> tuple[float, Floats]:
        """Squared errors per training pattern: scaled and summed over the outputs, and physical for each."""
        physical = np.mean(self.errors[self.trained] ** 2, axis=0)
        return float(physical @ self.model.outputs.gain**2), physical


def timed_training(x: Floats, y: Floats, hidden: int, seed: int) -> tuple[ScaledNetwork, float]:
    began = time.perf_counter()
    return train(x, y, hidden, seed), time.perf_counter() - began


def train(x: Floats, y: Floats, hidden: int, seed: int, *, quick: bool = False) -> ScaledNetwork:
    """Scale by these rows alone, and train. A quick training has one start and a looser tolerance."""
    inputs, outputs = Scaling.of(x), Scaling.of(y)
    starts, tolerance = (1, 1e-2) if quick else (3, 1e-3)
    network = train_network(inputs.apply(x), outputs.apply(y), hidden, seed=seed, starts=starts, tolerance=tolerance)
    return ScaledNetwork(network, inputs, outputs)


def hidden_shares(model: ScaledNetwork, x: Floats, spreads: Floats) -> Floats:
    """How far each estimate follows a drift of its own signal, up and down: 1 leaves the error unchanged."""
    x = x[:: 1 + len(x) // 500]
    shares = np.empty(len(spreads))
    for signal, drift in enumerate(np.diag(DRIFT * spreads)):
        moved = model.predict(x + drift)[:, signal] - model.predict(x - drift)[:, signal]
        shares[signal] = moved.mean() / (2 * drift[signal])
    return shares


def spreads(values: Floats) -> Floats:
    spread = values.std(axis=0)
    return np.where(spread > 0, spread, 1.0)


def beyond(values: Floats, scaling: Scaling) -> Flags:
    return (values < scaling.low) | (values > scaling.high)


def _complete(x: Floats, y: Floats) -> Flags:
    return ~any_in_row(np.isnan(x), np.isnan(y))
