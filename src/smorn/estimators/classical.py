"""The classical autoassociative models. Each sees the signal that it estimates, and so hides part of a drift."""

from collections.abc import Callable
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from smorn.core.arrays import Floats
from smorn.estimators.estimate import Estimate
from smorn.estimators.network import Network
from smorn.estimators.training.train import train_network

_EXPLAINED = 0.95  # the share of the variance that the principal components and the bottleneck keep
_PROBE = 0.25  # the bias, in standard deviations, by which the response of the residuals is measured
_FILLING_ROUNDS, _IN_CACHE = 40, 64


class _Classical(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    variances: Floats

    def reconstruct(self, rows: Floats) -> Floats:
        raise NotImplementedError

    def estimate(self, rows: Floats) -> Estimate:
        mean = self.reconstruct(rows)
        scores = np.nan_to_num((rows - mean) / np.sqrt(self.variances))
        return Estimate(mean, np.tile(self.variances, (len(rows), 1)), scores, np.ones_like(rows), mean)

    def precision(self) -> Floats:
        """Signals x signals: that of a Gaussian whose residuals follow a bias in each signal about as these do."""
        biases, scales = _PROBE * np.eye(len(self.variances)), 1 / np.sqrt(self.variances)
        responses = (2 * biases - self.reconstruct(biases) + self.reconstruct(-biases)) * scales
        responses /= np.linalg.norm(responses, axis=1, keepdims=True) + 1e-12
        return (0.9 * responses @ responses.T + 0.1 * np.eye(len(scales))) * np.outer(scales, scales)

    def measured_on(self, rows: Floats, floors: Floats) -> Self:
        rows = rows[:: 1 + len(rows) // 2000]
        return replace(self, variances=np.mean((rows - self.reconstruct(rows)) ** 2, axis=0) + floors)


class Pca(_Classical, frozen=True, eq=False, tag="pca"):
    """Projection on the leading principal components."""

    mean: Floats
    projection: Floats

    def reconstruct(self, rows: Floats) -> Floats:
        offset = self.mean - self.mean @ self.projection
        return _filled(lambda full: np.add(projected := full @ self.projection, offset, out=projected), rows)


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
        """Each exponent is one product, less the row's own squares, which cancel in the mean."""
        present, ones = ~np.isnan(rows), np.ones(len(self.memory))
        left = np.hstack([np.where(present, rows, 0), present]) / np.maximum(present.sum(axis=1, keepdims=True), 1)
        right = np.vstack([self.memory.T, -(self.memory.T**2) / 2]) / self.width**2
        summed, sums = np.column_stack([self.memory, ones]), np.empty((len(rows), rows.shape[1] + 1))
        for first in range(0, len(rows), _IN_CACHE):
            exponents = left[first : first + _IN_CACHE] @ right
            weights = np.empty(exponents.shape, np.float32)  # whose exponential is several times as fast
            np.subtract(exponents, exponents.max(axis=1, keepdims=True), out=exponents)
            np.maximum(exponents, -60, out=weights, casting="same_kind")
            sums[first : first + _IN_CACHE] = np.exp(weights, out=exponents, dtype=np.float32) @ summed
        return sums[:, :-1] / sums[:, -1:]


class Mset(_Classical, frozen=True, eq=False, tag="mset"):
    """Multivariate state estimation, with a Gaussian similarity and a ridge."""

    memory: Floats
    coefficients: Floats
    width: float

    def reconstruct(self, rows: Floats) -> Floats:
        return _filled(lambda full: _similarity(full, self.memory, self.width) @ self.coefficients, rows)


def fit_pca(rows: Floats, floors: Floats, rng: np.random.Generator) -> Pca:
    mean, axes = _leading_axes(rows)
    return Pca(floors, mean, axes @ axes.T).measured_on(rows, floors)


def fit_autoassociative(rows: Floats, floors: Floats, rng: np.random.Generator) -> Autoassociative:
    sample, seed = rows[:: 1 + len(rows) // 4000], int(rng.integers(2**31))
    net = train_network(
        sample, sample, min(_leading_axes(rows)[1].shape[1], 12), "linear", seed, starts=1, tolerance=0.01
    )
    weights = net.input_weights, net.hidden_biases, net.output_weights, net.output_biases
    return Autoassociative(floors, weights).measured_on(rows, floors)


def fit_aakr(rows: Floats, floors: Floats, rng: np.random.Generator) -> Aakr:
    return Aakr(floors, _memory(rows, 1000), 0.2).measured_on(rows, floors)


def fit_mset(rows: Floats, floors: Floats, rng: np.random.Generator) -> Mset:
    memory, width = _memory(rows, 400), 2.0
    coefficients = np.linalg.solve(_similarity(memory, memory, width) + 0.01 * np.eye(len(memory)), memory)
    return Mset(floors, memory, coefficients, width).measured_on(rows, floors)


def _leading_axes(rows: Floats) -> tuple[Floats, Floats]:
    """The mean, and signals x principal components."""
    mean = np.ones(len(rows)) @ rows / len(rows)
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows) - np.outer(mean, mean))
    explained = np.cumsum(variances[::-1])
    rank = min(int(np.searchsorted(explained, _EXPLAINED * explained[-1])) + 1, max(1, 3 * rows.shape[1] // 4))
    return mean, axes[:, -rank:]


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
    if not np.isnan(rows.ravel() @ rows.ravel()):
        return reconstruct(rows)
    missing, estimates = np.isnan(rows), reconstruct(np.nan_to_num(rows))
    gaps = np.flatnonzero(missing.any(axis=1))
    for _ in range(_FILLING_ROUNDS):
        estimates[gaps] = reconstruct(np.where(missing[gaps], estimates[gaps], rows[gaps]))
    return estimates
