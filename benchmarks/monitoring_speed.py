"""Fitting and checking the gas turbine, beside EnergyFaultDetector 0.8.1 at its base configuration. Linux only.

    python benchmarks/monitoring_speed.py DATA_FOLDER PEER_PYTHON

PEER_PYTHON has energy-fault-detector==0.8.1 and keras==3.8.0 installed. Each side runs in a fresh process on one
core, learns from 2011-12 and checks 2013. Times leave out imports, and memory is the peak after fitting.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import pandas as pd

Check = Callable[[pd.DataFrame], object]
Fit = Callable[[pd.DataFrame], tuple[Check, Check]]  # gives how to check a table, and how to take one new row


def with_smorn() -> Fit:
    from smorn import fit

    def learn(rows: pd.DataFrame) -> tuple[Check, Check]:
        model = fit(rows)
        return model.check, model.monitor().update

    return learn


def with_peer() -> Fit:
    import energy_fault_detector as peer

    def learn(rows: pd.DataFrame) -> tuple[Check, Check]:
        detector = peer.FaultDetector(peer.Config(str(Path(peer.__file__).with_name("base_config.yaml"))))
        detector.fit(rows, pd.Series(True, rows.index), save_models=False)
        return detector.predict, detector.predict

    return learn


def seconds(job: Check, rows: pd.DataFrame) -> float:
    began = perf_counter()
    job(rows)
    return perf_counter() - began


def measure(side: str, folder: Path) -> dict[str, float]:
    *years, later = (pd.read_csv(folder / f"gas_turbine/gt_{year}.csv") for year in (2011, 2012, 2013))
    history, learn = pd.concat(years, ignore_index=True), {"smorn": with_smorn, "peer": with_peer}[side]()
    began = perf_counter()
    check, update = learn(history)
    return {
        "Fit, s": perf_counter() - began,
        "Memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "Check, µs per row": 1e6 * median(seconds(check, later) for _ in range(7)) / len(later),
        "One row, ms": 1e3 * median(seconds(update, later[row : row + 1]) for row in range(100)),
    }


def in_fresh_process(python: str, side: str, folder: Path) -> dict[str, float]:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS")
    command, environment = (
        [python, str(Path(__file__).resolve()), str(folder), side],
        os.environ | dict.fromkeys(threads, "1"),
    )
    with tempfile.TemporaryDirectory() as scratch:
        output = subprocess.run(
            command, cwd=scratch, env=environment, capture_output=True, text=True, check=True
        ).stdout
    return dict(json.loads(output.splitlines()[-1]))


if __name__ == "__main__":
    data, other = Path(sys.argv[1]).resolve(), sys.argv[2]
    if other in ("smorn", "peer"):
        print(json.dumps(measure(other, data)))
    else:
        in_fresh_process(sys.executable, "smorn", data)  # the first run ever also compiles
        ours, theirs = in_fresh_process(sys.executable, "smorn", data), in_fresh_process(other, "peer", data)
        print("| | smorn | EnergyFaultDetector | Ratio |\n|---|--:|--:|--:|")
        for name, value in ours.items():
            print(f"| {name} | {value:.3g} | {theirs[name]:.3g} | {theirs[name] / value:.1f}x |")
