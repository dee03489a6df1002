"""The linear counterparts of the two networks."""

from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Linear:
    """``y = (x - x_mean) @ matrix + y_mean``."""

    x_mean: Floats
    matrix: Floats
    y_mean: Floats

    def predict(self, x: Floats) -> Floats:
        return (x - self.x_mean) @ self.matrix + self.y_mean


def least_squares(x: Floats, y: Floats) -> Linear:
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    return Linear(x_mean, np.linalg.lstsq(x - x_mean, y - y_mean)[0], y_mean)


def principal_components(x: Floats, rank: int) -> Linear:
    """The projection on the leading axes: the best linear autoassociator with ``rank`` hidden nodes."""
    mean = x.mean(axis=0)
    axes = np.linalg.eigh((x - mean).T @ (x - mean))[1][:, -rank:]
    return Linear(mean, axes @ axes.T, mean)
