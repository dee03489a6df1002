"""What a check or an update gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from smorn.core import scratch
from smorn.core.arrays import Flags, Floats
from smorn.core.record import Times
from smorn.monitoring.events import Event


@dataclass(frozen=True, eq=False)
class Result:
    """Tables are rows x signals, in physical units and the model's order of signals."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    times: Times | None
    measured: Floats
    fresh: Floats
    """The same, with NaN for values that were only held over."""
    estimates: Floats
    """From the other signals. NaN while the plant is out of service."""
    lower: Floats
    upper: Floats
    """With ``lower``, the interval that holds 95% of healthy readings."""
    faulty: Flags
    """This sensor is judged wrong at this row, on the evidence up to it."""
    alarm: Flags
    """Per row: a sensor fault or a process anomaly."""
    in_service: Flags
    events: tuple[Event, ...]
    """Those that these rows opened or changed, in order of detection."""

    @property
    def residuals(self) -> Floats:
        return self.fresh - self.estimates


class Tables(NamedTuple):
    """Those of a result, for some of its rows."""

    measured: Floats
    fresh: Floats
    estimates: Floats
    lower: Floats
    upper: Floats
    faulty: Flags
    alarm: Flags


def stacked(windows: Iterator[Tables], rows: int) -> Tables:
    first = next(windows)
    if len(first.alarm) == rows:
        return first
    made = {id(each): each for each in first[:-1]}  # ``fresh`` is ``measured`` if nothing is held
    made = {key: scratch.table(rows, each.shape[1], each.dtype) for key, each in made.items()}
    whole, done = Tables._make([*(made[id(each)] for each in first[:-1]), np.empty(rows, bool)]), 0
    for window in chain([first], windows):
        for table, part in {id(table): (table, part) for table, part in zip(whole, window, strict=True)}.values():
            table[done : done + len(part)] = part
        done += len(window.alarm)
    return whole
