"""The rows and signals that the user chose to learn from."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec.structs import replace

from smorn.core.arrays import Flags, Integers
from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.monitoring.rule import Rule
from smorn.monitoring.signals import Role, Signal

FEWEST_ROWS, MOST_ROWS, MOST_SIGNALS = 100, 100_000, 5000
_STRETCHES = 50
Period = tuple[Any, Any]


def choose_signals(
    record: Record,
    names: Sequence[str] | None,
    ignore: Sequence[str],
    differences: Sequence[str],
    context: Sequence[str],
) -> list[Signal]:
    """Unless the signals are named, a difference takes the place of its two sources."""
    added = [_signal(record, text) for text in differences]
    for text, signal in zip(differences, added, strict=True):
        if len(signal.sources) != 2:
            raise InputError(f"The difference {text!r} must name two signals, as in outlet-inlet.")
    replaced = {name for signal in added for name in signal.sources}
    chosen = [_signal(record, name) for name in names or (name for name in record.names if name not in replaced)]
    informing = [_signal(record, name) for name in context]
    dropped = {_signal(record, name).name for name in ignore}
    signals = {signal.name: signal for signal in (*chosen, *added) if signal.name not in dropped}
    informing += [signal for signal in signals.values() if signal.labels]
    signals |= {signal.name: replace(signal, role=Role.CONTEXT) for signal in informing}
    if len(signals) > MOST_SIGNALS:
        raise InputError(f"{record.source} has {len(signals):,} signals, and the limit is {MOST_SIGNALS:,}.")
    return list(signals.values())


def _signal(record: Record, text: str) -> Signal:
    text = str(text)
    if text in record.blank:
        return Signal(text, "", Role.VALIDATED, (text,))
    for cut in (i for i, letter in enumerate(text) if letter == "-" and text not in record.names):
        with suppress(ValueError):
            first, second = text[:cut].strip(), text[cut + 1 :].strip()
            units = {record.units[record.names.index(name)] for name in (first, second)}
            return Signal(f"{first}-{second}", units.pop() if len(units) == 1 else "", Role.VALIDATED, (first, second))
    return Signal(text, record.units[record.column(text)], Role.VALIDATED, (text,), labels=record.states.get(text, ()))


def choose_rows(record: Record, periods: Sequence[Period], out_of_service: str | None) -> Integers:
    """A history that is longer than needed gives evenly spaced stretches."""
    wanted = np.logical_or.reduce([_within(record, period) for period in periods] or [np.ones(len(record), bool)])
    if out_of_service:
        wanted &= ~Rule.parse(out_of_service).holds(record)
    rows = np.flatnonzero(wanted & ~np.isnan(record.values).all(axis=1))
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"There are {len(rows)} rows to learn from, of {len(record):,} in {record.source}. "
            f"It takes {FEWEST_ROWS}, and thousands are better."
        )
    if record.times is not None:
        rows = rows[np.argsort(record.times[rows], kind="stable")]
    if len(rows) <= MOST_ROWS:
        return rows
    length = MOST_ROWS // _STRETCHES
    return rows[(np.linspace(0, len(rows) - length, _STRETCHES).astype(int)[:, None] + np.arange(length)).ravel()]


def _within(record: Record, period: Period) -> Flags:
    """From the first moment up to, but without, the second. Either may be None."""
    try:
        if record.times is None:
            start, stop = (None if end is None else int(end) for end in period)
            moments: Any = np.arange(len(record))
        else:
            start, stop = (None if end is None else np.datetime64(end, "ms") for end in period)  # type: ignore[assignment]
            moments = record.times
    except (TypeError, ValueError):
        wanted = "row numbers, as the data have no times" if record.times is None else "times such as 2026-03-01T06:00"
        raise InputError(f"Cannot read the period {period!r}. It needs two {wanted}.") from None
    everywhere = np.ones(len(record), bool)
    return (everywhere if start is None else moments >= start) & (everywhere if stop is None else moments < stop)
