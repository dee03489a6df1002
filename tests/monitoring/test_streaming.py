"""However the rows are cut, and whenever the monitor is stored and restored, the result is that of one check."""

import numpy as np
from scipy.signal import lfilter

from smorn.files.formats.state_2 import monitor_state
from smorn.live.store import packed, unpacked


def test_a_plant_with_every_kind_of_signal_and_fault(pump):
    rows, wind = pump.rows, np.cumsum(pump.noise(8))
    rows["vane_a"], rows["vane_b"] = (wind + pump.noise(1.5)) % 360, (wind + pump.noise(1.5)) % 360
    rows["volume"], rows["fixed"] = (rows.flow_a + pump.noise(4)).cumsum(), 1.0 + pump.since(1100)
    rows["bearing"] = 60 + 6 * lfilter([0.05], [1, -0.95], pump.duty) + pump.noise(0.1)
    pump.change("warm_a", lambda x: 31 + 1.15 * (x - 31), 100)
    pump.change("flow_b", lambda x: x.ewm(alpha=0.25).mean(), 250)
    pump.change("current head winding", lambda x: x * (1.06 - 0.06 * pump.since(600)), 400)
    pump.change("air", lambda x: np.where(pump.since(800), x.round(), -9999), 700)
    pump.change("flow_a shaft", lambda x: x * (pump.since(960) + 0.0), 900)
    rows["cold_f"] = 32 + 1.8 * rows.cold
    whole, later = pump.check(out_of_service="flow_a < 100"), rows[pump.LEARNED :]
    monitor, results, cuts = pump.model.monitor(), [], np.sort(pump.rng.integers(0, len(later), 150))
    for start, stop in zip([0, *cuts], [*cuts, len(later)], strict=True):
        state, monitor = unpacked(packed(monitor.state())), pump.model.monitor()
        monitor.restore(monitor_state(state))
        results.append(monitor.update(later[start:stop]))
    for name in "estimates", "upper", "faulty", "alarm", "in_service", "recorded":
        np.testing.assert_array_equal(np.concatenate([getattr(each, name) for each in results]), getattr(whole, name))
    assert {event.id: event for each in results for event in each.events} == {event.id: event for event in whole.events}
    assert {"drift", "slow", "frozen", "process"} <= {event.kind for event in whole.events}
