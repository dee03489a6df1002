"""Starting weights that already hold the best linear model."""

import numpy as np

from smorn.core.arrays import Floats
from smorn.estimators.training.problem import Point, Problem

# The spread of a node's summed input. tanh is straight at the first, bends within the second, and
# levels off within the third.
_STRAIGHT, _BENT, _SHARP = 0.12, 0.5, 1.5
_RANDOM_SHARE = 0.25


def start(problem: Problem, hidden: int, rng: np.random.Generator, bold: bool) -> Point:
    """Aim the hidden nodes along the directions of reduced-rank regression, then solve for the outputs.

    One nearly straight node per direction carries the linear model. The other nodes point a little to the
    side of those directions, at random, and bend at random places along them. In a bold start they
    point anywhere and bend sharply, which suits functions that have no linear trend.
    """
    sums = problem.targets
    if problem.output == "sigmoid":
        sums = np.arctanh(np.clip(sums, -0.99, 0.99))
    linear = _regression_directions(problem, sums)[:hidden]
    aside = _unit_spread(rng.standard_normal((hidden, len(problem.variances))), problem.variances)
    first = np.empty((hidden, len(problem.inputs)))
    along = (1 - _RANDOM_SHARE) * np.resize(linear, aside.shape) + _RANDOM_SHARE * aside
    first[:, :-1] = _SHARP * aside if bold else _BENT * along
    first[:, -1] = (_SHARP if bold else 1) * rng.standard_normal(hidden)
    first[: len(linear), :-1] = _STRAIGHT * linear
    first[: len(linear), -1] *= 0.1
    nodes = problem.activate(first)
    gram = nodes @ nodes.T + 1e-7 * problem.rows * np.eye(hidden + 1)
    return problem.evaluate(first, np.linalg.solve(gram, nodes @ sums.T).T, nodes)


def _regression_directions(problem: Problem, sums: Floats) -> Floats:
    """The input directions that explain the outputs, the most useful first."""
    spread = np.sqrt(problem.variances + 1e-6)
    explained = sums @ problem.inputs[:-1].T / spread
    return _unit_spread(np.linalg.svd(explained, full_matrices=False)[2] / spread, problem.variances)


def _unit_spread(directions: Floats, variances: Floats) -> Floats:
    return directions / np.sqrt(directions**2 @ variances + 1e-12)[:, None]
