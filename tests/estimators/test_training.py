import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smorn
from smorn.estimators.network import Stop
from smorn.estimators.training.curvature import Curvature, descent
from smorn.estimators.training.problem import Problem
from smorn.estimators.training.start import start

OUTPUTS = st.sampled_from(["sigmoid", "linear"])
SIZES = st.integers(1, 5)
SEEDS = st.integers(0, 1000)


def teacher(rows, inputs=4, outputs=2, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(inputs, 3)), rng.normal(size=(3, outputs))
    x = rng.normal(size=(rows, inputs))
    y = 0.5 + 0.25 * np.tanh(np.tanh(x @ first) @ second / 2)
    return x, y + noise * rng.normal(size=y.shape)


def explicit_jacobian(problem, point):
    def outputs(weights):
        first = weights[: point.first.size].reshape(point.first.shape)
        second = weights[point.first.size :].reshape(point.second.shape)
        return -problem.evaluate(first, second, problem.activate(first)).residuals.ravel()

    steps = 1e-6 * np.eye(len(point.weights))
    return np.column_stack([(outputs(point.weights + step) - outputs(point.weights - step)) / 2e-6 for step in steps])


@given(SIZES, SIZES, SIZES, OUTPUTS, SEEDS)
def test_factored_derivatives_equal_those_of_the_full_jacobian(inputs, hidden, outputs, output, seed):
    rng = np.random.default_rng(seed)
    problem = Problem(*teacher(60, inputs, outputs, 0.01, seed), output)
    point = start(problem, hidden, rng, bold=True)
    jacobian = explicit_jacobian(problem, point)
    normal = jacobian.T @ jacobian
    np.testing.assert_allclose(descent(problem, point), jacobian.T @ point.residuals.ravel(), atol=1e-6)
    factored = Curvature(problem, hidden, rng).at(point)
    np.testing.assert_allclose(np.triu(factored), np.triu(normal), atol=1e-5 * normal.max())


def test_a_sample_of_the_rows_estimates_the_curvature_without_bias():
    rng = np.random.default_rng(0)
    problem = Problem(*teacher(9000, noise=0.01), "sigmoid")
    point, curvature = start(problem, 3, rng, bold=False), Curvature(problem, 3, rng)
    exact = np.sum(explicit_jacobian(problem, point) ** 2, axis=0)
    samples = np.array([curvature.at(point).diagonal() for _ in range(60)])
    assert samples.std(axis=0).min() > 0
    np.testing.assert_allclose(samples.mean(axis=0), exact, rtol=0.03)


@given(OUTPUTS, SEEDS, st.floats(-6, 6), st.floats(-1e3, 1e3))
def test_the_reported_error_is_that_of_the_network_in_any_units(output, seed, power, shift):
    x, y = teacher(80, noise=0.01, seed=seed)
    x = (x + shift) * 10**power
    network = smorn.train_network(x, y, 3, output, seed, starts=1, max_iterations=5)
    assert np.mean((network.predict(x) - y) ** 2) == pytest.approx(network.training.mse, rel=1e-6)


@given(SIZES, SIZES, OUTPUTS, SEEDS)
def test_the_jacobian_equals_finite_differences(inputs, outputs, output, seed):
    x, y = teacher(50, inputs, outputs, 0.01, seed)
    network = smorn.train_network(x, y, 4, output, seed, starts=1, max_iterations=3)
    moved = [network.predict(x + step) - network.predict(x - step) for step in 1e-5 * np.eye(inputs)]
    np.testing.assert_allclose(network.jacobian(x), np.stack(moved, axis=2) / 2e-5, atol=1e-6)


@pytest.mark.parametrize("output", ["sigmoid", "linear"])
@pytest.mark.parametrize("seed", range(5))
def test_every_seed_recalls_unseen_rows_near_the_noise(output, seed):
    x, y = teacher(1600, noise=0.005)
    network = smorn.train_network(x[:800], y[:800], output=output, seed=seed)
    assert np.sqrt(np.mean((network.predict(x[800:]) - y[800:]) ** 2)) < 0.0065


def test_the_seed_decides_the_weights():
    x, y = teacher(3000, noise=0.01)
    one, same, other = (smorn.train_network(data, y, seed=s) for data, s in ((x, 1), (np.asfortranarray(x), 1), (x, 2)))
    for name in "input_weights", "hidden_biases", "output_weights", "output_biases":
        np.testing.assert_array_equal(getattr(one, name), getattr(same, name))
    assert not np.allclose(one.input_weights, other.input_weights)


def test_regularisation_declines_to_fit_noise():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(size=(100, 10)), rng.normal(size=100)
    assert smorn.train_network(x, y, output="linear").predict(x).std() < 0.3
    assert smorn.train_network(x, y, output="linear", decay=0).predict(x).std() > 0.8


def test_regularisation_does_not_take_a_wave_for_noise():
    x = np.linspace(-3, 3, 300)
    network = smorn.train_network(x, np.sin(3 * x) + np.random.default_rng(0).normal(0, 0.05, 300), output="linear")
    assert np.std(network.predict(x)[:, 0] - np.sin(3 * x)) < 0.04


def test_a_fixed_decay_shrinks_the_weights():
    x, y = teacher(200, noise=0.01)
    sizes = [np.sum(smorn.train_network(x, y, decay=decay).input_weights ** 2) for decay in (1e-4, 1e-1, 1e2)]
    assert sizes == sorted(sizes, reverse=True)


def test_stopping_reasons():
    x, y = teacher(300, noise=0.01)
    reached = smorn.train_network(x, y, decay=0, target_mse=2e-4)
    assert reached.training.stop is Stop.TARGET_REACHED
    assert np.mean((reached.predict(x) - y) ** 2) <= 2e-4
    assert smorn.train_network(x, y, max_iterations=2).training.stop is Stop.ITERATION_LIMIT
    assert smorn.train_network(x, y, 3).training.stop is Stop.CONVERGED
    exhausted = smorn.train_network(x[:, 0], y[:, 0], 1, decay=1.0, tolerance=0, max_iterations=5000)
    assert exhausted.training.stop is Stop.NO_BETTER_STEP


def test_a_constant_input_gets_no_weight_and_a_constant_output_is_exact():
    x, y = teacher(100, noise=0.01)
    x[:, 1] = 0.1
    assert np.abs(smorn.train_network(x, y).input_weights[1]).max() == 0
    np.testing.assert_allclose(smorn.train_network(x, np.full(100, 3.0), output="linear").predict(x), 3)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3], [0.1, 0.2], {}, "3 rows and y has 2"),
        ([1, np.nan], [0.1, 0.2], {}, r"x\[1, 0\] is nan"),
        ([1, 2], [0.1, 7], {}, "output='linear'"),
        (["a", "b"], [0.1, 0.2], {}, "table of numbers"),
        ([], [], {}, "two rows"),
        ([1, 2], [0.1, 0.2], {"hidden": 0}, "hidden must"),
        ([1, 2], [0.1, 0.2], {"decay": -1}, "decay must"),
        ([1, 2], [0.1, 0.2], {"output": "relu"}, "'sigmoid' or 'linear'"),
        ([1, 2], [0.1, 0.2], {"hidden": 10**6}, "limit is 6,000"),
    ],
)
def test_bad_input_is_named(x, y, options, message):
    with pytest.raises(smorn.InputError, match=message):
        smorn.train_network(x, y, **options)
