"""What kind of fault a signal's residuals show, how large it is, and when it began.

An offset, a span error, a lag and noise are each fitted by weighted least squares, and compared by their likelihood.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers, Records
from smorn.monitoring.detection.tuning import EXTRA_TERM
from smorn.monitoring.events import Kind
from smorn.monitoring.signals.plausibility import LONGEST_SPIKE

_FEWEST_FOR_A_TERM = 10  # readings, to fit a gain or a lag
_MOST_CORRELATION = 4.0  # these fits rest on how residuals vary, and less on their slow mean
_WILD = 4.0  # times the squared distance from the median that four rows in five stay within
_STANDARD_ERRORS = 2.2  # in half a 95% interval: a little over the Gaussian 1.96, for tails are heavy


class Trace(NamedTuple):
    """One signal's readings over some rows, without the missing ones."""

    rows: Integers
    residuals: Floats
    variances: Floats
    """Those of a healthy sensor, with the allowances."""
    estimates: Floats
    steps: Floats

    @classmethod
    def of(cls, samples: Records, residuals: Records, first_row: int, spread: float) -> Self:
        """From one signal's columns of the tables."""
        present, steps = np.flatnonzero(residuals["weight"]), np.zeros(len(samples))
        steps[1:] = samples["value"][1:] - samples["value"][:-1]
        variances = residuals["variance"][present] * spread**2 + residuals["allowance"][present] ** 2
        columns = residuals["residual"][present], variances, residuals["estimate"][present]
        return cls(first_row + present, *columns, np.where(np.isnan(steps), 0, steps)[present])

    def without(self, readings: Flags) -> "Trace":
        return Trace._make(column[~readings] for column in self)

    def robust(self) -> Self:
        """With less weight for a few wild rows, which real plants have and which would make a drift look like noise."""
        count = len(self.rows)
        squares = (self.residuals - np.partition(self.residuals, count // 2)[count // 2]) ** 2
        usual = max(np.partition(squares / self.variances, 4 * count // 5)[4 * count // 5], 1.0)
        return self._replace(variances=np.maximum(self.variances, squares / (_WILD * usual)))

    def between(self, start: int, stop: int) -> "Trace":
        first, last = self.rows.searchsorted((start, stop))
        return Trace._make(column[first:last] for column in self)


class Fault(NamedTuple):
    """The residual is ``gain · (estimate - pivot) - lag · step``, plus an offset, with an extra variance."""

    kind: Kind
    cost: float
    """Twice the negative log likelihood."""
    scatter: float = 0.0
    offset: float = 0.0
    gain: float = 0.0
    pivot: float = 0.0
    lag: float = 0.0


def fit_fault(trace: Trace, correlation: float) -> Fault:
    """The simplest fault that explains the residuals. A drift may be growing at a steady rate."""
    count, weights, residuals = len(trace.rows), 1 / trace.variances, trace.residuals
    if count <= LONGEST_SPIKE:
        return Fault("spike", 0.0, offset=float(residuals[-1]) if count else 0.0)
    pivot = float(weights @ trace.estimates / weights.sum())
    terms = np.array(
        [np.ones(count), (trace.rows - trace.rows[-1]) / count, trace.estimates - pivot, trace.steps, residuals]
    )
    moments, usual, rows = terms * weights @ terms.T / count, count / weights.sum(), _worth(count, correlation)

    def fitted(*used: int) -> tuple[list[float], float, float]:
        """The coefficients, the cost and the extra variance."""
        gram, pull = moments.take(used, 0).take(used, 1), moments[-1].take(used)
        coefficients = np.linalg.solve(gram + np.diag(1e-9 * gram.diagonal() + 1e-30), pull)
        left = max(moments[-1, -1] - coefficients @ pull, 0.0)
        return coefficients.tolist(), rows * _cost(left), float(max(left - 1, 0) * usual)

    (offset, _), cost, scatter = fitted(0, 1)
    best = Fault("drift", cost, scatter, offset)
    if count >= _FEWEST_FOR_A_TERM:
        (offset, _, gain), cost, scatter = fitted(0, 1, 2)
        if cost + EXTRA_TERM < best.cost and scatter < best.scatter / 2:
            best = Fault("drift", cost + EXTRA_TERM, scatter, offset, gain, pivot)
        (lead,), cost, scatter = fitted(3)
        if lead < 0 and cost + EXTRA_TERM / 2 < best.cost:
            best = Fault("slow", cost + EXTRA_TERM / 2, scatter, lag=-lead)
    whole = float(max(moments[-1, -1] - 1, 0) * usual)
    is_rough = weights[1:] @ (residuals[1:] - residuals[:-1]) ** 2 / count > moments[-1, -1] / 2
    return Fault("noisy", rows * _cost(moments[-1, -1]), whole) if best.scatter > whole / 2 and is_rough else best


def is_one_fault(trace: Trace, healthy_from: int, healthy_until: int, correlation: float) -> bool:
    """Whether one fault explains all the rows about as well as faults before and after a healthy stretch do."""
    before, after = trace.between(0, healthy_from), trace.between(healthy_until, np.iinfo(np.int64).max)
    gap = trace.between(healthy_from, healthy_until)
    healthy = _worth(1, correlation) * float(np.sum(gap.residuals**2 / gap.variances))
    apart = fit_fault(before, correlation).cost + healthy + fit_fault(after, correlation).cost
    return fit_fault(trace, correlation).cost < apart + EXTRA_TERM


def _worth(rows: int, correlation: float) -> float:
    return rows / min(correlation, _MOST_CORRELATION)


def _cost(mean_square: Any) -> Any:
    """Per row, for standardised residuals whose variance is fitted, but is at least 1."""
    return np.minimum(mean_square, 1) + np.log(np.maximum(mean_square, 1))


def onset(trace: Trace) -> int:
    """The row from which an offset, or a larger variance, gains the most likelihood."""
    weights, residuals = 1 / trace.variances[::-1], trace.residuals[::-1]
    rows, squares = np.arange(1, len(weights) + 1), np.cumsum(weights * residuals**2)
    about_mean = np.maximum(squares - np.cumsum(weights * residuals) ** 2 / np.cumsum(weights), 0)
    left = np.append(np.cumsum((weights * residuals**2)[::-1])[-2::-1], 0)  # summed apart, to keep its precision
    return int(trace.rows[-1 - np.argmin(rows * _cost(about_mean / rows) + left)])


def present_size(trace: Trace, windows: Integers, standard_errors: Floats) -> tuple[float, float]:
    """The present offset and half its 95% interval.

    It is the mean of the longest last stretch that agrees with all the shorter ones (Lepski's method), so a steady
    offset is measured on many rows, and a growing one on few.
    """
    count, weights = len(trace.rows), 1 / trace.variances[::-1]
    lengths = np.minimum(4 << np.arange(max(count - 1, 2).bit_length() - 1), count)
    masses = np.cumsum(weights)[lengths - 1]
    means = np.cumsum(weights * trace.residuals[::-1])[lengths - 1] / masses
    errors = np.exp(np.interp(np.log(lengths), np.log(windows), np.log(standard_errors)))
    margins = _STANDARD_ERRORS * errors * np.sqrt(lengths / masses)
    lowest, highest = np.maximum.accumulate(means - 1.3 * margins), np.minimum.accumulate(means + 1.3 * margins)
    longest = int(np.argmin(np.append((lowest <= means) & (means <= highest), False))) - 1
    return float(means[longest]), float(margins[longest])
