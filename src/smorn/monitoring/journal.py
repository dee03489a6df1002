"""Turns what the panels find into events, with names, times and units."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smorn.core.arrays import Flags, Floats, Integers
from smorn.monitoring.events import Event, Moment
from smorn.monitoring.signals import Role, Signal
from smorn.monitoring.watching.cases import Anomaly, Case
from smorn.monitoring.watching.evidence import MEMORY
from smorn.monitoring.watching.findings import Finding
from smorn.monitoring.watching.spells import Spell, Spells

_BRIDGE = 24  # a spell that returns within so many rows is the same one


class Journal:
    """Rows here count those in service, from the monitor's first."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        self._signals = signals
        self._reach = MEMORY + max(signal.frozen_after for signal in signals) + 1
        self._moments: NDArray[Any] = np.empty(0)
        self._first_moment = self._first_row = 0
        self._spells = Spells(_BRIDGE)
        self._after_anomaly = 0
        self.rows = 0

    def memory(self) -> dict[str, Any]:
        moments, spells = self._moments[-self._reach :], list(self._spells.open.values())
        return {"rows": self.rows, "moments": moments, "spells": spells, "after_anomaly": self._after_anomaly}

    def recall(self, memory: Mapping[str, Any]) -> None:
        self.rows, self._moments, self._after_anomaly = memory["rows"], memory["moments"], memory["after_anomaly"]
        self._spells = Spells(_BRIDGE, map(Spell.recalled, memory["spells"]))

    def advance(self, moments: NDArray[Any]) -> None:
        """Take the times or numbers of new rows."""
        earlier = self._moments[-self._reach :] if self.rows else moments[:0]
        self._moments, self._first_moment = np.concatenate([earlier, moments]), self.rows - len(earlier)
        self._first_row, self.rows = self.rows, self.rows + len(moments)

    def of_cases(self, cases: list[Case], members: Integers, owned: Flags) -> Iterator[Event]:
        """The events that changed. Cases that are over are taken off the list."""
        for case in [*cases]:
            start, last, detected = self._date(case, case.start, case.last, case.detected)
            over, signal = case.is_over(self.rows), self._signals[members[case.signal]]
            if case.detected is not None and owned[case.signal]:
                size, margin = case.size * signal.scale, case.uncertainty * signal.scale
                yield from _changed(
                    case,
                    Event(
                        id=f"{case.detected}-sensor-{members[case.first_suspect]}",
                        kind=case.kind,
                        signal=signal.name,
                        start=start,
                        detected=detected,
                        end=last if over else None,
                        size=size,
                        size_interval=(size - margin, size + margin),
                        unit=signal.unit,
                        alternatives=tuple(self._signals[members[j]].name for j in case.alternatives),
                    ),
                )
            if over:
                cases.remove(case)

    def of_spells(self, flags: Flags, values: Floats, anomalies: Sequence[Anomaly]) -> Iterator[Event]:
        """``flags`` has these columns: each signal missing, each constant moved, a process anomaly, a new state."""
        for spell in self._spells.take(flags, self._first_row):
            event = spell.event or self._opening(spell, values[spell.first - self._first_row], anomalies)
            (last,) = self._date(spell, spell.last)
            yield from _changed(spell, replace(event, end=last) if spell.is_over else event)
            if event.kind == "process":
                self._after_anomaly = spell.last + 1

    def _opening(self, spell: Spell, values: Floats, anomalies: Sequence[Anomaly]) -> Event:
        count, moment = len(self._signals), self._moment(spell.first)
        if spell.column < 2 * count:
            signal = self._signals[column := spell.column % count]
            if spell.column < count:
                return Event(
                    f"{spell.first}-missing-{column}", "missing", signal.name, moment, moment, unit=signal.unit
                )
            size, label = float(values[column] - signal.centre), f"{spell.first}-unfamiliar-{column}"
            return Event(label, "unfamiliar", signal.name, moment, moment, size=size, unit=signal.unit)
        if spell.column == 2 * count:
            anomaly = next(each for each in anomalies if each.detected == spell.first)
            start = self._moment(max(anomaly.start, self._after_anomaly))
            involved = tuple(self._signals[j].name for j in anomaly.involved)
            return Event(f"{spell.first}-process", "process", None, start, moment, involved=involved)
        beyond = {
            signal.name: max(signal.low - value, value - signal.high) / (signal.high - signal.low)
            for signal, value in zip(self._signals, values.tolist(), strict=True)
            if signal.is_modelled and signal.role is not Role.WANDERING and (value < signal.low or value > signal.high)
        }
        involved = tuple(sorted(beyond, key=beyond.__getitem__, reverse=True)[:5])
        return Event(f"{spell.first}-unfamiliar", "unfamiliar", None, moment, moment, involved=involved)

    def _moment(self, row: int) -> Moment:
        moment = self._moments[row - self._first_moment]
        return moment if isinstance(moment, np.datetime64) else int(moment)

    def _date(self, finding: Finding, *rows: int | None) -> list[Moment]:
        known = finding.dates
        finding.dates = {row: known[row] if row in known else self._moment(row) for row in rows if row is not None}
        return [0 if row is None else finding.dates[row] for row in rows]


def _changed(finding: Finding, event: Event) -> Iterator[Event]:
    if finding.event != event:
        finding.event = event
        yield event
