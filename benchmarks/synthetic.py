"""Simulated plants of any size, which nothing in smorn was tuned to."""

import numpy as np
import polars as pl
from scipy.signal import lfilter

import smorn

SIZES = (2000, 8), (50_000, 20), (500_000, 20)
"""Rows and signals: small, usual, and ten times that."""
_PER_SYSTEM = 20


def plant(rows: int, signals: int, seed: int = 0, start: str = "2015-01-01") -> smorn.Record:
    """One-minute rows. Each system of 20 signals follows the plant's load, the weather and two causes of its own.

    The plant is the same for every seed; its history is not.
    """
    design, rng = np.random.default_rng(signals), np.random.default_rng(seed)

    def wander(memory: float) -> np.ndarray:
        return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.standard_normal(rows + 500))[500:]

    load, weather, values = np.tanh(wander(0.98)), np.tanh(wander(0.98)), np.empty((rows, signals), order="F")
    for column in range(signals):
        if column % _PER_SYSTEM == 0:
            causes = np.array([load, load**2, weather, np.tanh(wander(0.95)), np.tanh(wander(0.95))])
        weights = design.normal(size=5) * [2, 0.5, 0.5, 1, 1]
        values[:, column] = (100 + weights @ causes + 0.02 * np.linalg.norm(weights) * wander(0.5)).round(4)
    times = np.datetime64(start, "ms") + np.arange(rows) * np.timedelta64(1, "m")
    names = tuple(f"s{column:04}" for column in range(signals))
    return smorn.Record(names, ("",) * signals, values, times, "a simulated plant", simulated=True)


def as_table(record: smorn.Record) -> pl.DataFrame:
    return pl.DataFrame({"time": record.times, **dict(zip(record.names, record.values.T, strict=True))})


def limits_for(record: smorn.Record) -> str:
    """For smorn calibration."""
    channels = "".join(f"[channels.{name}]\n" for name in record.names)
    return f'[defaults]\nspan = [90, 110]\nacceptable = "1%"\nallowable = "4%"\n{channels}'
