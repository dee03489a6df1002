"""The times between rows, beside the step at which the model learned."""

from typing import NamedTuple

import numpy as np

from smorn.core.alignment import duration
from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.errors import InputError
from smorn.core.record import Record, Times

# What comes before a row. SPARSE is no gap: the rows just come less often than in training. After a short
# gap the last row is no longer "the row before"; after a long one no earlier evidence counts.
UNBROKEN, SPARSE, SHORT_GAP, LONG_GAP = range(4)
_SHORT_STEPS, _LONG_STEPS = 3.5, 48
HURRIED = 0.6  # rows that come this much sooner than in training would each count as a whole step's evidence
_ENOUGH_ROWS = 10


def is_hurried(record: Record, step_seconds: float | None) -> bool:
    if record.times is None or not step_seconds:
        return False
    _, on, soon = _tally(np.diff(record.times) / np.timedelta64(1, "s") / step_seconds)
    return bool(soon > on / 2)


def _tally(steps: Floats) -> Integers:
    """How many go back, go on, and go on too soon. Equal times are none of these, as in training."""
    return np.sum([steps < 0, steps > 0, (steps > 0) & (steps < HURRIED)], axis=1)


class Past(NamedTuple):
    """What the rows so far leave behind."""

    timed: bool | None = None
    last_time: Times | None = None
    last_step: float = 1.0
    was_in_service: bool = True
    tally: Integers = np.zeros(3, int)


class Pace:
    def __init__(self, step_seconds: float | None) -> None:
        self._step_seconds, self.past = step_seconds, Past()

    def breaks(self, record: Record, in_service: Flags) -> Integers:
        """What comes before each of these next rows. An outage, or a step back in time, is a long gap."""
        if not len(record):
            return np.empty(0, int)
        steps, past = self._steps(record), self.past
        self._check(tally := past.tally + _tally(steps), record.source)
        stretch = steps / np.maximum(np.append(past.last_step, steps[:-1]), 1)
        breaks = (steps > _SHORT_STEPS).astype(np.int8) + (stretch > _SHORT_STEPS) + (stretch > _LONG_STEPS)
        breaks[(steps < 0) | ~np.append(past.was_in_service, in_service[:-1])] = LONG_GAP
        last_time = None if record.times is None else record.times[-1:].copy()
        self.past = Past(record.times is not None, last_time, float(steps[-1]), bool(in_service[-1]), tally)
        return breaks

    def _steps(self, record: Record) -> Floats:
        if self.past.timed == (record.times is None):
            raise InputError("A monitor's rows must all have times, or all have none.")
        if record.times is not None and np.isnat(record.times).any():
            raise InputError(f"Row {np.isnat(record.times).argmax() + 1} of {record.source} has no time.")
        if record.times is None or not self._step_seconds:
            return np.ones(len(record))
        before = record.times[:1] if self.past.last_time is None else self.past.last_time
        return np.diff(record.times, prepend=before) / np.timedelta64(1, "s") / self._step_seconds

    def _check(self, tally: Integers, source: str) -> None:
        back, on, soon = tally
        if back > _ENOUGH_ROWS + on / 3:
            raise InputError(f"The rows of {source} are not in time order. Sort them.")
        if soon > _ENOUGH_ROWS + 2 * on / 3:
            step = duration(round(1000 * (self._step_seconds or 0)))
            raise InputError(
                f"The model learned from a row every {step}, and those of {source} come more often. "
                f'Take one every {step}, as smorn.read(path, step="{step}") does, or fit again at their pace.'
            )
