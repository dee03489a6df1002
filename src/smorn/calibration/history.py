"""A channel's filtered deviations, and the steps in them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from smorn.calibration.limits import Channel
from smorn.calibration.period import Period
from smorn.calibration.readings import Readings
from smorn.core.arrays import Floats
from smorn.core.runs import runs
from smorn.monitoring.signals.plausibility import LONGEST_SPIKE

_RARE = 0.01  # Spikes in more than this share of the rows are how the channel reads, and count against it.
_STEP = 5  # Normal noise changes by so many of its standard deviations less than once in a million blocks.
_SMALLEST_STEP = 0.1  # A step of less than this share of the acceptable limit cannot matter to a verdict.
_LASTING = 3  # The median of so many blocks on each side tells a step from one stray block.
_LARGEST_GAIN_ERROR = 0.25  # A jump of more than this share of the operating point's move is not put down to the span.


@dataclass(frozen=True, eq=False)
class History:
    """One value for each block of rows."""

    days: Floats
    points: Floats
    """The operating point, which is the estimate."""
    deviations: Floats
    unfiltered: Floats
    """The deviation in each of the period's rows that was compared."""

    @classmethod
    def of(cls, readings: Readings, estimates: Floats, period: Period) -> "History":
        deviations = readings.values - estimates
        rows = np.flatnonzero(~np.isnan(deviations))
        spikes = np.abs(deviations[rows] - median_filter(deviations[rows], 2 * LONGEST_SPIKE + 1, mode="mirror"))
        if np.count_nonzero(spikes > readings.channel.allowable) <= _RARE * len(rows):
            rows = rows[spikes <= readings.channel.allowable]
        days, points, means = (
            filtered(each[rows], period.filter_rows) for each in (period.days, estimates, deviations)
        )
        return cls(days, points, means, deviations[rows])

    def __len__(self) -> int:
        return len(self.days)

    def since(self, block: int) -> "History":
        return replace(self, days=self.days[block:], points=self.points[block:], deviations=self.deviations[block:])


def filtered(values: Floats, length: int) -> Floats:
    """The means of consecutive blocks, the last of which ends with the last value."""
    return values[len(values) % length :].reshape(-1, length).mean(axis=1)


def noise(values: Floats) -> float:
    """The standard deviation of white noise that changes as much from value to value. Steps have no part in it."""
    return float(np.median(np.abs(np.diff(values))) / (0.6745 * np.sqrt(2))) if len(values) > 1 else 0.0


def steps(history: History, first_recent: int, channel: Channel) -> dict[int, float]:
    """The size of each lasting jump that the operating point does not explain, by the first block after it."""
    values, jumps, moves = history.deviations, np.diff(history.deviations), np.diff(history.points)
    gain_error = min(2 * abs(jumps @ moves) / (moves @ moves or 1), _LARGEST_GAIN_ERROR)
    usual = np.sqrt(2) * max(noise(values), noise(values[first_recent:]))
    least = max(_STEP * usual, _SMALLEST_STEP * channel.acceptable)
    found = {}
    for run in runs(np.abs(jumps) > least + gain_error * np.abs(moves)):
        before, after = values[: run.start + 1][-_LASTING:], values[run.stop :][:_LASTING]
        if abs(size := float(np.median(after) - np.median(before))) > least:
            # The block after the jump may still hold a few rows from before it.
            found[min(run.stop + 1, len(values) - 1)] = size
    return found
