"""Time, memory, false alarms and naming as a simulated plant widens: python benchmarks/wide_plants.py [SIGNALS ...]

Each width runs in a process of its own. It learns from 10,000 rows and checks 50,000 healthy ones. Then 20 signals,
one at a time, get a bias of a quarter of their standard deviation for 300 rows.
"""

import resource
import subprocess
import sys
import time

import numpy as np
from synthetic import plant

import smorn


def measure(signals: int) -> None:
    smorn.fit(plant(300, 4)).check(plant(300, 4))  # compiles
    history, began = plant(10_000, signals), time.perf_counter()
    model = smorn.fit(history)
    fit_seconds, fit_mb = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    alarms, check_seconds, named = [], 0.0, 0
    for seed in range(1, 11):
        later, began = plant(5000, signals, seed), time.perf_counter()
        alarms.append(model.check(later).alarm)
        check_seconds += time.perf_counter() - began
    for trial, column in enumerate(np.random.default_rng(0).choice(signals, 20, replace=False)):
        later = plant(500, signals, 20 + trial)
        later.values[200:, column] += 0.25 * history.values[:, column].std()
        named += np.flatnonzero(model.check(later).faulty[-50:].mean(axis=0) > 0.5).tolist() == [column]
    speed = f"{fit_seconds:.0f} | {fit_mb:.0f} | {1e6 * check_seconds / 50_000 / signals:.2f}"
    print(f"| {signals:,} | {speed} | {np.mean(alarms):.2%} | {named} of 20 |")


if __name__ == "__main__":
    if len(widths := sys.argv[1:] or ["100", "500", "2000"]) == 1:
        measure(int(widths[0]))
    else:
        print("| Signals | Fit, s | MB | Check, µs per value | Healthy rows in alarm | Named alone |", flush=True)
        for width in widths:
            subprocess.run([sys.executable, __file__, width], check=True)
