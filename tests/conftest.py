import numpy as np
import pytest
from hypothesis import settings

import smorn
from smorn.benchmark.builtin import CYCLE_SETTINGS
from smorn.cli import main

settings.register_profile("smorn", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("smorn")


@pytest.fixture(scope="session")
def cycle():
    return smorn.simulate_cycle()


@pytest.fixture(scope="session")
def results(cycle):
    return smorn.run_benchmark(cycle, CYCLE_SETTINGS)


@pytest.fixture(scope="session")
def submission(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("submission")
    smorn.write_submission(results, folder)
    return folder


@pytest.fixture
def small():
    """Four signals that follow one load, on few enough rows for a quick benchmark."""
    rng = np.random.default_rng(0)
    load = np.sin(np.arange(240) / 9) + 0.3 * np.sin(np.arange(240) / 2.3)
    values = np.column_stack([50 + 40 * load, np.exp(load), 300 + 5 * load**2, 7 - load])
    values += 0.01 * values.std(axis=0) * rng.standard_normal(values.shape)
    return smorn.Record(("power", "flow", "outlet", "inlet"), ("MW", "kg/s", "°C", "°C"), values.round(5))


@pytest.fixture
def write_csv(tmp_path):
    def write(record, name="data.csv"):
        rows = [",".join("" if np.isnan(value) else repr(value) for value in row) for row in record.values.tolist()]
        (tmp_path / name).write_text("\n".join([",".join(record.names), *rows]) + "\n", "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def run(capsys):
    """Run a command; return its status and all that it printed, on one line."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, " ".join(" ".join(capsys.readouterr()).split())

    return run
