import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from smorn.calibration.bound import Bound, pooled, tolerance_bound
from smorn.calibration.regression import regress

SEEDS, COUNTS = st.integers(0, 2**32), st.integers(6, 400)


@pytest.mark.parametrize("count", [20, 100, 500])
@pytest.mark.parametrize("correlation", [0, 0.5, 0.9, 0.98])
def test_the_interval_holds_95_percent_of_correlated_noise_95_percent_of_the_time(wander, count, correlation):
    bounds = [tolerance_bound(values) for values in wander(1, 400, count, correlation)]
    held = np.array([norm.cdf(each.mean + each.margin) - norm.cdf(each.mean - each.margin) for each in bounds])
    assert np.mean(held >= 0.95) >= 0.94


@pytest.mark.parametrize("correlation", [0, 0.9, 0.98])
def test_a_channel_just_past_its_limit_seldom_passes(make_tank, wander, correlation):
    passes = 0
    for seed, deviations in enumerate(wander(2, 60, 400, correlation)):
        tank = make_tank(seed, count=400)
        tank.rows["b"] = tank.rows["c"] = tank.rows["a"]
        tank.rows["a"] += deviations / 1.9
        passes += tank.statuses(filter_rows=1)[0] == "acceptable"
    assert passes <= 3


def test_plenty_of_white_noise_gives_about_the_classical_tolerance_factor(wander):
    # Howe's two-sided 95%/95% factor for 1000 independent values is 2.04.
    assert np.median([tolerance_bound(each).margin for each in wander(3, 20, 1000, 0)]) == pytest.approx(2.04, abs=0.05)


def test_three_values_have_no_bound():
    assert tolerance_bound(np.array([1.0, 2.0, 3.0])).worst == np.inf


def test_a_longer_stretch_narrows_the_bound_unless_the_scatter_has_grown():
    longer, steady, noisier = Bound(0.0, 2.2, 1.0), Bound(0.3, 9.0, 1.1), Bound(0.3, 9.0, 2.0)
    assert pooled(steady, 20, longer) == Bound(0.3, 2.5, 1.0)
    assert pooled(noisier, 20, longer) == noisier


@given(SEEDS, COUNTS, st.floats(-6, 6), st.floats(-1000, 1000), st.sampled_from([-1, 1]))
def test_the_bound_follows_a_change_of_unit(seed, count, exponent, offset, sign):
    shocks = np.random.default_rng(seed).standard_normal((2, count))
    values, scale = shocks[0] + 0.3 * shocks[1].cumsum(), sign * 10**exponent
    before, after = tolerance_bound(values), tolerance_bound(scale * (values + offset))
    assert after.mean / scale - offset == pytest.approx(before.mean, abs=1e-6)
    assert after.margin / abs(scale) == pytest.approx(before.margin, rel=1e-3)
    assert before.margin > before.scatter


@given(st.lists(st.floats(-1e9, 1e9), min_size=4, max_size=60))
def test_any_values_have_a_finite_bound(values):
    assert 0 <= tolerance_bound(np.array(values)).worst < np.inf


@given(SEEDS, COUNTS, st.floats(-100, 100))
def test_adding_a_line_moves_the_slope_and_not_its_margin(seed, count, slope):
    column, values = np.random.default_rng(seed).standard_normal((2, count))
    before, after = (regress(each, column).slope(0, 0.99) for each in (values, values + slope * column))
    assert (after[0] - slope, after[1]) == pytest.approx(before, rel=1e-2, abs=1e-4)
