"""Faults to put into a simulated run."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite

import numpy as np

from smorn.core.arrays import Floats
from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.plant.operation import DAY_S, ProcessFaults

SENSOR_KINDS = ("bias", "drift", "noisy", "spike", "frozen", "missing")
PROCESS_KINDS = {  # the largest share that the plant's controls can make up for
    "generator_fouling": 0.4,
    "pump_wear": 0.3,
    "condenser_fouling": 0.5,
    "heater_loss": 0.3,
    "steam_leak": 0.1,
}
_ONSET_S = 600.0  # a process fault comes and goes over this time


@dataclass(frozen=True)
class Fault:
    """A fault from day ``start`` to day ``end``, counted from 0 at the first reading.

    A sensor fault names its ``signal``, and ``size`` is in that signal's unit: the offset of a bias or a
    spike, the offset that a drift has reached by its end, or the standard deviation of added noise. A
    process fault's size is the share of capacity that is lost.
    """

    kind: str
    signal: str = ""
    start: float = 0.0
    end: float = inf
    size: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in (*SENSOR_KINDS, *PROCESS_KINDS):
            raise InputError(f"There is no fault {self.kind!r}. Use {', '.join((*SENSOR_KINDS, *PROCESS_KINDS))}.")
        if bool(self.signal) != (self.kind in SENSOR_KINDS):
            raise InputError(f"A {self.kind} fault {'takes no' if self.signal else 'needs a'} signal.")
        if not 0 <= self.start < self.end:
            raise InputError(f"The {self.kind} fault must start on day 0 or later, and before its end.")
        if not isfinite(self.size) or (self.size == 0) != (self.kind in ("frozen", "missing")):
            raise InputError(
                f"A {self.kind} fault {'takes no' if self.kind in ('frozen', 'missing') else 'needs a'} size."
            )
        if self.kind in PROCESS_KINDS and not 0 < self.size <= PROCESS_KINDS[self.kind]:
            raise InputError(f"The size of {self.kind} is a share from 0 to {PROCESS_KINDS[self.kind]}.")

    def rows(self, days: Floats) -> slice:
        """The rows that it touches, given each row's day."""
        first, last = np.searchsorted(days, [self.start - 1e-9, self.end - 1e-9]).tolist()
        if first == min(last, len(days)):
            raise InputError(f"The {self.kind} fault from day {self.start:g} touches no reading of the run.")
        return slice(first, first + 1 if self.kind == "spike" else last)


def in_process(faults: Sequence[Fault]) -> ProcessFaults:
    """The share that each process fault has taken, by seconds since the first reading."""
    faults = [fault for fault in faults if fault.kind in PROCESS_KINDS]

    def lost(seconds: float) -> dict[str, float]:
        shares: dict[str, float] = {}
        for fault in faults:
            inside_s = min(seconds - fault.start * DAY_S, fault.end * DAY_S - seconds)
            share = fault.size * min(max(inside_s / _ONSET_S, 0.0), 1.0)
            shares[fault.kind] = max(share, shares.get(fault.kind, 0.0))
        return shares

    return lost


def spoil(record: Record, days: Floats, fault: Fault, rng: np.random.Generator) -> None:
    """Put a sensor fault into the record's values."""
    readings = record.values[fault.rows(days), record.column(fault.signal)]
    match fault.kind:
        case "bias" | "spike":
            readings += fault.size
        case "drift":
            readings += fault.size * np.arange(1, len(readings) + 1) / len(readings)
        case "noisy":
            readings += fault.size * rng.standard_normal(len(readings))
        case "frozen":
            readings[:] = readings[0]
        case "missing":
            readings[:] = np.nan
