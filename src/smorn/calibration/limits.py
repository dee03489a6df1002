"""The channels' spans and limits. The TOML file has the same fields."""

from dataclasses import dataclass
from math import inf

from msgspec import Struct
from msgspec.structs import astuple

from smorn.core.errors import InputError

Amount = float | str
"""In the signal's unit, or text such as ``"0.5%"`` for a share of the span."""


class ChannelLimits(Struct, frozen=True, forbid_unknown_fields=True):
    span: tuple[float, float] | None = None
    acceptable: Amount | None = None
    """The most deviation that needs no calibration."""
    allowable: Amount | None = None
    """The most deviation at which the channel is still operable."""
    accuracy: Amount | None = None
    """For parity-space averaging. By default, half the acceptable deviation."""


@dataclass(frozen=True)
class Channel:
    """In the signal's unit."""

    name: str
    low: float
    high: float
    acceptable: float
    allowable: float
    accuracy: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def is_at_an_end(self, reading: float) -> bool:
        """Whether a reading is within the acceptable limit of an end of the span, or beyond that end."""
        return bool(reading <= self.low + self.acceptable or reading >= self.high - self.acceptable)


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    channels: dict[str, ChannelLimits] = {}
    defaults: ChannelLimits = ChannelLimits()
    groups: dict[str, tuple[str, ...]] = {}
    """Channels that measure the same thing."""

    @property
    def names(self) -> list[str]:
        if names := list(dict.fromkeys([*self.channels, *(name for group in self.groups.values() for name in group)])):
            return names
        raise InputError("The limits name no channel. List some under [channels] or [groups].")

    def channel(self, name: str) -> Channel:
        own = astuple(self.channels.get(name, self.defaults))
        span, *given, stated = (b if a is None else a for a, b in zip(own, astuple(self.defaults), strict=True))
        if span is None or None in given:
            raise InputError(f"The channel {name} needs a span, an acceptable limit and an allowable limit.")
        width = span[1] - span[0]
        acceptable, allowable = (_in_units(amount, width, name) for amount in given)
        accuracy = acceptable / 2 if stated is None else _in_units(stated, width, name)
        if not (0 < width < inf and 0 < acceptable <= allowable < inf and accuracy > 0):
            raise InputError(
                f"The channel {name} needs a rising span, and finite limits with 0 < acceptable <= allowable."
            )
        return Channel(name, span[0], span[1], acceptable, allowable, accuracy)


def _in_units(amount: Amount, span: float, name: str) -> float:
    text = str(amount).strip()
    try:
        return float(text[:-1]) / 100 * span if text.endswith("%") else float(text)
    except ValueError:
        raise InputError(f'Cannot read the limit {amount!r} of {name}. Give a number in its unit, or "0.5%".') from None
