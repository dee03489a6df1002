"""A trained network with one hidden layer."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from smorn.core.arrays import Floats, as_table
from smorn.core.errors import InputError

Output = Literal["sigmoid", "linear"]


class Stop(StrEnum):
    """Why training ended."""

    TARGET_REACHED = "target reached"
    CONVERGED = "converged"
    NO_BETTER_STEP = "no better step"
    ITERATION_LIMIT = "iteration limit"


@dataclass(frozen=True)
class Training:
    """How the start that was kept went."""

    stop: Stop
    iterations: int
    mse: float
    """Mean squared error over the training rows and outputs."""
    effective_weights: float
    """How many weights the data determined, as against the weight decay."""


@dataclass(frozen=True, eq=False)
class Network:
    """``y = f(sigmoid(x @ input_weights + hidden_biases) @ output_weights + output_biases)``.

    ``f`` is the sigmoid or the identity. With L inputs, M hidden nodes and N outputs, the four arrays
    have the shapes (L, M), (M,), (M, N) and (N,).
    """

    input_weights: Floats
    hidden_biases: Floats
    output_weights: Floats
    output_biases: Floats
    output: Output
    training: Training | None = None

    def predict(self, x: ArrayLike) -> Floats:
        """Return rows x outputs for rows x inputs. A row with a NaN gives NaN."""
        return self._layers(x)[1]

    def jacobian(self, x: ArrayLike) -> Floats:
        """Return ∂output/∂input as rows x outputs x inputs.

        ``∂y_n/∂x_l = f'_n Σ_m output_weights[m, n] h_m (1 - h_m) input_weights[l, m]``, where ``h`` is the
        hidden layer, and ``f'`` is ``y (1 - y)`` for the sigmoid and 1 for a linear output.
        """
        hidden, outputs = self._layers(x)
        paths = np.einsum("mn,lm->mnl", self.output_weights, self.input_weights)
        jacobian = np.tensordot(hidden * (1 - hidden), paths, axes=1)
        if self.output == "sigmoid":
            jacobian *= (outputs * (1 - outputs))[:, :, None]
        return jacobian

    def _layers(self, x: ArrayLike) -> tuple[Floats, Floats]:
        inputs = as_table(x, "x")
        if inputs.shape[1] != len(self.input_weights):
            raise InputError(
                f"The network takes rows x {len(self.input_weights)} inputs, but x has shape {np.shape(x)}."
            )
        hidden = _sigmoid(inputs @ self.input_weights + self.hidden_biases)
        sums = hidden @ self.output_weights + self.output_biases
        return hidden, _sigmoid(sums) if self.output == "sigmoid" else sums


def _sigmoid(sums: Floats) -> Floats:
    """``1 / (1 + exp(-sums))``, in place, in a form that cannot overflow."""
    sums *= 0.5
    np.tanh(sums, out=sums)
    sums *= 0.5
    sums += 0.5
    return sums
