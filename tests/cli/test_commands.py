import re
import subprocess
import sys

import numpy as np
import pytest

import smorn


def test_help_imports_nothing_heavy():
    script = "import sys; from smorn.cli import main; main(['--help']); main(['benchmark', '-h']); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "--target" in printed
    assert not {"numpy", "scipy", "polars", "matplotlib", "numba"} & set(printed.split())


def test_every_public_name_resolves():
    assert all(getattr(smorn, name).__doc__ for name in smorn.__all__)


def test_the_simulated_file_gives_the_built_in_results(run, submission, tmp_path):
    assert run("simulate", "--out", tmp_path / "cycle.dat")[0] == 0
    status, printed = run("benchmark", tmp_path / "cycle.dat", "--out", tmp_path / "out")
    assert status == 2
    assert "Fig. 4" in printed
    settings = tmp_path / "cycle.settings.toml"
    status, printed = run("benchmark", tmp_path / "cycle.dat", "--settings", settings, "--out", tmp_path / "out")
    assert status == 0
    assert "SIMULATED" in printed
    for path in submission.glob("task_*/**/*.txt"):
        assert path.read_text() == (tmp_path / "out" / path.relative_to(submission)).read_text(), path


def test_options_override_the_settings_file(run, small, write_csv, tmp_path):
    (tmp_path / "s.toml").write_text('target = "flow"\nrecall = 150\n[participant]\nname = "A"\nphone = "1"\n')
    options = "--target", "power", "--differences", "outlet-inlet", "--train-a", 100, "--name", "Our lab"
    status, printed = run("benchmark", write_csv(small), "--settings", tmp_path / "s.toml", *options, "--out", tmp_path)
    assert status == 0
    assert "2-8-1" in printed
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "task_a/single_150.txt")[:, 1], small.values[:150, 0])
    readme = (tmp_path / "README.TXT").read_text()
    assert all(line in readme for line in ("Name:    Our lab", "Phone:   1", "E-mail:  (not given)"))
    assert "SIMULATED" not in readme
    assert run("verify", tmp_path)[0] == 0


def test_a_long_run_reads_back_with_its_truth(run, tmp_path):
    fault = "bias boron start=0.5 size=30"
    assert run("simulate", "--days", 1, "--fault", fault, "--out", tmp_path / "run.csv")[0] == 0
    record, truth = smorn.read(tmp_path / "run.csv"), smorn.read(tmp_path / "run.truth.csv")
    assert record.simulated
    assert (record.values - truth.values)[72:, record.column("boron")].mean() == pytest.approx(30, abs=2)
    listed = (tmp_path / "run.faults.csv").read_text().splitlines()[1]
    assert listed == "bias,boron,2000-09-11T12:00:00,2000-09-11T23:50:00,30.0,ppm"
    assert run("simulate", "--days", 0.1, "--out", tmp_path / "run.csv")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate --out README.TXT", "smorn did not write it"),
        ("benchmark --out .", "smorn did not write it"),
        ("benchmark --out README.TXT", "smorn did not write it"),
        ("benchmark absent.csv", "No such file"),
        ("benchmark --settings README.TXT", "unknown field `mine`"),
        ("benchmark --hidden many", "many"),
        ("verify .", "no INFO.TXT"),
        ("simulate --out a.csv --days 1 --fault bias,boron,size=big", "Cannot read the fault"),
        ("simulate --out a.csv --shutdowns 1", "--days"),
    ],
)
def test_unusable_input_exits_2_and_changes_nothing(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "README.TXT").write_text("mine = 1")
    status, printed = run(*arguments.split())
    assert status == 2
    assert message in printed
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"README.TXT": "mine = 1"}


def test_the_selftest_leaves_a_dated_record_and_can_fail(run, tmp_path, monkeypatch):
    assert run("selftest", "--out", tmp_path / "record.txt")[0] == 0
    assert re.match(r".*: PASS\nDate: 20\d\d-", (tmp_path / "record.txt").read_text())
    monkeypatch.setattr("smorn.estimators.network._sigmoid", lambda sums: 0 * sums)
    monkeypatch.setattr("smorn.reports.selftest.simulate", None)
    assert run("selftest", "--out", tmp_path / "record.txt")[0] == 1
    assert (tmp_path / "record.txt").read_text().count("FAIL") == 3
