from dataclasses import replace

import numpy as np
import pytest

import smorn
from smorn import Settings
from smorn.benchmark.settings import Channel, Operation
from smorn.benchmark.study import CHANNEL_NAMES, plan


def test_a_table_gets_all_signals_and_sizes_in_proportion(small):
    study = plan(small, Settings(target="flow"))
    assert [signal.name for signal in study.inputs] == ["power", "outlet", "inlet"]
    assert [(span.train, span.recalls) for span in study.spans] == [(123, (193, 240)), (205, (240,))]


def test_a_difference_replaces_its_channels_even_if_their_names_have_hyphens(small):
    record = replace(small, names=("power", "flow", "TT-2", "TT-1"))
    study = plan(record, Settings(target="TT-2-TT-1", differences=("TT-2 - TT-1",)))
    assert [signal.label for signal in study.signals] == ["power [MW]", "flow [kg/s]", "TT-2 - TT-1 [°C]"]
    np.testing.assert_array_equal(study.target.values, small.values[:, 2] - small.values[:, 3])


def test_the_neas_target_is_never_guessed(cycle):
    record = replace(cycle, names=CHANNEL_NAMES)
    with pytest.raises(smorn.InputError, match=r"--target.*Fig\. 4.*1, 7, 8, 15-14"):
        plan(record, Settings())
    study = plan(record, Settings(target="power", channels={"1": Channel("power", "MWe")}))
    assert (study.target.label, len(study.signals)) == ("power [MWe]", 12)


def test_a_constant_signal_is_left_out_and_said_to_be(small):
    small.values[:150, 2] = 4.2
    study = plan(small, Settings(target="power"))
    assert len(study.signals) == 3
    assert "outlet is left out: it is constant, at 4.2" in study.notes[0]
    with pytest.raises(smorn.InputError, match="target outlet is constant"):
        plan(small, Settings(target="outlet"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings(target="Power"), "Did you mean 'power'"),
        (Settings(target=9), "channels 1 to 4"),
        (Settings(target=1, signals=(2, 3)), "must be one of the signals"),
        (Settings(target=1, signals=(1,)), "two or more signals"),
        (Settings(target=1, differences=("flow",)), "must name two channels"),
        (Settings(target=1, train_a=10), "needs 30 or more"),
        (Settings(target=1, recall=999), r"--recall \(999\)"),
        (Settings(target=1, hidden=5000), "limit is 6,000"),
        (Settings(target=1, operations=(Operation(100), Operation(50))), r"100 \+ 50 = 150"),
        (Settings(target=1, channels={"2": Channel("power")}), "Two channels are named"),
    ],
)
def test_settings_that_do_not_fit_are_named(small, settings, message):
    with pytest.raises(smorn.InputError, match=message):
        plan(small, settings)


def test_a_sentinel_is_a_gap(small):
    values = small.values.copy()
    values[[5, 200], 2] = -9999
    study = plan(replace(small, values=values), Settings(target="power"))
    assert np.flatnonzero(np.isnan(study.signals[2].values)).tolist() == [5, 200]
    assert "outlet has a code for no reading, such as -9999, in 2 of its patterns." in study.notes
