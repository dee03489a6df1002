"""How long smorn and its peers take to train one network to one error.

    python benchmarks/training_speed.py [DATA_FOLDER]

The goal is 10% above what the peer reaches in a long run. Times are medians over five seeds, and a peer is
given the better of one thread and all threads.
"""

import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

import numpy as np
import torch
import torch_levenberg_marquardt as torch_lm
from datasets import studies
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

import smorn
from smorn.benchmark.fit import Design
from smorn.core.arrays import Floats
from smorn.estimators.network import Output

HIDDEN, SEEDS = 8, range(5)
Curve = list[tuple[float, float]]  # seconds so far, and the mean squared error then


def scikit_learn(x: Floats, y: Floats, seed: int) -> Curve:
    """L-BFGS cannot be paused, so each point is a run of its own."""
    curve = []
    for limit in (round(25 * 2 ** (half / 2)) for half in range(15)):
        settings = {"alpha": 0, "tol": 0, "max_iter": limit, "max_fun": 100 * limit, "random_state": seed}
        model = MLPRegressor(hidden_layer_sizes=[HIDDEN], activation="logistic", solver="lbfgs", **settings)
        began = perf_counter()
        model.fit(x, y if y.shape[1] > 1 else y[:, 0])
        curve.append((perf_counter() - began, float(np.mean((model.predict(x).reshape(y.shape) - y) ** 2))))
    return curve


def torch_levenberg_marquardt(x: Floats, y: Floats, seed: int) -> Curve:
    torch.manual_seed(seed)
    layers = [torch.nn.Linear(*sizes, dtype=torch.float64) for sizes in ((x.shape[1], HIDDEN), (HIDDEN, y.shape[1]))]
    model = torch.nn.Sequential(layers[0], torch.nn.Sigmoid(), layers[1], torch.nn.Sigmoid())
    module = torch_lm.training.LevenbergMarquardtModule(model, torch_lm.loss.MSELoss(), solve_method="cholesky")
    inputs, targets, curve = torch.from_numpy(x), torch.from_numpy(y), [(0.0, np.inf)]
    while len(curve) <= 120:
        began = perf_counter()
        module.training_step(inputs, targets)
        seconds = curve[-1][0] + perf_counter() - began
        curve.append((seconds, torch.nn.functional.mse_loss(model(inputs), targets).item()))
    return curve[1:]


def seconds_to(goal: float, curve: Curve) -> float:
    """The peer crossed the goal between two points of its curve: take the middle."""
    before = 0.0
    for seconds, error in curve:
        if error <= goal:
            return (before + seconds) / 2
        before = seconds
    return np.inf


def time_peer(peer: Callable[[Floats, Floats, int], Curve], x: Floats, y: Floats) -> tuple[float, float]:
    goal, best = 0.0, np.inf
    for threads in sorted({1, os.cpu_count() or 1}):
        torch.set_num_threads(threads)
        with threadpool_limits(threads):
            curves = [peer(x, y, seed) for seed in SEEDS]
        goal = goal or 1.1 * median(curve[-1][1] for curve in curves)
        best = min(best, median(seconds_to(goal, curve) for curve in curves))
    return goal, best


def time_smorn(x: Floats, y: Floats, output: Output, goal: float, seed: int) -> float:
    began = perf_counter()
    network = smorn.train_network(x, y, HIDDEN, output, seed, decay=0, target_mse=goal)
    seconds = perf_counter() - began
    return seconds if np.mean((network.predict(x) - y) ** 2) <= goal else np.inf


def main(folder: Path | None) -> None:
    warnings.simplefilter("ignore")  # scikit-learn warns whenever it is stopped early
    peers: tuple[tuple[Callable[[Floats, Floats, int], Curve], Output], ...]
    peers, ratios = ((scikit_learn, "linear"), (torch_levenberg_marquardt, "sigmoid")), []
    print("| Data | Network | Rows | Peer | Peer, ms | smorn, ms | Ratio |\n|---|---|--:|---|--:|--:|--:|")
    for name, study in studies(folder).items():
        designs = [Design(study.inputs, (study.target,), study.spans[1].train, HIDDEN, 0)]
        if len(study.record) < 2000:  # the peers take many minutes over a longer autoassociative problem
            designs.append(Design(study.signals, study.signals, study.spans[1].train, HIDDEN, 0))
        for design in designs:
            x, y = design.training_rows()
            x, y = (x - x.mean(axis=0)) / x.std(axis=0), 0.1 + 0.8 * (y - y.min(axis=0)) / np.ptp(y, axis=0)
            for peer, output in peers:
                goal, theirs = time_peer(peer, x, y)
                ours = median(time_smorn(x, y, output, goal, seed) for seed in SEEDS)
                ratios.append(theirs / ours)
                cells = name, design.shape, len(x), peer.__name__.replace("_", "-"), f"{1e3 * theirs:.0f}"
                print("", *cells, f"{1e3 * ours:.1f}", f"{ratios[-1]:.0f}x", "", sep=" | ", flush=True)
    print(f"\nGeometric mean {geometric_mean(ratios):.0f}x, lowest {min(ratios):.0f}x.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
