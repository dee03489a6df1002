"""The times between rows, beside the step at which the model learned."""

import numpy as np
from msgspec import Struct

from smorn.core.alignment import duration
from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.errors import InputError
from smorn.core.record import Record

_GAP = 3.5  # a row that comes this many times later than the rows have been coming follows a gap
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


class PaceState(Struct, frozen=True, forbid_unknown_fields=True):
    """What the rows so far leave behind."""

    is_timed: bool | None = None
    last_moment: int | None = None
    last_step: float = 1.0
    was_in_service: bool = True
    tally: tuple[int, int, int] = (0, 0, 0)
    """How many rows went back in time, went on, and went on too soon."""


def moments_of(record: Record, first_row: int) -> Integers:
    """The rows' times in milliseconds since 1970 or, if they have none, their numbers."""
    if record.times is None:
        return first_row + np.arange(len(record))
    return record.times.astype("M8[ms]", copy=False).view(np.int64)


def with_gaps(steps: Floats, step_before: float = 1.0) -> Floats:
    """The time steps before the rows, but infinite after a gap or a step back in time."""
    usual = np.maximum(np.append(step_before, steps[:-1]), 1)
    return np.where((steps > _GAP * usual) | (steps < 0), np.inf, steps)


class Pace:
    def __init__(self, step_seconds: float | None) -> None:
        self._step_seconds, self.state = step_seconds, PaceState()

    def elapsed(self, record: Record, in_service: Flags) -> Floats:
        """The time steps before each of these next rows. They are infinite after a gap or an outage."""
        if not len(record):
            return np.empty(0)
        steps, past = self._steps(record), self.state
        if past.was_in_service and past.last_step == 1 and (steps == 1).all() and in_service.all():  # as is usual
            back, on, soon = past.tally
            last = self._last_moment(record)
            self.state = PaceState(last is not None, last, 1.0, True, (back, on + len(steps), soon))
            return steps
        self._check(tally := _tally(steps) + past.tally, record.source)
        elapsed = with_gaps(steps, past.last_step)
        elapsed[~np.append(past.was_in_service, in_service[:-1])] = np.inf
        last = self._last_moment(record)
        self.state = PaceState(last is not None, last, float(steps[-1]), bool(in_service[-1]), tuple(tally.tolist()))
        return elapsed

    @staticmethod
    def _last_moment(record: Record) -> int | None:
        return None if record.times is None else int(moments_of(record, 0)[-1])

    def _steps(self, record: Record) -> Floats:
        if self.state.is_timed == (record.times is None):
            raise InputError("A monitor's rows must all have times, or all have none.")
        if record.times is not None and np.isnat(record.times).any():
            raise InputError(f"Row {np.isnat(record.times).argmax() + 1} of {record.source} has no time.")
        if record.times is None or not self._step_seconds:
            return np.ones(len(record))
        moments, last = moments_of(record, 0), self.state.last_moment
        steps = np.diff(moments, prepend=moments[0] if last is None else last) / 1000 / self._step_seconds
        steps[0] += last is None
        return steps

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
