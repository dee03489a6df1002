"""Samples as sources send them, and what became of each."""

import math
import reprlib
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from smorn.core.errors import InputError
from smorn.core.states import state_labels
from smorn.live.inputs import Inputs

Readings = dict[str, float | None]
"""By input. None is a bad reading."""
Sample = tuple[int, Readings]
"""Readings, and their time in milliseconds since 1970."""
OUTCOMES = ("samples", "repeated", "late", "future", "unknown", "malformed")
"""The first counts the samples that were taken."""
MOST_BYTES = 16_000_000
_MOST_PROBLEMS, _PLAIN = 10, {float, type(None)}
_EPOCHS, _MILLISECOND = (datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)), timedelta(milliseconds=1)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Batch:
    samples: list[Sample] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    """The first few, in words."""
    is_last: bool = False
    """No more will come, so no row need wait."""

    def refuse(self, outcome: str, problem: str) -> None:
        self.counts[outcome] += 1
        if len(self.problems) < _MOST_PROBLEMS and problem not in self.problems:
            self.problems.append(problem)


class Parser:
    def __init__(self, inputs: Inputs, tags: Mapping[str, str]) -> None:
        """A tag that is not in ``tags`` is taken for a signal's name."""
        if strangers := [name for name in tags.values() if name not in inputs.columns]:
            raise InputError(f"The tags map to {strangers[0]!r}, which the model does not use.")
        self._inputs, self._names = inputs, {name: name for name in inputs.names} | dict(tags)
        self._unmapped = frozenset(name for name in inputs.names if name not in tags and name not in inputs.labels)

    def parse(self, items: Iterable[Any], batch: Batch | None = None) -> Batch:
        """Add items of the form ``{"time": ..., "values": {tag: value}}`` to a batch."""
        batch = batch or Batch()
        for item in items:
            try:
                moment, values = milliseconds(item["time"]), item["values"]
                readings = self._readings(values, batch)
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
                batch.refuse(
                    "malformed", f'A sample needs an ISO 8601 "time" and an object of "values": {reprlib.repr(item)}'
                )
            else:
                if readings:
                    batch.samples.append((moment, readings))
        return batch

    def _readings(self, values: dict[str, Any], batch: Batch) -> Readings:
        if values.keys() <= self._unmapped and {*map(type, values.values())} <= _PLAIN:
            return values  # as nearly all do
        readings: Readings = {}
        for tag, value in values.items():
            if (name := self._names.get(tag)) is None:
                batch.refuse("unknown", f"The model uses no tag {reprlib.repr(tag)}")
                continue
            try:
                readings[name] = self._number(name, value)
            except (TypeError, ValueError, OverflowError):
                wanted = "a state's name" if name in self._inputs.labels else "a number"
                batch.refuse("malformed", f"{name} needs {wanted} or null, not {reprlib.repr(value)}")
        return readings

    def _number(self, name: str, value: Any) -> float | None:
        if value is None:
            return None
        if name in self._inputs.labels:
            if not isinstance(value, str | bool):  # nothing says which state a number is
                raise TypeError(value)
            return self._inputs.code(name, label) if state_labels([label := str(value).strip()]) else None
        return number if math.isfinite(number := float(value)) else None


def decode(content: bytes | bytearray) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f"That is no JSON, which has null where Python has NaN. {error}") from None


def milliseconds(moment: Any) -> int:
    """From ISO 8601, a datetime, or seconds or milliseconds since 1970. A time without an offset is UTC."""
    if type(moment) is str:
        moment = datetime.fromisoformat(moment)
    if isinstance(moment, datetime):
        return (moment - _EPOCHS[moment.tzinfo is not None]) // _MILLISECOND
    for per_second in 1, 1e3, 1e6, 1e9:
        if 3e8 < moment / per_second < 4e9:  # 1979 to 2096
            return round(moment * 1000 / per_second)
    raise ValueError(moment)
