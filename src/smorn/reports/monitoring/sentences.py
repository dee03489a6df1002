"""Events in plain words."""

from collections.abc import Iterable

import numpy as np

from smorn.monitoring.events import Event, Moment
from smorn.reports.document import amount, listed, number

_ORDER = ("process", "frozen", "drift", "noisy", "spike", "unfamiliar", "missing")


def moment(value: Moment) -> str:
    if not isinstance(value, np.datetime64):
        return f"row {value}"
    return str(value.astype("M8[s]")).replace("T", " ").removesuffix(":00")


def by_importance(events: Iterable[Event]) -> list[Event]:
    """Alarms that are still open come first, and among the rest the longest of each kind."""

    def rank(event: Event) -> tuple[bool, bool, int, float]:
        length = 0.0 if event.end is None else float(np.array(event.end - event.start).astype(np.int64))
        return not event.is_alarm, event.end is not None, _ORDER.index(event.kind), -length

    return sorted(events, key=rank)


def sentence(event: Event) -> str:
    if event.end is None:
        when = f"since {moment(event.start)}"
    else:
        when = (
            f"at {moment(event.start)}"
            if event.end == event.start
            else f"from {moment(event.start)} to {moment(event.end)}"
        )
    text = f"{_what(event)} {when}."
    if event.involved:
        text += f" Most involved: {listed(event.involved)}."
    if event.alternatives:
        text += f" The data cannot rule out {listed(event.alternatives).replace(' and ', ' or ')} instead."
    return text


def _what(event: Event) -> str:
    size, unit = event.size or 0.0, event.unit
    offset = f"{amount(abs(size), unit)} {'high' if size > 0 else 'low'}"
    match event.kind:
        case "drift":
            low, high = sorted(end * np.sign(size) for end in event.size_interval or (size, size))
            return f"{event.signal} reads {offset} ({number(low)} to {number(high)})"
        case "spike":
            return f"{event.signal} spikes {offset}"
        case "noisy":
            return f"{event.signal} is noisy, scattering by {amount(size, unit)},"
        case "frozen" | "missing":
            return f"{event.signal} is {event.kind}"
        case "process":
            return "The process has changed: the signals disagree in a way that no one sensor explains,"
    if event.signal:
        return f"{event.signal}, which was constant in training, is {offset}"
    return "The plant is outside what was learned"
