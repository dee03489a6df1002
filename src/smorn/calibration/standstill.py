"""Why a channel's readings stand still: a freeze, a plant at rest, or coarse rounding."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

import numpy as np

from smorn.calibration.limits import Channel
from smorn.core.arrays import Floats

_SHORTEST = 10  # Fewer equal readings in a row are never a freeze, as in a monitor.
_FEWEST_CHANGES = 10  # It takes about so many changes to show the step to which a channel is rounded.
_FLICKER = 1.5  # Rounding alone moves a reading by one step, so a move of this many steps is real.


class Cause(Enum):
    FROZEN = auto()
    ROUNDING = auto()
    UNKNOWN = auto()
    """A frozen channel and a plant at rest would both read so."""


def standstills(values: Floats, frozen_after: int) -> Iterator[slice]:
    """The rows of each run of so many equal readings. With 0, the runs that are long for this period."""
    rows = np.flatnonzero(~np.isnan(values))
    starts = np.flatnonzero(np.diff(values[rows], prepend=np.nan) != 0)
    lengths = np.diff(starts, append=len(rows))
    # A tenth of the period is long, unless it is the channel's habit to hold each value for nearly as long.
    habit = 4 * np.median(lengths) if len(lengths) > _FEWEST_CHANGES / 2 else 0
    long = lengths >= (frozen_after or max(_SHORTEST, len(rows) / 10, habit))
    for start, length in zip(starts[long], lengths[long], strict=True):
        yield slice(rows[start], rows[start + length - 1] + 1)


class Witnesses:
    """Explains one channel's standstills from how it reads otherwise, and from what its partners read meanwhile."""

    def __init__(self, channel: Channel, values: Floats, partners: Sequence[Floats], still: Sequence[slice]) -> None:
        self._channel, self._values, self._partners = channel, values, partners
        changes = _changes(values)
        if len(changes) < _FEWEST_CHANGES:
            changes = np.concatenate([changes, *map(_changes, partners)])
        self._step = float(changes.min()) if len(changes) else 0.0
        moving = values.copy()
        for rows in still:
            moving[rows] = np.nan
        bends = np.abs(np.diff(moving[~np.isnan(moving)], 2))
        # Noise that shows through the rounding does not stop when the plant is steady.
        self._is_noisy = not len(changes) or (len(bends) > 0 and np.median(bends) > _FLICKER * self._step)

    def cause(self, rows: slice, resting_values: Sequence[float]) -> Cause:
        level, channel = self._values[rows.start], self._channel
        seen = [each[rows][~np.isnan(each[rows])] for each in self._partners]
        ranges = [np.quantile(each, [0.01, 0.99], method="nearest") for each in seen if len(each)]
        is_alone = bool(ranges) and min(np.abs(each - level).max() for each in ranges) > channel.allowable
        if channel.is_at_an_end(level):
            return Cause.FROZEN if is_alone else Cause.UNKNOWN
        moves = [high - low for low, high in ranges if high > low]
        if moves:
            return Cause.FROZEN if min(moves) > _FLICKER * self._step else Cause.ROUNDING
        if level in resting_values and not is_alone:
            return Cause.UNKNOWN
        return Cause.FROZEN if self._is_noisy else Cause.UNKNOWN


def _changes(values: Floats) -> Floats:
    changes = np.abs(np.diff(values[~np.isnan(values)]))
    return changes[changes > 0]
