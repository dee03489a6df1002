from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest

import smorn
from smorn.benchmark.sweep import Sweep, Trial
from smorn.plant import instruments


def weights(results, task):
    return [entry.fit.model.network.input_weights for entry in results.entries() if entry.task[-1] == task]


def test_tasks_a_and_b_are_as_specified(results):
    codes = [signal.code for signal in results.study.signals]
    assert codes == ["1", "7", "8", "15-14", "17-16", "18", "19", "24", "25", "26", "27", "29"]
    for part, train, recalls in (results.a, 600, (942, 1169)), (results.b, 1000, (1169,)):
        assert (part.span.train, part.span.recalls) == (train, recalls)
        assert [fit.design.shape for fit in part.specified.values()] == ["11-8-1", "12-8-12"]
        assert all(fit.model.network.output == "sigmoid" for fit in part.specified.values())


def test_recall_within_the_range_is_within_twice_the_sensor_noise(results):
    for part in results.a, results.b:
        fit = part.specified["single"]
        assert fit.inside.sum() > 100
        assert fit.error(fit.inside) < 2 * instruments.NOISES[0]
        assert fit.error(fit.inside) < fit.error(fit.inside, linear=True)
        assert fit.outside[-50:].all()
        assert not fit.outside[: part.span.train].any()


@pytest.mark.parametrize(("task", "train"), [("a", 123), ("b", 205)])
def test_nothing_after_the_training_patterns_has_a_say(small, task, train):
    spare = small.values[:, :1] + np.random.default_rng(1).normal(0, 0.3, (240, 1))
    record = smorn.Record((*small.names, "spare"), (*small.units, "MW"), np.hstack([small.values, spare]))
    changed = record.values.copy()
    changed[train:] = np.random.default_rng(2).normal(0, 1000, changed[train:].shape)
    settings = smorn.Settings(target="power", signals=small.names)
    one, other = (smorn.run_benchmark(each, settings) for each in (record, replace(record, values=changed)))
    assert len(weights(one, task)) == 7
    for ours, theirs in zip(weights(one, task), weights(other, task), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_processes_give_the_same_weights(small):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        parallel = smorn.run_benchmark(small, smorn.Settings(target=1), executor=pool)
    for ours, theirs in zip(parallel.entries(), smorn.run_benchmark(small, smorn.Settings(1)).entries(), strict=True):
        np.testing.assert_array_equal(ours.fit.estimates, theirs.fit.estimates)


def test_the_scaling_leaves_room_for_a_modest_excursion():
    x = np.append(np.tile(np.linspace(0, 1, 60), 2), np.linspace(1, 1.15, 80))
    values = np.column_stack([100 * x, 3 * x]) + np.random.default_rng(0).normal(0, 0.002, (200, 2))
    fit = smorn.run_benchmark(smorn.Record(("y", "x"), ("", ""), values), smorn.Settings("y")).a.specified["single"]
    assert fit.outside[-1]
    assert fit.estimates[-1, 0] == pytest.approx(115, abs=2)


def test_recall_error_and_hidden_drift_pull_opposite_ways(results):
    sweep = results.a.sweeps["auto"]
    assert np.all(np.diff([trial.hidden_share for trial in sweep.trials]) > 0)
    assert sweep.trials[0].error > 10 * sweep.trials[-1].error
    assert sweep.usual.hidden_share == pytest.approx(8 / 12, abs=0.08)
    assert sweep.chosen.hidden < 8 < sweep.most_accurate.hidden
    assert results.a.resized["auto"].design.hidden == sweep.chosen.hidden


@pytest.mark.parametrize(("gains", "chosen"), [([0.1] * 12, 4), ([0.5, -0.45] * 6, 8)])
def test_another_size_must_be_better_by_a_standard_error(gains, chosen):
    trials = Trial(4, 1 - np.array(gains)[:, None], None), Trial(8, np.ones((12, 1)), None)
    assert Sweep(trials, 8).chosen.hidden == chosen


def test_sensitivities_are_checked_averaged_and_varied(results):
    analysis, fit = results.sensitivity, results.b.specified["auto"]
    assert 0 < analysis.finite_difference_gap < 1e-6
    np.testing.assert_allclose(analysis.training.normalised.diagonal(), fit.hidden_shares, atol=0.03)
    np.testing.assert_allclose(analysis.others[1].physical, fit.model.jacobian(fit.x[:140]).mean(axis=0))
    assert len(analysis.others) == 1 + 6
    assert [len(analysis.of_varied(varied)) for varied in ("seed", "training size", "hidden size")] == [3, 3, 3]


def test_patterns_with_a_gap_are_not_trained_on_or_scored(small):
    small.values[[5, 200], 1] = np.nan
    results = smorn.run_benchmark(small, smorn.Settings(target="power"))
    fit = results.a.specified["single"]
    assert np.flatnonzero(np.isnan(fit.estimates)).tolist() == [5, 200]
    assert fit.error(fit.inside) < 1
    assert "2 of 240 patterns lack a value" in results.study.notes[0]
