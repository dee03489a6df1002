from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_t

import smorn
from smorn.estimators.mixture import DEGREES, fit_mixture

DAMAGE = st.tuples(
    st.sampled_from(["shift", "noise", "freeze", "code", "gap", "all", "outage", "jump"]),
    st.integers(0, 7),
    st.integers(0, 599),
    st.sampled_from([1, 3, 20, 300]),
    st.sampled_from([0.05, -0.3, 5]),
)


def timed(rows):
    return rows.set_axis(pd.date_range("2026-01-01", periods=len(rows), freq="10min"))


@pytest.fixture(scope="module")
def timed_model(plant):
    return smorn.fit(timed(plant(3000, 0)), out_of_service="power < -50 and flow < -50")


def damaged(rows, damages):
    values, times, spread = rows.to_numpy().copy(), rows.index.to_numpy("M8[ms]").copy(), rows.std().to_numpy()
    for kind, column, start, length, size in damages:
        part = values[start : start + length]
        match kind:
            case "shift":
                part[:, column] += size * spread[column]
            case "noise":
                part[:, column] += size * spread[column] * np.random.default_rng(start).normal(size=len(part))
            case "all":
                part += size * spread * np.random.default_rng(start).normal(size=8)
            case "outage":
                part[:, :2] = -100
            case "jump":
                times[start:] += np.timedelta64(length, "h")
            case _:
                part[:, column] = {"freeze": part[0, column], "code": -9999, "gap": np.nan}[kind]
    return smorn.Record(tuple(rows), ("",) * 8, values, times)


@settings(max_examples=150)
@given(st.lists(DAMAGE, max_size=8), st.lists(st.integers(0, 600), max_size=12), st.booleans(), st.booleans())
def test_pieces_of_any_size_equal_one_check(timed_model, plant, damages, cuts, singly, quietly):
    record, options = damaged(timed(plant(600, 3)), damages), {"smallest": {"flow": 20, "power": 9} if quietly else {}}
    whole, monitor = timed_model.check(record, **options), timed_model.monitor(**options)
    edges = sorted([0, *cuts, *(range(250, 330) if singly else ()), 600])
    pieces = [
        monitor.update(replace(record, values=record.values[a:b], times=record.times[a:b])) for a, b in pairwise(edges)
    ]
    for table in "estimates", "lower", "upper", "faulty", "alarm":
        np.testing.assert_array_equal(np.concatenate([getattr(each, table) for each in pieces]), getattr(whole, table))
    assert {each.id: each for piece in pieces for each in piece.events} == {each.id: each for each in whole.events}
    assert np.isfinite(whole.estimates[whole.in_service]).all()
    assert all(each.start <= each.detected and (each.end is None or each.start <= each.end) for each in whole.events)


@given(st.integers(0, 100), st.sets(st.integers(0, 3), max_size=2))
def test_conditionals_equal_those_of_the_density(seed, left_out):
    rng = np.random.default_rng(seed)
    load = rng.uniform(-1, 1, 400)
    rows = np.column_stack([load, load**2, np.sin(2 * load), -load]) + rng.normal(0, 0.1, (400, 4))
    mixture, row = fit_mixture(rows, np.full(4, 1e-6), rng, sizes=(3,)), rows[0].copy()
    row[list(left_out)] = np.nan
    estimate = mixture.estimate(row[None])
    for j in range(4):
        seen, grid = sorted({0, 1, 2, 3} - left_out | {j}), np.linspace(-12, 12, 4001)
        points, density = np.where(np.arange(4) == j, grid[:, None], row)[:, seen], 0
        for mean, precision, log_weight in zip(mixture.means.T, mixture.precisions.T, mixture.log_weights, strict=True):
            share = np.exp(log_weight) / np.sqrt(np.linalg.det(precision))
            shape = np.linalg.inv(precision)[np.ix_(seen, seen)]
            density += share * multivariate_t(mean[seen], shape, DEGREES).pdf(points)
        assert estimate.mean[0, j] == pytest.approx(grid @ density / density.sum(), abs=1e-4)


def test_an_update_returns_only_what_changed(model, later):
    later.loc[100, "flow"] += 50
    monitor = model.monitor()
    opened, closed, after = (monitor.update(later[a:b]).events for a, b in pairwise([0, 101, 150, 160]))
    assert [(each.kind, each.end) for each in (*opened, *closed)] == [("spike", None), ("spike", 100)]
    assert opened[0].id == closed[0].id
    assert after == ()


def test_every_kind_of_table_gives_the_same_result(model, later):
    rows, expected = later[:50], model.check(later[:50]).estimates
    others = rows[rows.columns[::-1]].assign(extra="text"), pl.DataFrame(rows.to_dict("list")), rows.to_numpy()
    for table in (*others, rows.to_dict("list"), rows.astype(str)):
        np.testing.assert_allclose(model.check(table).estimates, expected, rtol=1e-12)
    for row in rows.iloc[0], rows.iloc[0].to_dict(), rows.to_numpy()[0]:
        np.testing.assert_array_equal(model.check(row).estimates, expected[:1])


def test_an_outage_raises_nothing(timed_model, plant):
    rows = timed(plant(900, 3))
    rows.iloc[300:600] = -100.0
    result = timed_model.check(rows)
    assert not result.events
    assert np.flatnonzero(~result.in_service).tolist() == list(range(300, 600))
    assert np.isnan(result.estimates[300:600]).all()
    assert timed_model.check(rows, out_of_service="").alarm[320:600].all()


def test_a_gap_in_time_restarts_the_count_of_repeats(timed_model, plant):
    rows = timed(plant(400, 3))
    rows.iloc[194:206, 1] = rows.flow.iloc[194]
    assert "frozen" in [each.kind for each in timed_model.check(rows).events]
    rows.index += pd.to_timedelta((np.arange(400) >= 200) * 30, "D")
    assert "frozen" not in [each.kind for each in timed_model.check(rows).events]
    rows = rows.drop(rows.index[190:210])
    np.testing.assert_array_equal(timed_model.check(rows).upper[190:], timed_model.check(rows[190:]).upper)


def test_events_have_times(timed_model, plant):
    rows = timed(plant(300, 3))
    rows.iloc[144, 1] += 50
    (event,) = timed_model.check(rows).events
    assert event.start == event.detected == event.end == np.datetime64("2026-01-02T00:00")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.drop(columns="flow"), {}, "needs 'flow'"),
        (lambda rows: rows.to_numpy()[:, :5], {}, "5 columns"),
        (lambda rows: "later.csv", {}, "smorn.read"),
        (lambda rows: rows, {"false_alarms": 5}, "share of rows"),
        (lambda rows: rows, {"smallest": {"flw": 1}}, "Did you mean 'flow'"),
        (lambda rows: rows, {"out_of_service": "power is low"}, "Cannot read the rule"),
    ],
)
def test_what_cannot_be_checked_is_named(model, later, change, options, message):
    with pytest.raises(smorn.InputError, match=message):
        model.check(change(later), **options)


def every(rows, step):
    return rows.set_index(pd.date_range("2026-01-01", periods=len(rows), freq=step))


@pytest.fixture(scope="module")
def ten_minutes(plant):
    return smorn.fit(every(plant(3000, 0), "10min"))


@pytest.mark.parametrize("step", ["1h", "1D"])
def test_rows_that_come_less_often_are_still_judged(ten_minutes, later, step):
    rows = every(later[::5].copy(), step)
    rows.iloc[150:, 3] += 0.4
    rows.iloc[50:100, 1] = rows.iloc[50, 1]
    result, monitor = ten_minutes.check(rows), ten_minutes.monitor()
    assert {("drift", "outlet_a"), ("frozen", "flow")} <= {(event.kind, event.signal) for event in result.events}
    assert result.faulty[-50:, 3].all()
    pieces = [monitor.update(rows[first : first + 7]).faulty for first in range(0, len(rows), 7)]
    assert (np.concatenate(pieces) == result.faulty).all()


def test_rows_that_come_too_often_are_refused_or_thinned(ten_minutes, later, run, tmp_path):
    rows = every(later[:300], "10min").resample("1min").interpolate()
    with pytest.raises(smorn.InputError, match='step="10 min"'):
        ten_minutes.check(rows)
    rows.to_csv(tmp_path / "fast.csv", index_label="time")
    smorn.save(ten_minutes, tmp_path / "plant.smorn")
    printed = run("check", tmp_path / "plant.smorn", tmp_path / "fast.csv", "--out", tmp_path / "findings")[1]
    assert "Checked 300 rows" in printed
    assert "grid of 10 min" in printed
    advised = ten_minutes.check(smorn.read(tmp_path / "fast.csv", step="10 min"))
    assert pd.read_csv(tmp_path / "findings/estimates.csv")["flow estimate"].tolist() == pytest.approx(
        advised.estimates[:, 1]
    )


def test_rows_out_of_order_are_refused(ten_minutes, later):
    with pytest.raises(smorn.InputError, match="not in time order"):
        ten_minutes.check(every(later, "10min")[::-1])
