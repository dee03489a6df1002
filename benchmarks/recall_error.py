"""The single-output network's error on unseen patterns within the training range, beside MLPRegressor's.

    python benchmarks/recall_error.py [DATA_FOLDER]

Errors are RMS, in the target's units, and medians over five seeds. MLPRegressor gets standardised data, 8
hidden nodes, and with hindsight the best of its solvers, activations and two iteration limits.
"""

import sys
import warnings
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
from datasets import studies
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from smorn.benchmark.fit import Design, Fit, timed_training

SEEDS = range(5)


def peer_error(fit: Fit, solver: str, activation: str, iterations: int, seed: int) -> float:
    network = MLPRegressor(
        hidden_layer_sizes=[8], activation=activation, solver=solver, max_iter=iterations, random_state=seed
    )
    model = TransformedTargetRegressor(make_pipeline(StandardScaler(), network), transformer=StandardScaler())
    model.fit(fit.x[fit.trained], fit.measured[fit.trained, 0])
    return float(np.sqrt(np.mean((model.predict(fit.x[fit.inside]) - fit.measured[fit.inside, 0]) ** 2)))


def main(folder: Path | None) -> None:
    warnings.simplefilter("ignore")  # scikit-learn warns whenever it reaches its iteration limit
    print("| Data | Task | Patterns | smorn | MLP, sigmoid | MLP, any activation | Linear |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, study in studies(folder).items():
        for span in study.spans:
            designs = [Design(study.inputs, (study.target,), span.train, 8, seed) for seed in SEEDS]
            fits = [Fit(each, *timed_training(*each.training_rows(), 8, each.seed)) for each in designs]
            fit, choices = fits[0], product(("lbfgs", "adam", "sgd"), ("logistic", "tanh", "relu"), (200, 2000))
            peers = {choice: median(peer_error(fit, *choice, seed) for seed in SEEDS) for choice in choices}
            sigmoid = min(error for choice, error in peers.items() if "logistic" in choice)
            ours = median(each.error(each.inside) for each in fits)
            errors = ours, sigmoid, min(peers.values()), fit.error(fit.inside, linear=True)
            print("", name, span.task, fit.inside.sum(), *(f"{e:.3g}" for e in errors), "", sep=" | ", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]) if sys.argv[1:] else None)
