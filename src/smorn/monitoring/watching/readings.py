"""The checks that need no other signal, and standardisation."""

from collections.abc import Sequence

import numpy as np

from smorn.core.arrays import Floats, Integers
from smorn.core.compiled import compiled
from smorn.core.sentinels import SENTINELS
from smorn.monitoring.plausibility import NEAR
from smorn.monitoring.signals import Role, Signal

SOUND, IMPOSSIBLE, FROZEN = 0, 1, 2
_IMPOSSIBLE_SPANS = 1000.0


class Readings:
    """Turns rows of readings into standardised rows and a verdict per reading."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        self._facts = np.array(
            [(s.low, s.high, s.centre, s.scale, s.frozen_after, s.role is Role.WANDERING) for s in signals], float
        )
        self._resting = np.full((len(signals), max(len(signal.resting_values) for signal in signals) + 1), np.nan)
        for row, signal in zip(self._resting, signals, strict=True):
            row[: len(signal.resting_values)] = signal.resting_values
        self.memory = np.full((len(signals), 4), np.nan)  # last reading, its repeats, last possible one, its age
        self.memory[:, 2], self.memory[:, 3] = self._facts[:, :2].mean(axis=1), np.inf

    def skip(self) -> None:
        """After more time than usual, a different reading is no step."""
        self.memory[:, 3] = np.inf

    def forget(self) -> None:
        """After a gap in time, an equal reading is no repeat either."""
        self.memory[:, 0], self.memory[:, 3] = np.nan, np.inf

    def take(self, values: Floats) -> tuple[Floats, Integers, Floats]:
        """Standardised values, verdicts, and 2 x rows x signals: the origin of each value and the rows since it."""
        standard, verdicts = np.empty_like(values), np.zeros(values.shape, np.int8)
        origins = np.empty((2, *values.shape))
        _take(values, self._facts, self._resting, self.memory, standard, verdicts, origins)
        return standard, verdicts, origins


@compiled
def _take(
    values: Floats,
    facts: Floats,
    resting: Floats,
    memory: Floats,
    standard: Floats,
    verdicts: Integers,
    origins: Floats,
) -> None:
    for t in range(len(values)):
        for j in range(len(facts)):
            value, low, high, wandering = values[t, j], facts[j, 0], facts[j, 1], facts[j, 5]
            origins[0, t, j] = facts[j, 2] + (memory[j, 2] if wandering else 0.0)
            origins[1, t, j] = memory[j, 3] if wandering else 1.0
            standard[t, j] = (value - origins[0, t, j]) / facts[j, 3]
            memory[j, 3] += 1
            if np.isnan(value):
                continue
            memory[j, 1] = memory[j, 1] + 1 if value == memory[j, 0] else 1
            memory[j, 0] = value
            beyond = max(low - value, value - high) / (high - low)
            if beyond > 1:
                impossible = beyond > _IMPOSSIBLE_SPANS
                for sentinel in SENTINELS:
                    impossible |= abs(value - sentinel) < 1e-3
                if impossible:
                    verdicts[t, j], standard[t, j] = IMPOSSIBLE, min(max(standard[t, j], -1e100), 1e100)
                    continue
            if 0 < facts[j, 4] <= memory[j, 1] and abs(value) > NEAR * (high - low):
                verdicts[t, j] = FROZEN
                for k in range(resting.shape[1]):
                    if abs(value - resting[j, k]) <= NEAR * (high - low):
                        verdicts[t, j] = SOUND
            if origins[1, t, j] > 1 and not verdicts[t, j]:  # a step needs the reading just before
                standard[t, j] = np.nan
            memory[j, 2], memory[j, 3] = value, 1
