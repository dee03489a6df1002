"""Task c: the hidden size, chosen on blocks that are held out of the training patterns."""

from dataclasses import dataclass

import numpy as np

from smorn.benchmark.fit import Design, hidden_shares, spreads, train
from smorn.core.arrays import Floats
from smorn.estimators.blocks import contiguous_blocks
from smorn.estimators.training.train import count_weights

BLOCKS, FOLDS = 12, 3
"""Each fold holds out every third block, so that it still trains on most operating states."""
_SIZES = (1, 2, 3, 4, 6, 8, 10, 12, 16)
_MOST_WEIGHTS = 600  # for sizes above the benchmark's own, whose cost grows as the cube
_MOST_ROWS = 4000
BLIND_SHARE = 0.95


@dataclass(frozen=True)
class Trial:
    """One hidden size on the held-out blocks. Errors are in training standard deviations."""

    hidden: int
    squared_errors: Floats  # blocks x outputs
    hidden_shares: Floats | None  # per output, for an autoassociative network

    @property
    def error(self) -> float:
        return float(np.sqrt(self.squared_errors.mean()))

    @property
    def hidden_share(self) -> float:
        assert self.hidden_shares is not None
        return float(self.hidden_shares.mean())

    @property
    def visible_drift(self) -> float:
        """The drift that moves a signal's error by one RMS error, as a geometric mean over the signals.

        That is ``error / (1 - hidden share)``. A drift that cannot show counts as one standard deviation.
        """
        assert self.hidden_shares is not None
        errors, shown = np.sqrt(self.squared_errors.mean(axis=0)), 1 - self.hidden_shares
        drifts = np.divide(errors, shown, out=np.ones_like(errors), where=self.hidden_shares < BLIND_SHARE)
        return float(np.exp(np.log(np.clip(drifts, 1e-12, 1)).mean()))


@dataclass(frozen=True)
class Sweep:
    trials: tuple[Trial, ...]
    usual_size: int

    @property
    def usual(self) -> Trial:
        return next(trial for trial in self.trials if trial.hidden == self.usual_size)

    @property
    def most_accurate(self) -> Trial:
        return min(self.trials, key=lambda trial: trial.error)

    @property
    def chosen(self) -> Trial:
        """For one output, the most accurate size, unless the usual one is within a standard error of it.

        An autoassociative network recalls best when it just copies, so there the smallest visible drift wins.
        """
        if self.usual.hidden_shares is not None:
            return min(self.trials, key=lambda trial: trial.visible_drift)
        excess = self.usual.squared_errors - self.most_accurate.squared_errors
        return self.usual if excess.mean() <= excess.std(ddof=1) / BLOCKS**0.5 else self.most_accurate


def sizes(design: Design) -> list[int]:
    inputs, outputs = len(design.inputs), len(design.outputs)
    largest = inputs if design.autoassociative else max(_SIZES)  # with as many nodes as signals it can copy
    affordable = (size for size in _SIZES if size <= 8 or count_weights(inputs, size, outputs) <= _MOST_WEIGHTS)
    return sorted({design.hidden, *(size for size in affordable if size <= largest)})


def try_size(x: Floats, y: Floats, hidden: int, seed: int) -> Trial:
    """Cross-validate one hidden size on the training patterns."""
    spread, stride = spreads(y), 1 + len(x) // _MOST_ROWS
    x, y = x[::stride], y[::stride]
    block, errors, shares = contiguous_blocks(len(x), BLOCKS), np.empty_like(y), []
    for fold in range(FOLDS):
        held = block % FOLDS == fold
        model = train(x[~held], y[~held], hidden, seed + fold, quick=True)
        errors[held] = (y[held] - model.predict(x[held])) / spread
        if y.shape[1] > 1:
            shares.append(hidden_shares(model, x[held], spread))
    by_block = np.array([np.mean(errors[block == number] ** 2, axis=0) for number in range(BLOCKS)])
    return Trial(hidden, by_block, np.mean(shares, axis=0) if shares else None)
