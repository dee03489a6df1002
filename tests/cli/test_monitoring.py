import json

import numpy as np
import pandas as pd
import pytest

import smorn


@pytest.fixture
def folder(plant, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = plant(3000, 0).rename(columns={"flow": "=flow [kg/s]"})
    rows.index = pd.date_range("2026-01-01", periods=3000, freq="10min", name="time")
    rows[:2000].assign(fixed=1).to_csv("history.csv")
    rows[2000:].assign(fixed=1).to_csv("healthy.csv")
    rows.iloc[2448:, 1] += 8
    rows[2000:].assign(fixed=1).to_csv("later.csv")
    status, printed = run("fit", "history.csv", "--out", "plant.smorn", "--period", "2026-01-01T10:00..")
    assert status == 0
    assert "Learned from 1,940 rows" in printed
    assert "Constant in training, and reported if that changes: fixed." in printed
    return tmp_path


def test_check_says_which_sensor_since_when_and_by_how_much(folder, run):
    status, printed = run("check", "plant.smorn", "later.csv", "--out", "out")
    assert status == 0
    event = pd.read_csv("out/events.csv").query("kind == 'drift' and end.isna()").squeeze()
    assert (event.signal, event.start, event.unit) == ("'=flow", "2026-01-18T00:00:00", "kg/s")
    assert event["size"] == pytest.approx(8, rel=0.1)
    assert f"=flow reads {event['size']:.2f} kg/s high" in printed
    estimates = pd.read_csv("out/estimates.csv")
    assert estimates["'=flow faulty"][470:].all()
    summary = json.loads((folder / "out/summary.json").read_text())
    assert (summary["rows"], summary["rows_in_alarm"]) == (1000, estimates.alarm.sum())
    assert run("check", "plant.smorn", "later.csv", "--out", "out", "--fail-on-alarm")[0] == 1
    quiet = "--smallest", "=flow=20", "--false-alarms", "0.0001", "--fail-on-alarm"
    assert run("check", "plant.smorn", "later.csv", "--out", "out", *quiet)[0] == 0
    assert list(pd.read_csv("out/events.csv"))[:6] == ["kind", "signal", "start", "end", "size", "unit"]


def test_evaluate(folder, run):
    status, printed = run("evaluate", "plant.smorn", "healthy.csv", "--out", "out")
    assert status == 0
    assert "Coverage" in printed
    assert pd.read_csv("out/evaluation.csv").set_index("signal").smallest_drift["power"] < 5


def test_a_dead_column_is_missing_but_an_absent_one_or_another_unit_is_refused(folder, run):
    rows = pd.read_csv("healthy.csv")
    rows.assign(power="Bad Input").to_csv("dead.csv", index=False)
    assert "power has been missing since" in run("check", "plant.smorn", "dead.csv")[1]
    rows.drop(columns="power").to_csv("absent.csv", index=False)
    rows.rename(columns={"=flow [kg/s]": "=flow [t/h]"}).to_csv("tonnes.csv", index=False)
    for file, message in ("absent.csv", "needs 'power'"), ("tonnes.csv", "learned it in kg/s"):
        status, printed = run("check", "plant.smorn", file)
        assert status == 2
        assert message in printed
    assert run("check", "history.csv", "later.csv") == (
        2,
        "Error: history.csv is no smorn model. 'smorn fit' makes one.",
    )


def test_a_signal_that_nothing_predicts_is_not_sent_for_calibration(run, plant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = plant(3000, 0)[["power", "flow"]].assign(level=np.random.default_rng(0).normal(50, 1, 3000))
    rows[:2400].to_csv("healthy.csv", index=False)
    rows[2400:].assign(level=rows["level"] + 5).to_csv("later.csv", index=False)
    run("fit", "healthy.csv", "--out", "plant.smorn")
    printed = run("check", "plant.smorn", "later.csv")[1]
    assert "Find out why level moved." in printed
    assert "Recalibrate" not in printed


def test_a_long_table_of_estimates_is_written_whole(run, model, plant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = plant(40_000, 2)
    rows.to_csv("long.csv", index=False)
    smorn.save(model, "plant.smorn")
    for _ in range(2):
        assert "edited" not in run("check", "plant.smorn", "long.csv", "--out", "findings")[1]
    written = pd.read_csv("findings/estimates.csv")
    assert written["row"].tolist() == list(range(40_000))
    assert written["flow upper"].to_numpy() == pytest.approx(model.check(rows).upper[:, 1])
