"""The trainer's public face: checks, restarts and the choice among them."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from smorn.core.arrays import Floats, as_table
from smorn.core.errors import InputError
from smorn.core.threads import one_blas_thread
from smorn.estimators.network import Network, Output, Stop
from smorn.estimators.training.curvature import Curvature
from smorn.estimators.training.decay import Decay
from smorn.estimators.training.problem import Problem
from smorn.estimators.training.solver import Limits, solve
from smorn.estimators.training.start import start

MOST_WEIGHTS = 6000  # each step factorises a square matrix of this size


def train_network(
    x: ArrayLike,
    y: ArrayLike,
    hidden: int = 8,
    output: Output = "sigmoid",
    seed: int = 0,
    *,
    decay: float | None = None,
    target_mse: float | None = None,
    starts: int = 3,
    max_iterations: int = 100,
    tolerance: float = 1e-3,
) -> Network:
    """Train a network with one hidden layer of sigmoids, by Levenberg-Marquardt.

    Args:
        x: Inputs, rows x inputs, in any units. Keep the rows in time order if they have one.
        y: Outputs, rows x outputs or a vector. For a sigmoid output they must lie within 0 to 1.
        hidden: The number of hidden nodes.
        output: ``"sigmoid"`` or ``"linear"``.
        seed: The same seed gives the same weights.
        decay: The factor on the sum of squared weights that is added to the sum of squared errors. By
            default Bayesian regularisation sets it from the data; 0 turns it off.
        target_mse: Stop as soon as the mean of ``(y - predict(x))²`` is this low.
        starts: How many random starts to train. The best is kept.
        max_iterations: The most steps from each start.
        tolerance: Stop when five steps together lower the cost by less than this share.

    Example:
        >>> x = np.linspace(-3, 3, 200)
        >>> network = train_network(x, np.sin(x), output="linear", target_mse=1e-6)
        >>> print(network.training.stop, network.predict([1.0]).round(2))
        target reached [[0.84]]
    """
    _check_counts(hidden=(hidden, 1), seed=(seed, 0), starts=(starts, 1), max_iterations=(max_iterations, 1))
    _check_amounts(decay=decay, target_mse=target_mse, tolerance=tolerance)
    inputs, targets = as_table(x, "x"), as_table(y, "y")
    _check_rows(inputs, targets, output)
    check_size(inputs.shape[1], hidden, targets.shape[1])
    limits = Limits(target_mse or 0.0, tolerance, max_iterations)
    rng = np.random.default_rng(seed)
    with one_blas_thread():
        problem = Problem(inputs, targets, output)
        curvature = Curvature(problem, hidden, rng)
        best = None
        for attempt in range(starts):
            bold = attempt % 2 == 1
            point = start(problem, hidden, rng, bold)
            solution = solve(problem, point, curvature, Decay(problem, point, decay, bold), limits)
            if solution.training.stop is Stop.TARGET_REACHED:
                return problem.network(solution.point, solution.training)
            if best is None or solution.score < best.score:
                best = solution
        assert best is not None
        return problem.network(best.point, best.training)


def count_weights(inputs: int, hidden: int, outputs: int) -> int:
    return (inputs + 1) * hidden + (hidden + 1) * outputs


def check_size(inputs: int, hidden: int, outputs: int) -> None:
    if (weights := count_weights(inputs, hidden, outputs)) > MOST_WEIGHTS:
        raise InputError(
            f"A {inputs}-{hidden}-{outputs} network has {weights:,} weights, and the limit is "
            f"{MOST_WEIGHTS:,}. Use fewer signals or hidden nodes."
        )


def _check_counts(**counts: tuple[object, int]) -> None:
    for name, (value, least) in counts.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def _check_amounts(**amounts: object) -> None:
    for name, value in amounts.items():
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
            raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")


def _check_rows(x: Floats, y: Floats, output: str) -> None:
    if output not in ("sigmoid", "linear"):
        raise InputError(f"output must be 'sigmoid' or 'linear', not {output!r}.")
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows and y has {len(y)}. They must have the same number.")
    if len(x) < 2 or not x.size or not y.size:
        raise InputError(f"Training needs two rows or more and a column, but x is {x.shape}, y {y.shape}.")
    for name, table in ("x", x), ("y", y):
        if not -1e100 < table.min() <= table.max() < 1e100:
            row, column = np.argwhere(~(np.abs(table) < 1e100))[0]
            raise InputError(f"{name}[{row}, {column}] is {table[row, column]}. Leave such rows out.")
    if output == "sigmoid" and (y.min() < 0 or y.max() > 1):
        raise InputError(
            f"A sigmoid output lies within 0 to 1, but y runs from {y.min():g} to {y.max():g}. "
            "Scale y, or pass output='linear'."
        )
