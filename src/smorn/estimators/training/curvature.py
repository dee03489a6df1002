"""The gradient and JᵀJ of the network's error, without ever forming J.

For one row, with inputs ``x``, hidden nodes ``h`` of slope ``d``, and outputs of slope ``s``::

    ∂y_k/∂first[m, i] = s_k second[k, m] d_m x_i        ∂y_k/∂second[k, m] = s_k h_m

So each block of JᵀJ is a product of a few small factors per row, however many outputs there are. JᵀJ only
shapes the step, and may be single precision and come from a sample of the rows. The gradient decides
where training ends, and is exact.
"""

import numpy as np

from smorn.core.arrays import Floats, Integers
from smorn.estimators.training.problem import Point, Problem

_ROWS_PER_WEIGHT = 10
_FEWEST_ROWS = 1000
_CHUNK_ROWS = 2048  # bounds the memory of the per-row factors


def descent(problem: Problem, point: Point) -> Floats:
    """Jᵀr, which is minus half the gradient of the squared error."""
    pull = point.residuals if point.slopes is None else point.residuals * point.slopes
    back = point.hidden[:-1] * point.hidden[:-1]
    np.subtract(1, back, out=back)
    if len(pull) == 1:  # an outer product, at which BLAS is slow
        back *= pull
        first = point.second[:, :-1].T * (back @ problem.inputs.T)
    else:
        back *= point.second[:, :-1].T @ pull
        first = back @ problem.inputs.T
    return np.concatenate([first.ravel(), (pull @ point.hidden.T).ravel()])


class Curvature:
    """JᵀJ from all rows or, if there are many more than the weights need, from a fresh sample each time.

    Rows are drawn in proportion to their leverage and weighted to keep the sum unbiased. A uniform
    sample misses the rare operating states, and the steps then overshoot there.
    """

    def __init__(self, problem: Problem, hidden: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._inputs = problem.inputs.astype(np.float32)
        weights_per_output = hidden * len(problem.inputs) // min(len(problem.targets), hidden)
        wanted = max(_FEWEST_ROWS, _ROWS_PER_WEIGHT * weights_per_output)
        self._chances = None
        if problem.rows > 1.5 * wanted:
            chances = 1 + (1 / problem.variances) @ np.square(self._inputs[:-1])
            for _ in range(3):
                chances = np.minimum(chances * (wanted / chances.sum()), 1)
            self._chances, self._cumulative = chances, np.cumsum(chances)

    def at(self, point: Point) -> Floats:
        inputs, hidden, slopes = self._inputs, point.hidden, point.slopes
        emphasis = np.ones(inputs.shape[1], np.float32)
        if self._chances is not None:
            rows = self._sample()
            inputs, hidden = inputs.take(rows, axis=1), hidden.take(rows, axis=1)
            slopes = None if slopes is None else slopes.take(rows, axis=1)
            emphasis = (self._chances[rows] ** -0.5).astype(np.float32)
        bends = (1 - hidden[:-1] ** 2).astype(np.float32)
        nodes = hidden.astype(np.float32)
        gains = emphasis[None] if slopes is None else slopes.astype(np.float32) * emphasis
        second = point.second[:, :-1].astype(np.float32)
        product = _with_shared_gain if len(gains) == 1 else _with_gain_per_output
        total = np.zeros((len(point.weights),) * 2)
        for begin in range(0, len(emphasis), _CHUNK_ROWS):
            part = slice(begin, begin + _CHUNK_ROWS)
            product(total, inputs[:, part], bends[:, part], nodes[:, part], gains[:, part], second)
        return total

    def _sample(self) -> Integers:
        marks = np.arange(self._rng.random(), self._cumulative[-1])
        return np.searchsorted(self._cumulative, marks)


# Both products add to the upper triangle of `total`, which is all that the Cholesky factorisation reads.


def _with_shared_gain(
    total: Floats, inputs: Floats, bends: Floats, nodes: Floats, gains: Floats, second: Floats
) -> None:
    """Linear outputs, or a single one: all outputs share one Gram matrix, scaled by their weights."""
    width, split = len(inputs), len(bends) * len(inputs)
    factors = np.empty((split + len(nodes), inputs.shape[1]), np.float32)
    np.multiply((bends * gains)[:, None], inputs, out=factors[:split].reshape(len(bends), width, -1))
    np.multiply(nodes, gains, out=factors[split:])
    gram = factors @ factors.T
    reach = np.repeat(second.T, width, axis=0)
    total[:split, :split] += gram[:split, :split] * np.dot(reach, reach.T)
    total[:split, split:] += (reach[:, :, None] * gram[:split, None, split:]).reshape(split, -1)
    _add_output_blocks(total[split:, split:], gram[None, split:, split:])


def _with_gain_per_output(
    total: Floats, inputs: Floats, bends: Floats, nodes: Floats, gains: Floats, second: Floats
) -> None:
    """Several sigmoid outputs: sum over the outputs first, for each pair of hidden nodes and each row."""
    width, split, squares = len(inputs), len(bends) * len(inputs), gains * gains
    for m in range(len(bends)):
        coupling = (second[:, m, None] * second[:, m:]).T @ squares * (bends[m] * bends[m:])
        block = inputs @ (coupling[:, None] * inputs).reshape(-1, inputs.shape[1]).T
        total[m * width : (m + 1) * width, m * width : split] += block
    weighted = (squares[:, None] * nodes).reshape(-1, inputs.shape[1])
    cross = (bends[:, None] * inputs).reshape(split, -1) @ weighted.T
    total[:split, split:] += cross * second.T.repeat(width, axis=0).repeat(len(nodes), axis=1)
    _add_output_blocks(total[split:, split:], (weighted @ nodes.T).reshape(-1, len(nodes), len(nodes)))


def _add_output_blocks(corner: Floats, blocks: Floats) -> None:
    size = blocks.shape[1]
    outputs = np.arange(len(corner) // size)
    corner.reshape(len(outputs), size, len(outputs), size)[outputs, :, outputs] += blocks
