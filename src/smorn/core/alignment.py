"""Putting signals that were sampled at different times on one grid."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from smorn.core import scratch
from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.errors import InputError

MOST_ROWS, MOST_VALUES = 100_000_000, 500_000_000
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


def align(series: Sequence[Callable[[], Series]], step_ms: int | None = None, hold_ms: int | None = None) -> Aligned:
    """Each sample goes to its nearest grid time, where the last one counts, and is held until the next or the limit.

    The step defaults to the median signal's. By default a regularly sampled signal is held until its next sample is
    due, and one that is stored on change for three of its longer intervals. Times that no signal reaches get no row.
    A signal is asked for when it is needed, so that one at a time is in memory.
    """
    intervals = [_intervals(each().times_ms) for each in series]
    usual = sorted((median, index) for index, (median, _) in enumerate(intervals) if median) or [(1000, 0)]
    typical, reference = usual[(len(usual) - 1) // 2]
    step = step_ms or _rounded(typical)
    origin = 0 if step_ms else _phase(series[reference]().times_ms, step)
    holds = [hold_ms // step if hold_ms is not None else _default_hold(*each, step) for each in intervals]
    times = bridged(_union(nearest(each().times_ms, step, origin) for each in series), holds, step)
    values, held = scratch.table(len(times), len(series)), scratch.table(len(times), len(series), bool)
    for column, (each, hold) in enumerate(zip(series, holds, strict=True)):
        values[:, column, None], held[:, column, None] = _column(each(), times, step, origin, hold)
    return Aligned(times, values, held, step)


def _phase(times_ms: Integers, step_ms: int) -> int:
    phases = times_ms % step_ms
    return int(phases[0]) if len(phases) and np.mean(phases == phases[0]) > 0.9 else 0


def _union(sorted_times: Iterable[Integers]) -> Integers:
    union = np.empty(0, np.int64)
    for times in sorted_times:
        if not np.array_equal(times, union):
            union = np.sort(np.append(union, times), kind="stable")  # which merges the two runs
            union = union[np.append(True, union[1:] != union[:-1])]
    return union


def _column(samples: Series, times_ms: Integers, step_ms: int, origin_ms: int, hold: int) -> tuple[Any, Any]:
    if not len(samples.values):
        return np.nan, False
    samples = Series(nearest(samples.times_ms, step_ms, origin_ms), samples.values)
    return fill(times_ms, samples, 0, np.array([hold * step_ms]))


def check_size(rows: int, signals: int, is_on_disk: bool) -> None:
    most = MOST_VALUES * (10 if is_on_disk else 1)
    if rows * signals > most or rows > MOST_ROWS:
        raise InputError(
            f"That makes {rows:,} rows of {signals} signals, and the limits are {MOST_ROWS:,} rows and {most:,} "
            "values. Choose a longer --step."
        )


def nearest(times_ms: Integers, step_ms: int, origin_ms: int = 0) -> Integers:
    return (times_ms - origin_ms + step_ms // 2) // step_ms * step_ms + origin_ms


def bridged(sampled_ms: Integers, holds: Sequence[int], step_ms: int) -> Integers:
    """The times of rows that have a sample, and of those between two that the typical signal's hold can bridge."""
    gaps = np.maximum(np.diff(sampled_ms, append=sampled_ms[-1]) // step_ms, 1)
    lengths = np.where(gaps <= sorted(holds)[(len(holds) - 1) // 2] + 1, gaps, 1)
    rows = int(lengths.sum())
    check_size(rows, len(holds), scratch.is_on_disk() and rows < 2 * len(sampled_ms))  # mostly held rows are a slip
    if rows == len(sampled_ms):
        return sampled_ms
    steps = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return np.repeat(sampled_ms, lengths) + step_ms * steps


def fill(times_ms: Integers, placed: Series, columns: Integers | int, holds_ms: Integers) -> tuple[Floats, Flags]:
    """Rows x signals at these times, and which values are held over.

    The samples are of these columns, and bear their rows' times. Each column's are in time order.
    """
    latest = np.full((len(times_ms), len(holds_ms)), -1)
    latest[np.searchsorted(times_ms, placed.times_ms), columns] = np.arange(len(placed.values))
    np.maximum.accumulate(latest, out=latest)
    age = times_ms[:, None] - placed.times_ms[latest]
    values = np.where((latest >= 0) & (age <= holds_ms), placed.values[latest], np.nan)
    return values, (age > 0) & ~np.isnan(values)


def _intervals(times_ms: Integers) -> tuple[float, float]:
    steps = np.diff(times_ms)
    median, long = np.quantile(steps[steps > 0], [0.5, 0.9], method="lower") if steps.any() else (0, 0)
    return float(median), float(long)


def _rounded(step_ms: float) -> int:
    usual = _USUAL_MS[np.abs(np.log(_USUAL_MS / step_ms)).argmin()]
    return int(usual if abs(usual / step_ms - 1) < 0.1 else max(float(f"{step_ms:.2g}"), 1))


def _default_hold(median_ms: float, long_ms: float, step_ms: int) -> int:
    return max(round(median_ms / step_ms) - 1, 0) if long_ms <= _REGULAR * median_ms else round(3 * long_ms / step_ms)


def parse_duration(text: str) -> int:
    """Milliseconds, from text such as ``10min``."""
    match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*(d|h|min|s|ms)\s*", str(text))
    if not match:
        raise InputError(f"Cannot read the duration {text!r}. Write it as 500ms, 30s, 10min, 1h or 2d.")
    return round(float(match[1]) * _UNITS_MS[match[2]])


def duration(milliseconds: float) -> str:
    unit = next((unit for unit, size in _UNITS_MS.items() if milliseconds >= size and not milliseconds % size), "ms")
    return f"{milliseconds / _UNITS_MS[unit]:g} {unit}"
