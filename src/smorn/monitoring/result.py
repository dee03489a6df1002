"""What a check or an update gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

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


def stacked(windows: Iterator[Result], rows: int) -> Result:
    """The tables of all the windows' rows, with the first one's other fields."""
    first = next(windows)
    if len(first.alarm) == rows:
        return first
    names = ["measured", "estimates", "lower", "upper", "faulty"] + ["fresh"] * (first.fresh is not first.measured)
    tables = {name: scratch.table(rows, len(first.names), getattr(first, name).dtype) for name in names}
    tables["alarm"], done = np.empty(rows, bool), 0
    for window in chain([first], windows):
        for name, table in tables.items():
            table[done : done + len(window.alarm)] = getattr(window, name)
        done += len(window.alarm)
    return replace(first, **{"fresh": tables["measured"]} | tables)  # type: ignore[arg-type]
