"""Events tell the truth about now."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smorn.monitoring.detection.hypotheses import Trace, fit_fault, onset
from smorn.reports.monitoring.sentences import sentence


def test_an_event_ends_within_a_few_rows_of_the_repair(pump):
    pump.change("warm_a", lambda x: x + 1 - pump.since(1190))
    result = pump.check()
    assert [pump.row(event.end) for event in pump.events("warm_a")] == [1189]
    assert not result.faulty[-5:].any()


def test_a_fault_after_a_repair_is_a_new_event(pump):
    pump.change("warm_a", lambda x: x + 1 - pump.since(600) - 4 * pump.since(625))
    pump.check()
    found = [
        (pump.row(each.start), each.end and pump.row(each.end), round(each.size)) for each in pump.events("warm_a")
    ]
    assert found == [(400, 599, 1), (625, None, -4)]


def test_a_freeze_after_a_drift_has_its_own_start(pump):
    pump.change("flow_a", lambda x: x + 40)
    pump.change("flow_a", lambda x: x.iloc[pump.LEARNED + 800], 800)
    pump.check()
    assert [(each.kind, pump.row(each.start)) for each in pump.events("flow_a")] == [("drift", 400), ("frozen", 800)]


@pytest.mark.parametrize("gain", [0.9, 1.15])
def test_a_span_error_is_one_drift_with_its_gain(pump, gain):
    pump.change("warm_a", lambda x: 31 + gain * (x - 31))
    assert pump.blamed() == ["warm_a"]
    (event,) = pump.events("warm_a")
    assert (event.kind, event.gain) == ("drift", pytest.approx(gain, abs=0.02))
    assert "a span error" in sentence(event)


def test_a_slow_sensor_is_one_event_with_its_lag(pump):
    pump.change("flow_b", lambda x: x.ewm(alpha=1 / 4).mean())
    assert pump.blamed() == ["flow_b"]
    (event,) = pump.events("flow_b")
    assert (event.kind, event.lag / pump.model.step_seconds) == ("slow", pytest.approx(3, rel=0.2))
    assert re.search(r"lagging by about [23]\.\d+ (min|h), since", sentence(event))


def test_another_unit_is_no_freeze(pump):
    pump.change("head", lambda x: 100 * x)
    pump.check()
    assert [(each.kind, round(each.gain / 10)) for each in pump.events("head")] == [("drift", 10)]


def test_a_finding_names_its_witnesses(pump):
    pump.change("warm_a", lambda x: x + 1)
    pump.check()
    assert set(pump.events("warm_a")[0].witnesses[:2]) == {"warm_b", "warm_c"}


def test_no_drifts_interval_includes_zero(model, plant):
    events = model.check(plant(20_000, 7), false_alarms=0.2).events
    intervals = np.array([event.size_interval for event in events if event.kind == "drift" and event.gain == 1])
    assert len(intervals) > 20
    assert (intervals.prod(axis=1) > 0).all()


def trace_of(residuals):
    count = len(residuals)
    return Trace(np.arange(count), residuals, np.ones(count), np.sin(np.arange(count) / 7), np.zeros(count))


@given(st.integers(0, 1000), st.integers(20, 180), st.floats(6, 1e4), st.sampled_from([-1, 1]))
def test_a_clear_step_is_dated_and_sized(seed, start, size, sign):
    trace = trace_of(np.random.default_rng(seed).standard_normal(200) + sign * size * (np.arange(200) >= start))
    fault = fit_fault(trace.between(start, 200), 1.0)
    assert onset(trace) == pytest.approx(start, abs=1)
    assert (fault.kind, fault.offset) == ("drift", pytest.approx(sign * size, abs=2))
