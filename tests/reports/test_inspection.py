import numpy as np

import smorn


def test_what_is_missing_frozen_out_of_range_redundant_or_a_state_code(plant):
    rows = plant(1000, 0)
    rows.loc[100:149, "power"] = np.nan
    rows.loc[200:299, "flow"] = rows.flow[200]
    rows.loc[[300, 400], "pressure"] = -9999
    rows.loc[500:504, "outlet_c"] = 307.0
    inspection = smorn.inspect(rows)
    power, flow, pressure, outlet_a, _, outlet_c, *_ = inspection.signals
    assert (power.missing, flow.frozen, pressure.out_of_range) == (50, 100, 2)
    assert pressure.low > 2
    assert "outlet_b" in outlet_a.redundant_with
    assert {each.name: each.suspect_codes for each in inspection.signals if each.suspect_codes} == {
        "outlet_c": (range(500, 505),)
    }
    assert "outlet_c jumps to exactly 307 for 5 rows from row 500" in inspection.remarks()[-1]
    assert (outlet_c.missing, power.frozen, flow.out_of_range) == (0, 0, 0)


def test_a_signal_in_whole_degrees_is_not_suspect(plant):
    assert not any(each.suspect_codes for each in smorn.inspect(plant(3000, 0).round()).signals)
