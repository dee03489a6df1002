import numpy as np
import pandas as pd
import pytest

import smorn


def signal(model, name):
    return model.signals[model.names.index(name)]


def blamed(model, rows, **sizes):
    faulty = model.check(rows.assign(**{name: rows[name] + size for name, size in sizes.items()})).faulty
    return [name for name, share in zip(model.names, faulty[-300:].mean(axis=0), strict=True) if share > 0.5]


@pytest.mark.parametrize(
    ("names", "damage", "reason"),
    [
        (["outlet_a"], lambda part: -9999, "sentinel or wild"),
        (["outlet_a"], lambda part: np.nan, "missing"),
        (["outlet_a"], lambda part: part.iloc[0].item(), "frozen"),
        (["outlet_a"], lambda part: part + 5, "at odds with the other signals"),
        (["outlet_a"], lambda part: np.random.default_rng(0).normal(size=part.shape), "at odds with the other signals"),
        (["power", "flow"], lambda part: 0, "frozen"),
        (["power", "flow"], lambda part: np.random.default_rng(0).normal(size=part.shape), None),
    ],
)
def test_unhealthy_days_are_reported_and_leave_the_monitor_keen(model, plant, later, names, damage, reason):
    history = plant(5000, 0)
    history.loc[1000:1499, names] = damage(history.loc[1000:1499, names])
    learned = smorn.fit(history)
    if reason:
        assert [(each.signal, each.reason) for each in learned.set_aside] == [(name, reason) for name in names]
        assert learned.set_aside[0].readings == pytest.approx(500, abs=60)
    assert blamed(learned, later, outlet_a=0.25) == ["outlet_a"]
    assert blamed(learned, later, power=4) == ["power"]
    widths = [np.median(each.upper - each.lower, axis=0) for each in (learned.check(later), model.check(later))]
    np.testing.assert_allclose(*widths, rtol=0.25)


def test_scattered_gaps_and_spikes_cost_no_signal(plant, later):
    history, rng = plant(5000, 0), np.random.default_rng(0)
    history[rng.random(history.shape) < 0.1] = np.nan
    history.loc[rng.choice(5000, 20), "flow"] += 300
    learned = smorn.fit(history)
    assert {each.role for each in learned.signals} == {"validated"}
    assert signal(learned, "flow").high < 400
    assert blamed(learned, later, flow=4) == ["flow"]


def test_odd_signals_get_the_role_that_suits_them(plant):
    def with_others(rows, seed):
        rng, count = np.random.default_rng(seed), len(rows)
        analyser = (rows.flow + rng.normal(0, 3, count)).to_numpy()[np.arange(count) // 12 * 12]
        walk = np.cumsum(rng.normal(0.05, 1, count))
        return rows.assign(
            fixed=1.0, pump=rows.flow > 280, white=rng.normal(size=count), walk=walk, analyser=analyser, dead=np.nan
        )

    learned, rows = smorn.fit(with_others(plant(4000, 0), 0)), with_others(plant(1000, 1), 1)
    roles = {"fixed": "constant", "pump": "context", "white": "steady", "walk": "wandering", "dead": "unusable"}
    assert {each.name: each.role for each in learned.signals if each.role != "validated"} == roles
    assert signal(learned, "walk").detectable_drift is None
    assert signal(learned, "flow").frozen_after < 12 < signal(learned, "analyser").frozen_after
    assert learned.check(rows.drop(columns="dead")).alarm.mean() < 0.05
    rows.loc[600:, "fixed"], rows.loc[600:, "analyser"] = 3.0, rows.analyser[600]
    events = {(each.kind, each.signal): each for each in learned.check(rows).events}
    assert (events["unfamiliar", "fixed"].start, events["unfamiliar", "fixed"].size) == (600, 2)
    assert events["frozen", "analyser"].start == 600


def test_context_informs_but_is_never_blamed(plant, later):
    learned = smorn.fit(plant(3000, 0), context=["ambient"])
    assert blamed(learned, later, cooling=1) == ["cooling"]
    later.loc[500:, "ambient"] += 3
    later.loc[100:150, "ambient"] = -9999
    result = learned.check(later)
    assert not result.faulty[:, -1].any()
    assert not result.alarm[100:150].any()


def test_signals_differences_and_periods(plant, later):
    history = plant(4000, 0)
    history.loc[3000:, "flow"] *= 2
    learned = smorn.fit(
        history, ignore=["outlet_c"], differences=["cooling-ambient"], periods=[(0, 1000), (1500, 3000)]
    )
    assert learned.names == ("power", "flow", "pressure", "outlet_a", "outlet_b", "cooling-ambient")
    assert learned.provenance.rows == 2500
    assert blamed(learned, later, ambient=1) == ["cooling-ambient"]


def test_the_order_of_the_columns_changes_nothing(model, plant, later):
    history = plant(5000, 0)
    reordered = smorn.fit(history[history.columns[::-1]])
    np.testing.assert_allclose(reordered.check(later).estimates[:, ::-1], model.check(later).estimates, rtol=1e-9)


def test_fit_says_what_it_chose_and_what_it_can_detect(model, later):
    assert signal(model, "pressure").blend["network"] > 0.3
    for each in model.signals[:6]:
        assert sum(each.blend.values()) == pytest.approx(1, abs=0.02)
        assert blamed(model, later, **{each.name: 3 * each.detectable_drift}) == [each.name]
        assert each.name not in blamed(model, later, **{each.name: each.detectable_drift / 4})


@pytest.mark.parametrize("method", ["autoassociative", "aakr", "mset", "pca"])
def test_the_classical_models_keep_the_same_contract(plant, later, method, tmp_path):
    learned = smorn.fit(plant(2000, 0), method=method)
    smorn.save(learned, tmp_path / "model.smorn")
    result = smorn.load(tmp_path / "model.smorn").check(later)
    np.testing.assert_array_equal(result.estimates, learned.check(later).estimates)
    assert 0.88 < ((result.lower <= result.measured) & (result.measured <= result.upper)).mean() < 0.995
    assert blamed(learned, later, outlet_a=2) == ["outlet_a"]
    assert smorn.evaluate(learned, later[:300]).signals[3].auto_sensitivity > 0.05
    coded, missing = (
        learned.check(later[:900].assign(flow=later.flow[:500].reindex(range(900), fill_value=code)))
        for code in (-9999, np.nan)
    )
    np.testing.assert_allclose(coded.estimates, missing.estimates)


def test_a_wide_plant_is_split_into_panels_and_a_drift_is_still_named(plant):
    def units(rows, seed):
        return pd.concat([plant(rows, seed + unit).add_prefix(f"unit_{unit}_") for unit in range(9)], axis=1)

    learned = smorn.fit(units(1200, 0))
    owners = np.concatenate([panel.members[panel.owned] for panel in learned.panels])
    assert len(learned.panels) > 1
    assert sorted(owners) == list(range(72))
    assert blamed(learned, units(600, 100), unit_3_flow=6) == ["unit_3_flow"]


def test_evaluate(model, later):
    evaluation = smorn.evaluate(model, later)
    flow = evaluation.signals[1]
    assert (flow.signal, flow.auto_sensitivity) == ("flow", pytest.approx(0, abs=1e-3))
    assert 1.2 < flow.error < 1.8
    assert flow.width == pytest.approx(4 * flow.error, rel=0.15)
    assert 0.92 < flow.coverage < 0.98
    assert 0.1 < flow.cross_sensitivity < 1
    assert 0.5 < flow.smallest_drift / model.signals[1].detectable_drift < 2.5


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows[:50], {}, "50 rows to learn from"),
        (lambda rows: rows[["power"]], {}, "two signals that vary"),
        (lambda rows: rows * 0, {}, "power is constant"),
        (lambda rows: rows, {"context": ["ambiant"]}, "Did you mean 'ambient'"),
        (lambda rows: rows, {"periods": [("May", None)]}, "row numbers"),
        (lambda rows: rows, {"method": "magic"}, "no method 'magic'"),
        (lambda rows: rows, {"out_of_service": "power > 0"}, "0 rows to learn from"),
    ],
)
def test_what_cannot_be_learned_is_named(later, change, options, message):
    with pytest.raises(smorn.InputError, match=message):
        smorn.fit(change(later), **options)


def test_a_state_in_a_frame_is_context_and_can_stop_the_plant(plant, later):
    def with_pump(rows):
        return rows.assign(pump=np.where(rows.index % 500 < 50, "Stopped", "Running"))

    model = smorn.fit(with_pump(plant(2000, 0)), signals=["power", "flow", "pump"])
    assert (signal(model, "pump").role, signal(model, "pump").labels) == ("context", ("Running", "Stopped"))
    assert model.check(with_pump(later), out_of_service="pump == Stopped").in_service.sum() == 1350
    assert model.monitor().update(with_pump(later).iloc[0]).measured[0, 2] == 1


def test_the_usual_steps_of_a_laboratory_value_are_no_spikes(plant):
    rows = plant(6000, 0)[["power", "flow"]]
    rows["assay"] = np.repeat(np.cumsum(np.random.default_rng(0).normal(0.5, 1, 60)), 100)
    model = smorn.fit(rows[:3000])
    assert signal(model, "assay").role == "wandering"
    assert sum(event.signal == "assay" for event in model.check(rows[3000:]).events) <= 3
