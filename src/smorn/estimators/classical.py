"""The classical autoassociative models. Each sees the signal that it estimates, and so hides part of a drift."""

from collections.abc import Callable
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from smorn.core.arrays import Floats
from smorn.estimators.estimate import Estimate
from smorn.estimators.linear import principal_components
from smorn.estimators.network import Network
from smorn.estimators.training.train import train_network

_EXPLAINED = 0.95  # the share of the variance that the principal components and the bottleneck keep
_FILLING_ROUNDS = 40


class _Classical(Struct, frozen=True, eq=False):
    variances: Floats

    def reconstruct(self, rows: Floats) -> Floats:
        raise NotImplementedError

    def estimate(self, rows: Floats) -> Estimate:
        mean = self.reconstruct(rows)
        scores = np.nan_to_num((rows - mean) / np.sqrt(self.variances))
        return Estimate(mean, np.tile(self.variances, (len(rows), 1)), scores, np.ones_like(rows), mean)

    def measured_on(self, rows: Floats, floors: Floats) -> Self:
        rows = rows[:: 1 + len(rows) // 2000]
        return replace(self, variances=np.mean((rows - self.reconstruct(rows)) ** 2, axis=0) + floors)


class Pca(_Classical, frozen=True, eq=False, tag="pca"):
    """Projection on the leading principal components."""

    mean: Floats
    projection: Floats

    def reconstruct(self, rows: Floats) -> Floats:
        return _filled(lambda full: (full - self.mean) @ self.projection + self.mean, rows)


class Autoassociative(_Classical, frozen=True, eq=False, tag="autoassociative"):
    """A network with a bottleneck, as in the SMORN-VII benchmark, but with linear outputs."""

    weights: tuple[Floats, Floats, Floats, Floats]

    def reconstruct(self, rows: Floats) -> Floats:
        return _filled(Network(*self.weights, "linear").predict, rows)


class Aakr(_Classical, frozen=True, eq=False, tag="aakr"):
    """Autoassociative kernel regression: the mean of remembered rows, weighted by their nearness."""

    memory: Floats
    width: float

    def reconstruct(self, rows: Floats) -> Floats:
        distances = _distances(rows, self.memory)
        weights = np.exp(np.maximum((distances.min(axis=1, keepdims=True) - distances) / (2 * self.width**2), -60))
        return weights @ self.memory / weights.sum(axis=1, keepdims=True)


class Mset(_Classical, frozen=True, eq=False, tag="mset"):
    """Multivariate state estimation, with a Gaussian similarity and a ridge."""

    memory: Floats
    coefficients: Floats
    width: float

    def reconstruct(self, rows: Floats) -> Floats:
        return _filled(lambda full: _similarity(full, self.memory, self.width) @ self.coefficients, rows)


def fit_pca(rows: Floats, floors: Floats, rng: np.random.Generator) -> Pca:
    linear = principal_components(rows, _rank(rows))
    return Pca(floors, linear.x_mean, linear.matrix).measured_on(rows, floors)


def fit_autoassociative(rows: Floats, floors: Floats, rng: np.random.Generator) -> Autoassociative:
    sample, seed = rows[:: 1 + len(rows) // 4000], int(rng.integers(2**31))
    net = train_network(sample, sample, min(_rank(rows), 12), "linear", seed, starts=1, tolerance=0.01)
    weights = net.input_weights, net.hidden_biases, net.output_weights, net.output_biases
    return Autoassociative(floors, weights).measured_on(rows, floors)


def fit_aakr(rows: Floats, floors: Floats, rng: np.random.Generator) -> Aakr:
    return Aakr(floors, _memory(rows, 1000), 0.2).measured_on(rows, floors)


def fit_mset(rows: Floats, floors: Floats, rng: np.random.Generator) -> Mset:
    memory, width = _memory(rows, 400), 2.0
    coefficients = np.linalg.solve(_similarity(memory, memory, width) + 0.01 * np.eye(len(memory)), memory)
    return Mset(floors, memory, coefficients, width).measured_on(rows, floors)


def _rank(rows: Floats) -> int:
    explained = np.cumsum(np.linalg.eigvalsh(np.cov(rows.T))[::-1])
    return min(int(np.searchsorted(explained, _EXPLAINED * explained[-1])) + 1, max(1, 3 * rows.shape[1] // 4))


def _memory(rows: Floats, most: int) -> Floats:
    """The rows with each signal's extremes, and others evenly spaced in time: at most half of all."""
    even = np.linspace(0, len(rows) - 1, min(most, len(rows) // 2)).astype(int)
    return rows[np.unique(np.concatenate([rows.argmin(axis=0), rows.argmax(axis=0), even]))]


def _distances(rows: Floats, memory: Floats) -> Floats:
    """Mean squared distances over the readings that each row has."""
    present, filled = ~np.isnan(rows), np.nan_to_num(rows)
    total = np.sum(filled**2, axis=1, keepdims=True) - 2 * filled @ memory.T + present @ (memory**2).T
    return total / np.maximum(present.sum(axis=1, keepdims=True), 1)


def _similarity(rows: Floats, memory: Floats, width: float) -> Floats:
    return np.exp(-_distances(rows, memory) / (2 * width**2))


def _filled(reconstruct: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """Feed the estimates of left-out readings back in, until they agree with themselves."""
    missing = np.isnan(rows)
    estimates = reconstruct(np.nan_to_num(rows))
    if len(gaps := np.flatnonzero(missing.any(axis=1))):
        for _ in range(_FILLING_ROUNDS):
            estimates[gaps] = reconstruct(np.where(missing[gaps], estimates[gaps], rows[gaps]))
    return estimates
