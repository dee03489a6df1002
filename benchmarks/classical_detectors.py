"""The classical drift detectors that smorn is measured against, written apart from smorn's own code.

Each reconstructs standardised rows. Its residuals pass through a running median and are scaled by their size on four
held-out blocks; the largest names the sensor. PCA names by reconstruction-based contributions.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import euclidean_distances

Table = NDArray[np.float64]
Residuals = Callable[[Table], Table]
WINDOWS = (48, 96)


def _prototypes(rows: Table, count: int) -> Table:
    """Each signal's extremes, and rows at even ranks of their distance from the centre."""
    ranked = np.argsort(np.sum(rows**2, axis=1))
    chosen = {*rows.argmin(axis=0), *rows.argmax(axis=0), *ranked[np.linspace(0, len(rows) - 1, count, dtype=int)]}
    return rows[sorted(chosen)]


def principal_components(rows: Table, kept: float) -> Residuals:
    model = PCA(max(round(kept * rows.shape[1]), 1), svd_solver="full").fit(rows)
    return lambda new: new - model.inverse_transform(model.transform(new))


def t_squared(rows: Table, ridge: float) -> Residuals:
    inverse = np.linalg.inv(np.cov(rows, rowvar=False) + ridge * np.identity(rows.shape[1]))
    return lambda new: (new - rows.mean(axis=0)) @ (inverse / np.sqrt(inverse.diagonal()))


def kernel_regression(rows: Table, width: float) -> Residuals:
    memory = _prototypes(rows, 1000)

    def residuals(new: Table) -> Table:
        exponents = -euclidean_distances(new, memory, squared=True) / (2 * rows.shape[1] * width**2)
        weights = np.exp(np.maximum(exponents - exponents.max(axis=1, keepdims=True), -60))
        return new - (weights / weights.sum(axis=1, keepdims=True)) @ memory

    return residuals


def state_estimation(rows: Table, width: float) -> Residuals:
    memory = _prototypes(rows, 400)
    model = KernelRidge(alpha=0.01, kernel="rbf", gamma=1 / (2 * rows.shape[1] * width**2)).fit(memory, memory)
    return lambda new: new - model.predict(new)


FAMILIES = {
    "PCA": [partial(principal_components, kept=kept) for kept in (0.25, 0.5, 0.75)],
    "T²": [partial(t_squared, ridge=ridge) for ridge in (1e-4, 1e-2)],
    "AAKR": [partial(kernel_regression, width=width) for width in (0.1, 0.2, 0.4)],
    "MSET": [partial(state_estimation, width=width) for width in (1, 3)],
}


def detectors(family: str, train: Table) -> Iterator[Residuals]:
    """For each setting and window, a function from rows to evidence, which is 0 for all but the named signal."""
    block, identity = np.arange(len(train)) * 4 // len(train), np.identity(train.shape[1])
    for learn in FAMILIES[family]:
        residuals = learn(train)
        held_out = np.concatenate([learn(train[block != n])(train[block == n]) for n in range(4)])
        for window in WINDOWS:
            smoothed, directions = _median(held_out, window)[window:], identity
            if family == "PCA":
                moments = smoothed.T @ smoothed / len(smoothed)
                signatures = residuals(identity) - residuals(np.zeros_like(identity))
                directions = np.linalg.solve(moments * (0.9 + 0.1 * identity), signatures.T)
            if family != "T²":
                directions = directions / np.sqrt(np.mean((smoothed @ directions) ** 2, axis=0))
            yield partial(_evidence, residuals, window, directions)


def _median(values: Table, window: int) -> Table:
    return np.nan_to_num(DataFrame(values).rolling(window).median().to_numpy())


def _evidence(residuals: Residuals, window: int, directions: Table, rows: Table) -> Table:
    evidence = np.abs(_median(residuals(rows), window) @ directions)
    return np.where(evidence >= evidence.max(axis=1, keepdims=True), evidence, 0)
