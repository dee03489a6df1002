"""Whether two channels measure the same thing.

In a plant nearly everything rises and falls with power, so correlation settles nothing. A channel
duplicates another if it gives the same reading, or if it is that reading in other units and the two differ
by nothing but sensor noise.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from smorn.benchmark.signals import Signal
from smorn.core.arrays import Floats

# The first four are shares of the channel's standard deviation.
_CLOSE, _CORRELATED, _CALIBRATION_OFFSET, _ZERO_OFFSET = 0.1, 0.3, 0.25, 0.05
_GAIN_ERROR = 0.05
_WHITE = 1.3  # the difference's scatter over its pattern-to-pattern scatter, which is 1 for pure noise
_TEMPERATURE_SCALES = ((1, 273.15), (1, -273.15), (1.8, 32), (1 / 1.8, -32 / 1.8))


class Kind(Enum):
    SAME_READING = 0
    OTHER_UNITS = 1
    CORRELATED = 2
    UNRELATED = 3


@dataclass(frozen=True)
class Likeness:
    """``channel ≈ gain · twin + offset``."""

    twin: Signal
    kind: Kind
    gain: float = 0.0
    offset: float = 0.0
    scatter: float = 1.0
    """What the line leaves unexplained, as a share of the channel's standard deviation."""
    structure: float = 1.0
    """That scatter, as a multiple of what noise accounts for."""
    spread: float = 0.0

    @property
    def duplicate(self) -> bool:
        return self.kind in (Kind.SAME_READING, Kind.OTHER_UNITS)

    @property
    def rank(self) -> tuple[int, float]:
        return self.kind.value, self.scatter

    @property
    def correlation(self) -> float:
        return float(np.copysign(np.sqrt(max(1 - self.scatter**2, 0)), self.gain))

    @property
    def more_than_noise(self) -> bool:
        return self.structure > _WHITE

    def disagreement(self, channel: Signal) -> Floats:
        """Per pattern, the distance from the line, as a multiple of what would still count as agreeing."""
        allowed = self.spread * max(6 * self.scatter, _CLOSE)
        return np.abs(channel.values - self.gain * self.twin.values - self.offset) / allowed


def compare(channel: Signal, twin: Signal, rows: range) -> Likeness:
    y, x = channel.values[rows.start : rows.stop], twin.values[rows.start : rows.stop]
    both = ~np.isnan(x + y)
    y, x = y[both], x[both]
    if len(x) < 10 or not (np.ptp(x) and np.ptp(y)):
        return Likeness(twin, Kind.UNRELATED)
    spread = float(y.std())
    gain = float(np.mean((x - x.mean()) * (y - y.mean())) / x.var())
    offset = float(y.mean() - gain * x.mean())
    left = y - gain * x - offset
    scatter = float(left.std()) / spread
    structure = float(left.std() / (np.diff(left).std() / 2**0.5 + 1e-6 * spread))

    def follows(known_gain: float, known_offset: float) -> bool:
        shift = abs(y.mean() - known_gain * x.mean() - known_offset)
        return abs(gain / known_gain - 1) < _GAIN_ERROR and shift < _CALIBRATION_OFFSET * spread

    units_differ = bool(channel.unit and twin.unit) and channel.unit != twin.unit
    converted = abs(offset) < _ZERO_OFFSET * spread or any(follows(*scale) for scale in _TEMPERATURE_SCALES)
    if scatter < _CLOSE and follows(1, 0) and not units_differ:
        kind = Kind.SAME_READING
    elif scatter < _CLOSE and converted and structure <= _WHITE:
        kind = Kind.OTHER_UNITS
    else:
        kind = Kind.CORRELATED if scatter < _CORRELATED else Kind.UNRELATED
    return Likeness(twin, kind, gain, offset, scatter, structure, spread)
