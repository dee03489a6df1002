"""Steps, swings and span errors."""

import numpy as np
import pytest

GOOD, OFF, DEAD = "acceptable", "needs calibration", "inoperable"


@pytest.mark.parametrize("last", [5, 17, 100, 260])
@pytest.mark.parametrize("size", [4, -15])
def test_a_late_step_past_the_allowable_limit_is_inoperable(tank, size, last):
    tank.spoil("a", last, lambda values: values + size)
    assert tank.statuses() == [DEAD, GOOD, GOOD]


def test_a_late_step_between_the_limits_needs_calibration(tank):
    tank.spoil("a", 90, lambda values: values + 2)
    assert tank.statuses() == [OFF, GOOD, GOOD]
    assert tank.assess()[0].bound.mean == pytest.approx(2 * tank.scale, rel=0.05)


def test_a_channel_passes_after_its_repair(tank):
    tank.rows.iloc[-700:-200, 0] += 5
    assert tank.statuses() == [GOOD] * 3


def test_a_swing_past_the_allowable_limit_is_inoperable_though_its_mean_is_right(tank):
    tank.spoil("a", 10**6, lambda values: values + 6 * np.sin(np.arange(len(values)) / 20))
    assert tank.statuses() == [DEAD, GOOD, GOOD]


def test_a_channel_that_turned_noisy_does_not_pass_on_its_past(tank):
    tank.spoil("a", tank.count // 4, lambda values: values + tank.random.normal(0, 2, len(values)))
    assert tank.statuses()[0] != GOOD


@pytest.mark.parametrize(("error", "status"), [(0.06, DEAD), (-0.025, OFF), (0.004, GOOD)])
def test_a_span_error_is_judged_over_all_the_span_that_was_exercised(tank, error, status):
    level = 250 + 30 * np.sin(np.arange(tank.count) / 70)
    level[-tank.count // 3 :] = 205
    tank.follow(level)
    tank.rows["a"] += error * (level - 200)
    assert tank.statuses() == [status, GOOD, GOOD]
    assert tank.assess()[0].bound.mean == pytest.approx(80 * error * tank.scale, abs=0.06 * tank.scale)


def test_a_short_healthy_period_passes(make_tank):
    assert {status for seed in range(40) for status in make_tank(seed, count=1000).statuses()} == {GOOD}


@pytest.mark.parametrize(("size", "status"), [(1.7, OFF), (3.6, DEAD)])
def test_a_fast_late_drift_is_judged_by_where_it_has_got_to(tank, size, status):
    tank.spoil("a", 90, lambda values: values + np.linspace(0, size, len(values)))
    assert tank.statuses() == [status, GOOD, GOOD]


def test_an_erratic_channel_does_not_pass_on_its_last_quiet_spell(make_tank):
    tank = make_tank(count=4000)
    for first in -900, -600, -300:
        tank.rows.iloc[first : first + 100, 0] += 2
    assert tank.statuses()[0] != GOOD


def test_a_span_error_that_began_lately_is_not_diluted_by_the_past(make_tank):
    tank = make_tank(count=6000)
    tank.spoil("a", 1600, lambda values: values + 0.05 * (values - 250))
    assert tank.assess()[0].shift.span == pytest.approx(5, rel=0.1)


def test_a_step_too_small_to_matter_is_not_remarked_on(make_tank):
    tank = make_tank()
    tank.rows["b"] = tank.rows["c"] = tank.rows["a"]
    tank.spoil("a", 100, lambda values: values + 0.001)
    assert [(each.status, each.remark) for each in tank.assess()] == [(GOOD, "")] * 3
