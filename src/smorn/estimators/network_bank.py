"""One small network per signal, each estimating it from the others that tell most about it."""

import numpy as np
from msgspec import Struct

from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.compiled import compiled
from smorn.estimators.training.train import train_network

_MOST_INPUTS, _MOST_HIDDEN, _ROWS_PER_NODE, _MOST_ROWS = 10, 5, 250, 3000


class NetworkBank(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """The first axis is the signal. Biases are the last entries of the last axis."""

    inputs: Integers  # signals x inputs
    first: Floats  # signals x hidden x (inputs + 1)
    second: Floats  # signals x (hidden + 1)

    def predict(self, rows: Floats) -> Floats:
        """Rows x signals; NaN where one of a network's inputs is."""
        return _predict(rows, self.inputs, self.first, self.second)


def choose_inputs(rows: Floats, candidates: Flags) -> Integers:
    """For each signal, the other candidates that forward selection takes in a linear model."""
    signals, covariance = rows.shape[1], np.atleast_2d(np.cov(rows.T))
    chosen = np.empty((signals, min(_MOST_INPUTS, max(candidates.sum() - 1, 1))), np.int64)
    for signal in range(signals):
        left = covariance + 1e-6 * np.eye(signals)
        for step in range(chosen.shape[1]):
            gains = left[signal] ** 2 / (left.diagonal() + 1e-9)
            gains[~candidates] = -0.5
            gains[[signal, *chosen[signal, :step]]] = -1
            best = chosen[signal, step] = gains.argmax()
            left = left - np.outer(left[best], left[best]) / left[best, best]
    return chosen


def fit_bank(rows: Floats, inputs: Integers, seed: int) -> NetworkBank:
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    hidden = min(_MOST_HIDDEN, 1 + len(rows) // _ROWS_PER_NODE)
    first, second = [], []
    for signal, used in enumerate(inputs):
        network = train_network(
            rows[:, used], rows[:, signal], hidden, "linear", seed, starts=1, max_iterations=25, tolerance=0.02
        )
        first.append(np.column_stack([network.input_weights.T, network.hidden_biases]))
        second.append(np.append(network.output_weights, network.output_biases))
    return NetworkBank(inputs, np.array(first), np.array(second))


@compiled
def _predict(rows: Floats, inputs: Integers, first: Floats, second: Floats) -> Floats:
    out = np.empty_like(rows)
    for t in range(len(rows)):
        for j in range(len(inputs)):
            total = second[j, -1]
            for m in range(first.shape[1]):
                node = first[j, m, -1]
                for i in range(inputs.shape[1]):
                    node += first[j, m, i] * rows[t, inputs[j, i]]
                total += second[j, m] / (1 + np.exp(-node))
            out[t, j] = total
    return out
