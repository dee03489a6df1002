"""The benchmark's signals: channels of a record, and differences of two."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from smorn.benchmark.settings import Channel, Choice
from smorn.core.arrays import Floats
from smorn.core.errors import InputError
from smorn.core.record import Record


@dataclass(frozen=True, eq=False)
class Signal:
    name: str
    unit: str
    channels: tuple[int, ...]
    """One channel's number, counted from 1, or two for the first less the second."""
    values: Floats

    @property
    def code(self) -> str:
        return "-".join(map(str, self.channels))

    @property
    def label(self) -> str:
        return f"{self.name} [{self.unit}]" if self.unit else self.name


def table(signals: Sequence[Signal]) -> Floats:
    """Patterns x signals."""
    return np.column_stack([signal.values for signal in signals])


class Channels:
    """Finds the signal that a user means. The same signal is always the same object."""

    def __init__(self, record: Record, described: Mapping[str, Channel]) -> None:
        self._record, self._given_names = record, record.names
        names, units = list(record.names), list(record.units)
        for choice, channel in described.items():
            column = self._number(choice) - 1
            names[column], units[column] = channel.name or names[column], channel.unit or units[column]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two channels are named {twice[0]!r}. Give each a name of its own.")
        self._record = replace(record, names=tuple(names), units=tuple(units))
        self.all = tuple(Signal(names[i], units[i], (i + 1,), record.values[:, i]) for i in range(len(names)))
        self._differences: dict[tuple[int, ...], Signal] = {}

    def channel(self, choice: Choice) -> Signal:
        return self.all[self._number(choice) - 1]

    def signal(self, choice: Choice) -> Signal:
        try:
            return self.channel(choice)
        except InputError:
            text = str(choice)
            for cut in (i for i, character in enumerate(text) if character == "-"):  # names hold hyphens too
                with suppress(InputError):
                    return self._difference(self.channel(text[:cut]), self.channel(text[cut + 1 :]))
            raise

    def _difference(self, first: Signal, second: Signal) -> Signal:
        unit = first.unit if first.unit == second.unit else ""
        channels = first.channels + second.channels
        difference = Signal(f"{first.name} - {second.name}", unit, channels, first.values - second.values)
        return self._differences.setdefault(channels, difference)

    def _number(self, choice: Choice) -> int:
        text, count = str(choice).strip(), len(self._given_names)
        if isinstance(choice, str):
            for names in self._record.names, self._given_names:
                if text in names:
                    return names.index(text) + 1
        if not text.isdecimal():
            return self._record.column(text) + 1
        if len(text) > 9 or not 1 <= int(text) <= count:
            raise InputError(f"There is no channel {text}: {self._record.source} has channels 1 to {count}.")
        return int(text)
