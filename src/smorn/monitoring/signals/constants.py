"""Signals that never moved in training. One that moves shows that the plant was switched to a state it has not seen."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from smorn.core.arrays import Floats, Integers
from smorn.monitoring.signals.signal import Role, Signal


class ConstantsState(Struct, frozen=True, forbid_unknown_fields=True):
    were_off: tuple[bool, ...]
    """Per constant, in the last row."""
    switched_at: int
    """The last row at which one left its value."""


class Constants:
    def __init__(self, signals: Sequence[Signal]) -> None:
        self._columns = [j for j, signal in enumerate(signals) if signal.role is Role.CONSTANT]
        self._values = np.array([signals[j].centre for j in self._columns])
        self.state = ConstantsState((False,) * len(self._columns), -1)

    def take(self, values: Floats, first_row: int) -> tuple[Floats, Integers]:
        """How far each reading of a constant is off, and per row the last at which one moved, or -1 if none is off."""
        departures = np.zeros(values.shape)
        if not self._columns:
            return departures, np.full(len(values), -1)
        apart = values[:, self._columns] - self._values
        is_off = np.abs(apart) > 1e-6 * np.abs(self._values) + 1e-12
        departures[:, self._columns] = np.where(is_off, apart, 0)
        has_left = (is_off & ~np.vstack([self.state.were_off, is_off[:-1]])).any(axis=1)
        latest = np.maximum.accumulate(np.where(has_left, first_row + np.arange(len(values)), self.state.switched_at))
        self.state = ConstantsState(tuple(is_off[-1].tolist()), int(latest[-1]))
        return departures, np.where(is_off.any(axis=1), latest, -1)
