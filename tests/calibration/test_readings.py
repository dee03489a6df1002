"""A channel that is dead, frozen or absent never passes."""

import numpy as np
import pytest

GOOD, DEAD, UNKNOWN = "acceptable", "inoperable", "not enough evidence"


@pytest.mark.parametrize("last", [6, 400, 10**6])
@pytest.mark.parametrize("reading", [0, 360])
def test_a_group_that_dies_together_is_inoperable(tank, reading, last):
    tank.spoil("abc", last, lambda values: reading + tank.random.normal(0, 0.01, len(values)))
    assert tank.statuses() == [DEAD] * 3
    assert "far outside its span" in tank.assess()[0].remark


def test_a_group_that_changes_its_unit_is_inoperable(tank):
    tank.spoil("abc", 300, lambda values: 1.8 * values + 32)
    assert tank.statuses() == [DEAD] * 3


def test_a_code_for_no_reading_is_named(make_tank):
    tank = make_tank()
    tank.spoil("a", 48, lambda _: -9999)
    assert tank.statuses() == [DEAD, GOOD, GOOD]
    assert tank.assess()[0].remark == "It has given a code for no reading, -9999, since 2026-06-07 00:00."


@pytest.mark.parametrize("last", [60, 10**6])
@pytest.mark.parametrize("decimals", [1, 9])
def test_a_channel_frozen_at_the_right_value_is_inoperable(tank, last, decimals):
    tank.follow(250)
    tank.rows = tank.rows.round(decimals)
    tank.spoil("b", last, lambda _: 250)
    assert tank.statuses() == [GOOD, DEAD, GOOD]
    assert "frozen" in tank.assess()[1].remark


def test_a_group_that_freezes_together_is_inoperable(tank):
    tank.spoil("abc", 200, lambda values: values[0])
    assert tank.statuses() == [DEAD] * 3


def test_coarse_rounding_is_no_freeze(tank):
    tank.follow(250 + 3 * np.sin(np.arange(tank.count) / 300))
    tank.rows = tank.rows.round()
    assert tank.statuses() == [GOOD] * 3


def test_a_channel_that_stopped_does_not_pass(tank):
    tank.spoil("c", 30, lambda _: np.nan)
    assert tank.statuses() == [GOOD, GOOD, UNKNOWN]
    assert "too few recent readings" in tank.assess()[2].remark


def test_a_few_missing_readings_and_a_spike_do_no_harm(tank):
    tank.spoil("a", 2, lambda _: np.nan)
    tank.rows.iloc[-40, 1] += 15
    assert tank.statuses() == [GOOD] * 3


def test_an_absent_tag_does_not_stop_the_run(tank):
    del tank.rows["a"]
    assert tank.statuses() == [UNKNOWN, GOOD, GOOD]
    assert tank.assess()[0].remark.startswith("It is not in")


def test_one_failure_may_have_been_repaired_but_three_will_come_again(tank):
    tank.rows.iloc[-200:-190, 0] = 0
    assert tank.statuses() == [GOOD] * 3
    assert "were left out" in tank.assess()[0].remark
    tank.rows.iloc[-150:-140, 0] = tank.rows.iloc[-100:-90, 0] = 0
    assert tank.statuses() == [UNKNOWN, GOOD, GOOD]


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(("reading", "end"), [(200.3, "low"), (299.7, "high")])
def test_a_group_at_an_end_of_its_span_proves_nothing(tank, reading, end, noise):
    tank.spoil("abc", 80, lambda values: reading + tank.random.normal(0, noise, len(values)))
    assert tank.statuses() == [UNKNOWN] * 3
    assert f"at the {end} end of its span" in tank.assess()[0].remark


def test_a_tank_that_often_empties_passes_with_a_remark(tank):
    tank.follow(np.where(np.arange(tank.count)[::-1] % 100 < 30, 200.1, 260))
    assert tank.statuses() == [GOOD] * 3
    assert tank.assess()[0].remark == "It sits at the low end of its span."


def test_an_outage_is_passed_over_with_a_remark(tank):
    tank.spoil("abc", 200, lambda _: 0)
    found = tank.assess(out_of_service=f"a < {100 * tank.scale}")
    assert [each.status for each in found] == [GOOD] * 3
    assert "out of service" in found[0].remark


def test_a_dead_channel_cannot_declare_an_outage(tank):
    tank.spoil("a", 200, lambda _: 0)
    assert tank.statuses(out_of_service=f"a < {100 * tank.scale}") == [DEAD, GOOD, GOOD]


def test_a_plant_that_never_ran_passes_nothing(tank):
    assert tank.statuses(out_of_service="a > 0") == [UNKNOWN] * 3


def test_a_channel_absent_for_days_does_not_pass_however_few_the_rows(make_tank):
    tank = make_tank(pace="D")
    tank.spoil("a", 5, lambda _: np.nan)
    assert tank.statuses() == [UNKNOWN, GOOD, GOOD]


def test_two_readings_after_a_long_absence_are_too_few(tank):
    tank.rows.iloc[-120:-2, 0] = np.nan
    assert tank.statuses() == [UNKNOWN, GOOD, GOOD]


def test_a_process_that_moves_beyond_the_span_is_no_failure(tank):
    tank.spoil("abc", 300, lambda values: 320 + (values - 250) / 4)
    assert tank.statuses() == [UNKNOWN] * 3
    assert "beyond the high end" in tank.assess()[0].remark


def test_one_stray_reading_does_not_make_a_long_stay_at_an_end_usual(tank):
    tank.follow(np.where(np.arange(tank.count) == tank.count // 2, 202, 200))
    assert tank.statuses() == [UNKNOWN] * 3


def test_rows_at_rest_do_not_dilute_a_deviation(tank):
    tank.rows["a"] += 2
    tank.rows[np.arange(tank.count)[::-1] % 200 >= 60] = 200
    assert tank.statuses() == ["needs calibration", GOOD, GOOD]


def test_frequent_spikes_count_against_a_channel(tank):
    tank.rows.iloc[::12, 0] += 20
    assert tank.statuses() == ["needs calibration", GOOD, GOOD]
