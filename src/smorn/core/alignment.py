"""Putting signals that were sampled at different times on one grid."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.errors import InputError

MOST_VALUES = 500_000_000
_UNITS_MS = {"d": 86_400_000, "h": 3_600_000, "min": 60_000, "s": 1000, "ms": 1}
_USUAL_MS = np.outer([1, 1000, 60_000], [1, 2, 5, 10, 15, 20, 30, 60, 100, 120, 200, 250, 500, 1440]).ravel()
_REGULAR = 1.2  # a signal is sampled regularly if 90% of its intervals are within this factor of their median


class Series(NamedTuple):
    """One signal's samples in time order. A NaN is a bad sample, which ends the hold on the one before."""

    times_ms: Integers
    values: Floats


class Aligned(NamedTuple):
    times_ms: Integers
    values: Floats
    held: Flags
    step_ms: int


def align(series: Sequence[Series], step_ms: int | None = None, hold_ms: int | None = None) -> Aligned:
    """Each sample goes to its nearest grid time, where the last one counts, and is held until the next or the limit.

    The step defaults to the median signal's. By default a regularly sampled signal is held until its next sample is
    due, and one that is stored on change for three of its longer intervals. Times that no signal reaches get no row.
    """
    intervals = [_intervals(each.times_ms) for each in series]
    usual = sorted((median, index) for index, (median, _) in enumerate(intervals) if median) or [(1000, 0)]
    typical, reference = usual[(len(usual) - 1) // 2]
    step = step_ms or _rounded(typical)
    phases = series[reference].times_ms % step
    origin = int(phases[0]) if not step_ms and len(phases) and np.mean(phases == phases[0]) > 0.9 else 0
    slots = [(each.times_ms - origin + step // 2) // step for each in series]
    holds = [hold_ms // step if hold_ms is not None else _default_hold(*each, step) for each in intervals]
    grid = _grid(slots, holds, len(series))
    values, held = np.full((len(grid), len(series)), np.nan, order="F"), np.zeros((len(grid), len(series)), bool)
    for column, (own, hold, samples) in enumerate(zip(slots, holds, series, strict=True)):
        if len(own):
            latest = np.searchsorted(own, grid, "right") - 1
            age = grid - own[latest]
            values[:, column] = np.where((latest >= 0) & (age <= hold), samples.values[latest], np.nan)
            held[:, column] = (age > 0) & ~np.isnan(values[:, column])
    return Aligned(grid * step + origin, values, held, step)


def _intervals(times_ms: Integers) -> tuple[float, float]:
    steps = np.diff(times_ms)
    median, long = np.quantile(steps[steps > 0], [0.5, 0.9], method="lower") if steps.any() else (0, 0)
    return float(median), float(long)


def _rounded(step_ms: float) -> int:
    nearest = _USUAL_MS[np.abs(np.log(_USUAL_MS / step_ms)).argmin()]
    return int(nearest if abs(nearest / step_ms - 1) < 0.1 else max(float(f"{step_ms:.2g}"), 1))


def _default_hold(median_ms: float, long_ms: float, step_ms: int) -> int:
    return max(round(median_ms / step_ms) - 1, 0) if long_ms <= _REGULAR * median_ms else round(3 * long_ms / step_ms)


def _grid(slots: list[Integers], holds: list[int], signals: int) -> Integers:
    """The slots that a sample is in, and those between two that the typical signal's hold can bridge."""
    sampled = np.unique(np.concatenate([own[np.diff(own, prepend=-(2**62)) > 0] for own in slots]))
    gaps = np.diff(sampled, append=sampled[-1] + 1)
    lengths = np.where(gaps <= sorted(holds)[(len(holds) - 1) // 2] + 1, gaps, 1)
    if lengths.sum() * signals > MOST_VALUES:
        raise InputError(f"That grid has {lengths.sum():,} rows of {signals} signals. Choose a longer --step.")
    return np.repeat(sampled - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def parse_duration(text: str) -> int:
    """Milliseconds, from text such as ``10min``."""
    match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*(d|h|min|s|ms)\s*", str(text))
    if not match:
        raise InputError(f"Cannot read the duration {text!r}. Write it as 500ms, 30s, 10min, 1h or 2d.")
    return round(float(match[1]) * _UNITS_MS[match[2]])


def duration(milliseconds: float) -> str:
    unit = next((unit for unit, size in _UNITS_MS.items() if milliseconds >= size and not milliseconds % size), "ms")
    return f"{milliseconds / _UNITS_MS[unit]:g} {unit}"
