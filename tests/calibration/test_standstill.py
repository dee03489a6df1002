"""A freeze is told from a plant at rest and from coarse rounding."""

import numpy as np

GOOD, DEAD, UNKNOWN = "acceptable", "inoperable", "not enough evidence"


def test_a_channel_stuck_alone_at_an_end_of_its_span_is_frozen(tank):
    tank.spoil("a", 100, lambda _: 200)
    assert tank.statuses() == [DEAD, GOOD, GOOD]
    assert "frozen" in tank.assess()[0].remark


def test_a_group_at_a_value_where_it_often_rests_is_not_frozen(tank):
    tank.rows[np.arange(tank.count)[::-1] % 400 < 60] = 250
    assert tank.statuses() == [UNKNOWN] * 3


def test_a_rounded_channel_may_stand_still_while_its_partners_flicker(tank):
    tank.follow(250)
    tank.rows += [0, 0.4, 0.4]
    tank.rows = tank.rows.round()
    tank.rows["a"] = 250.0
    assert tank.statuses() == [GOOD] * 3


def test_readings_that_are_always_held_for_long_are_not_frozen(make_tank):
    tank = make_tank(count=480)
    tank.follow(250)
    tank.rows["a"] = np.repeat(tank.rows["a"].to_numpy()[::80], 80)
    assert DEAD not in tank.statuses()
