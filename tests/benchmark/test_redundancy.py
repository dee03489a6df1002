import numpy as np
import pytest
from msgspec.structs import replace

import smorn
from smorn.benchmark.builtin import CYCLE_SETTINGS
from smorn.benchmark.likeness import Kind, compare
from smorn.benchmark.redundancy import find_redundancy
from smorn.benchmark.signals import Signal
from smorn.benchmark.study import plan


def codes(signals):
    return [int(signal.code) for signal in signals]


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        (lambda t: t + 0.4, Kind.SAME_READING),
        (lambda t: 0.035 * t, Kind.OTHER_UNITS),
        (lambda t: 1.8 * t + 32, Kind.OTHER_UNITS),
        (lambda t: 4 * t + 500, Kind.CORRELATED),
        (lambda t: 2 * t + 0.01 * (t - 100) ** 2, Kind.CORRELATED),
        (lambda t: np.cos(t), Kind.UNRELATED),
    ],
)
def test_correlation_alone_makes_no_duplicate(shape, kind):
    rng, true = np.random.default_rng(0), 100 + 30 * np.sin(np.arange(600) / 40)
    twin, channel = (Signal("", "", (1,), v + 0.005 * v.std() * rng.normal(size=600)) for v in (true, shape(true)))
    assert compare(channel, twin, range(600)).kind is kind


def test_the_reactors_duplicates_are_found_and_a_change_of_meaning_is_reported(results):
    assert codes(results.a.redundancy.added) == [2, 9, 20, 21, 22, 30]
    assert codes(results.b.redundancy.added) == [2, 9, 20, 22, 30]
    departures = {each.channel.code: each.departures for each in results.a.redundancy.candidates if each.taken}
    assert {code: runs for code, runs in departures.items() if runs} == {"21": (range(942, 1169),)}


def test_one_network_has_the_copies_of_the_target_and_one_has_not(results):
    with_copies, without = (results.a.redundant[kind].design.inputs for kind in ("single", "single_no_copies"))
    assert codes(set(with_copies) - set(without)) == [2]


def test_named_channels_are_taken_as_they_are(cycle):
    study = plan(cycle, replace(CYCLE_SETTINGS, redundant=(4, "neutron_flux_b=1", 21)))
    found = find_redundancy(study, 1000)
    assert codes(found.added) == [4, 9, 21]
    assert codes(found.target_copies) == [9]
    assert found.candidates[2].departures == (range(942, 1169),)
    with pytest.raises(smorn.InputError, match="already one of the signals"):
        find_redundancy(plan(cycle, replace(CYCLE_SETTINGS, redundant=(7,))), 600)
