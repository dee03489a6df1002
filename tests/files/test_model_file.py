import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file
from safetensors.numpy import save as save_arrays

import smorn
from smorn.files import model_file

STORED = Path(__file__).with_name("stored")


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "plant.smorn"
    smorn.save(model, path)
    return path


def test_a_loaded_model_is_the_same_model(model, saved, later):
    later.loc[500:, "flow"] += 10
    loaded = smorn.load(saved)
    assert (loaded.signals, loaded.provenance) == (model.signals, model.provenance)
    assert loaded.check(later).events == model.check(later).events
    np.testing.assert_array_equal(loaded.check(later).upper, model.check(later).upper)


def test_the_hashes_tell_data_and_settings_apart(plant):
    rows = plant(300, 0)
    one, same, seeded, other = (
        smorn.fit(r, seed=s).provenance for r, s in ((rows, 0), (rows, 0), (rows, 1), (rows[1:], 0))
    )
    assert one == same
    assert one.data_sha256 == seeded.data_sha256 != other.data_sha256
    assert one.settings_sha256 == other.settings_sha256 != seeded.settings_sha256


@pytest.mark.parametrize("method", ["blend", "autoassociative", "aakr", "mset", "pca"])
def test_format_1_still_opens(method):
    """The stored models were fitted on 200 simulated rows of y = 2 x and z = -x, with x from 0 to 1."""
    result = smorn.load(STORED / f"format_1_{method}.smorn").check({"x": 0.5, "y": np.nan, "z": -0.5})
    assert result.estimates[0, 1] == pytest.approx(1, abs=0.05)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_any_damage_is_noticed(model, saved, place, cut):
    content = bytearray(saved.read_bytes())
    content[at := int(place * len(content))] ^= 1
    saved.with_name("damaged.smorn").write_bytes(content[:at] if cut else content)
    with pytest.raises(smorn.InputError, match=r"damaged|no smorn model"):
        smorn.load(saved.with_name("damaged.smorn"))


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    (tmp_path / "new.smorn").write_bytes(saved.read_bytes().replace(b'format\\":2', b'format\\":9', 1))
    with pytest.raises(smorn.InputError, match=r"format 9.*upgrade"):
        smorn.load(tmp_path / "new.smorn")


def rewritten(path, change):
    """A file whose structure has been changed, with a checksum that matches."""
    with safe_open(path, "numpy") as tensors:
        envelope, arrays = json.loads(tensors.metadata()["smorn_model"]), load_file(path)
    change(envelope["model"], arrays)
    envelope["sha256"] = model_file._digest(json.dumps(envelope["model"]).encode(), arrays)
    return save_arrays(arrays, {"smorn_model": json.dumps(envelope)})


@pytest.mark.parametrize("old", [False, True], ids=["format 2", "format 1"])
@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda model, _: model["signals"][0].pop("frozen_after"), "missing required field `frozen_after`"),
        (lambda model, _: model["signals"][0].update(stuck_after=9), "unknown field `stuck_after`"),
        (lambda model, arrays: arrays.update({model["panels"][0]["owned"]: np.ones(99, bool)}), "owned is bool"),
    ],
)
def test_a_field_that_is_missing_unknown_or_of_another_shape_is_refused(saved, tmp_path, old, change, problem):
    (tmp_path / "changed.smorn").write_bytes(rewritten(STORED / "format_1_plant.smorn" if old else saved, change))
    with pytest.raises(smorn.InputError, match=problem):
        smorn.load(tmp_path / "changed.smorn")


def test_a_migrated_model_is_saved_in_the_present_format(tmp_path):
    smorn.save(old := smorn.load(STORED / "format_1_plant.smorn"), tmp_path / "new.smorn")
    new = smorn.load(tmp_path / "new.smorn")
    assert new.signals == old.signals
    np.testing.assert_array_equal(new.panels[0].thresholds.offset, old.panels[0].thresholds.offset)


def test_only_a_model_is_overwritten(model, saved, tmp_path):
    smorn.save(model, saved)
    (tmp_path / "history.csv").write_text("a,b\n1,2\n")
    with pytest.raises(smorn.InputError, match="did not write it"):
        smorn.save(model, tmp_path / "history.csv")
