"""A sigmoid network with the scaling that takes it to physical units."""

from dataclasses import dataclass

from smorn.core.arrays import Floats
from smorn.estimators.network import Network

LOW, HIGH = 0.25, 0.75
"""Where the training range lands. The sigmoid's 0 and 1 then lie half that range beyond each end."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """``scaled = LOW + (HIGH - LOW) · (value - low) / (high - low)``, column by column."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, training: Floats) -> "Scaling":
        low, high = training.min(axis=0), training.max(axis=0)
        room = (low == high) * (1 + abs(low)) * 1e-6  # a constant still needs a range
        return cls(low - room, high + room)

    @property
    def gain(self) -> Floats:
        return (HIGH - LOW) / (self.high - self.low)

    def apply(self, values: Floats) -> Floats:
        return LOW + (values - self.low) * self.gain

    def undo(self, scaled: Floats) -> Floats:
        return self.low + (scaled - LOW) / self.gain


@dataclass(frozen=True, eq=False)
class ScaledNetwork:
    """Takes and gives physical units."""

    network: Network
    inputs: Scaling
    outputs: Scaling

    def predict(self, x: Floats) -> Floats:
        return self.outputs.undo(self.network.predict(self.inputs.apply(x)))

    def jacobian(self, x: Floats) -> Floats:
        """Rows x outputs x inputs, in output units per input unit."""
        return self.network.jacobian(self.inputs.apply(x)) * (self.inputs.gain / self.outputs.gain[:, None])

    def mean_jacobian(self, x: Floats) -> Floats:
        """The mean of ``jacobian`` over the rows, in bounded memory."""
        chunk = 1 + 2**20 // (len(self.inputs.low) * len(self.outputs.low))
        total = self.jacobian(x[:chunk]).sum(axis=0)
        for start in range(chunk, len(x), chunk):
            total += self.jacobian(x[start : start + chunk]).sum(axis=0)
        return total / len(x)
