"""One channel's fault is not put down to its partners."""

import numpy as np
import pytest

from smorn.calibration.averaging import average, parity_weights

GOOD, DEAD, UNKNOWN = "acceptable", "inoperable", "not enough evidence"


def test_parity_space_gives_a_dissenter_no_weight():
    readings = np.array([[10.0, 10.2, 15.0], [10.0, np.nan, 10.4], [1.0, 5.0, 9.0]])
    weights = parity_weights(readings, np.full(3, 0.5), filter_rows=1)
    np.testing.assert_allclose(average(readings, weights), [10.1, 10.2, 5], atol=1e-6)


def test_a_failed_channel_is_left_out_of_its_partners_estimates(tank):
    for name, offset in {"a": 0.25, "b": -12, "c": -0.25}.items():
        tank.rows[name] += offset + tank.random.normal(0, 0.3, tank.count)
    assert tank.statuses() == [GOOD, DEAD, GOOD]
    assert tank.assess()[0].basis.endswith("(without b)")


def test_no_estimate_is_given_where_no_two_agree(tank):
    tank.rows += [6, 0, -7]
    assert tank.statuses() == [UNKNOWN] * 3
    assert all(np.isnan(each.bound.mean) and "No two channels" in each.remark for each in tank.assess())


def test_two_against_two_is_no_majority(tank):
    tank.names.append("d")
    tank.follow(250)
    tank.rows += [0, 0, 6, 6]
    assert tank.statuses() == [UNKNOWN] * 4


def test_two_dead_channels_do_not_outvote_the_third(tank):
    tank.spoil("ab", 300, lambda _: 0)
    assert tank.statuses() == [DEAD, DEAD, UNKNOWN]


def test_a_pair_can_clear_but_not_blame_each_other(tank):
    tank.names.remove("c")
    assert tank.statuses() == [GOOD] * 2
    tank.rows["a"] += 2
    assert tank.statuses() == [UNKNOWN] * 2


@pytest.mark.parametrize("size", [0, 0.3, 0.5, 2.5])
def test_only_the_drifting_channel_gets_a_due_date(make_tank, size):
    for seed in range(12):
        tank = make_tank(seed, count=1200)
        tank.spoil("a", 800, lambda values: values + np.linspace(0, size, len(values)))
        drifting, *healthy = tank.assess()
        assert [each.reaches for each in healthy] == [(None, None)] * 2
        assert size < 1 or drifting.reaches[1] is not None


def test_the_last_two_channels_say_that_they_are_a_pair_if_they_differ(tank):
    tank.spoil("a", 300, lambda _: 0)
    tank.rows["b"] += 0.95
    failed, *pair = tank.assess()
    assert [each.status for each in (failed, *pair)] == [DEAD, UNKNOWN, UNKNOWN]
    assert [abs(each.bound.mean) for each in pair] == pytest.approx([0.95 * tank.scale] * 2, rel=0.06)
    assert all("Two channels cannot show" in each.remark for each in pair)
