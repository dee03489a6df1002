"""A gross failure is never quieter than a small one."""

import numpy as np
import pytest

from smorn.reports.monitoring.sentences import verdict

CARD = ["cold", "warm_a", "warm_b", "warm_c"]


@pytest.mark.parametrize("change", [lambda x: 0 * x, lambda x: 32 + 1.8 * x], ids=["zero", "fahrenheit"])
def test_thermometers_that_fail_together_are_all_named(pump, change):
    pump.rows[CARD] += 60
    pump.change(" ".join(CARD), change)
    assert pump.blamed() == CARD
    assert verdict(pump.model, pump.result)[0] == "bad"


def test_a_plant_that_reads_zero_throughout_stays_in_alarm(pump):
    pump.change(" ".join(pump.rows), lambda x: 0 * x)
    assert pump.check().alarm[pump.ONSET :].all()


@pytest.mark.parametrize("dead", [0, -9999])
def test_the_death_of_the_meter_in_the_outage_rule_is_no_outage(pump, dead):
    pump.change("flow_a", lambda x: 0 * x + dead)
    pump.change("warm_a", lambda x: x + 1, 600)
    assert pump.blamed(out_of_service="flow_a < 100") == ["flow_a", "warm_a"]
    assert pump.result.in_service.all()


def test_a_true_outage_is_one_and_the_verdict_says_how_little_was_judged(pump):
    pump.change("flow_a flow_b current head shaft", lambda x: 0 * x, 300)
    result = pump.check(out_of_service="flow_a < 100")
    tone, text = verdict(pump.model, result)
    assert (tone, result.in_service.sum()) == ("watch", 300)
    assert text.endswith("25% of the readings were judged: 75% were out of service. The plant is out of service now.")


@pytest.mark.parametrize(("level", "row"), [(70, 400), (70, 0), (0, 400)], ids=["later", "at once", "within its range"])
def test_a_level_that_nothing_predicts_is_named_when_it_dies(pump, level, row):
    pump.rows["sump"] = level + (walk := np.cumsum(pump.noise(0.1))) - walk[:3000].mean()
    pump.change("sump", lambda x: 0 * x, row)
    assert pump.blamed() == ["sump"]


def test_a_frozen_context_signal_is_reported_and_gets_no_other_blamed(pump):
    pump.change("air", lambda x: x.iloc[pump.LEARNED + pump.ONSET])
    assert pump.blamed(context=["air"]) == ["air"]
    assert [event.kind for event in pump.events("air")] == ["frozen"]


def test_sensors_may_fail_one_after_another(pump):
    faults = {"warm_a": 1, "flow_b": -40, "head": 0.4, "winding": 4, "current": 5}
    for number, (name, size) in enumerate(faults.items()):
        pump.change(name, lambda x, size=size: x + size, 100 * (number + 1))
    assert pump.blamed() == sorted(faults)


def test_a_sonde_that_fails_takes_its_other_channels_with_it(pump):
    pump.rows["spare"] = pump.rows.shaft + pump.noise(3)
    pump.change("current", lambda x: 0 * x - 9999)
    pump.change("flow_a", lambda x: x + 60)
    pump.change("head", lambda x: x + 0.5)
    pump.change("winding", lambda x: x - 4)
    assert pump.blamed() == ["current", "flow_a", "head", "winding"]


def test_a_dead_channel_that_flickers_is_one_event(pump):
    pump.change("cold", lambda x: np.where(np.arange(pump.count) % 96 < 4, 1500 + pump.noise(9), 7999.0), 410)
    pump.check()
    assert [(event.kind, event.end) for event in pump.events("cold")] == [("frozen", None)]
