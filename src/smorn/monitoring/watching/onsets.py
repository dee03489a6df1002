"""When a change most likely began: the row from which its evidence adds up to the most.

A signal's trace is rows x what is traced.
"""

import numpy as np

from smorn.core.arrays import Floats
from smorn.monitoring.watching import evidence as ev
from smorn.monitoring.watching.replay import Replay


def of_drift(trace: Floats) -> int:
    weights = np.nan_to_num(trace[:, ev.WEIGHT] / np.hypot(1, trace[:, ev.SURPRISE] / 100))
    pulls = weights * np.nan_to_num(trace[:, ev.RESIDUAL])
    gains = np.cumsum(pulls[::-1]) ** 2 / (np.cumsum(weights[::-1]) + 1e-30)
    return len(gains) - 1 - int(gains.argmax())


def of_noise(trace: Floats, limit: float) -> int:
    steps = np.abs(np.diff(trace[:, ev.SURPRISE], prepend=np.nan))
    return _of_excess(np.sqrt(np.minimum(steps, ev.LARGEST_JITTER)) - limit)


def of_anomaly(seen: Replay) -> int:
    return _of_excess(seen.levels - 0.5)


def _of_excess(excess: Floats) -> int:
    return len(excess) - 1 - int(np.cumsum(np.nan_to_num(excess[::-1])).argmax())
