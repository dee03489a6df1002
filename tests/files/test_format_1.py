"""What the released files gave when they were released, which every later smorn must give too."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import smorn

STORED = Path(__file__).with_name("stored")
ROWS = runpy.run_path(Path(__file__).with_name("stored_plant.py"))
RELEASED = json.loads((STORED / "format_1_results.json").read_text("utf-8"))


@pytest.fixture(scope="module", params=RELEASED)
def checked(request):
    model = smorn.load(STORED / f"format_1_{request.param}.smorn")
    rows = ROWS["troubled_rows" if request.param == "plant" else "line_rows"]()
    return RELEASED[request.param], model, model.check(rows)


def test_the_signals_are_as_they_were(checked):
    released, model, _ = checked
    signals = [[each.name, each.role, each.frozen_after, each.detectable_drift] for each in model.signals]
    assert signals == released["signals"]


def test_the_estimates_and_intervals_are_as_they_were(checked):
    released, _, result = checked
    np.testing.assert_allclose(result.estimates[released["rows"]], released["estimates"], rtol=1e-6)
    np.testing.assert_allclose((result.upper - result.estimates)[released["rows"]], released["margins"], rtol=0.05)


def test_the_events_and_their_sizes_are_as_they_were(checked):
    released, _, result = checked
    found = [(each.kind, each.signal, str(each.start), each.end and str(each.end)) for each in result.events]
    assert found == [(each["kind"], each["signal"], each["start"], each["end"]) for each in released["events"]]
    sizes = [each["size"] or 0 for each in released["events"]]
    assert [each.size or 0 for each in result.events] == pytest.approx(sizes, 0.04)
