"""How the plant and the server stand now."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smorn.live.logbook import Entry
from smorn.live.station import Station
from smorn.monitoring.signals.signal import Role
from smorn.reports.document import counted, listed
from smorn.reports.monitoring import sentences


class SignalState(NamedTuple):
    name: str
    unit: str
    state: str
    """An event's kind, or ok, context, unusable or outage."""
    measured: float
    estimate: float
    muted: bool


class SourceState(NamedTuple):
    name: str
    heard: int
    stale: bool
    trouble: str


@dataclass(frozen=True)
class Overview:
    tone: str
    verdict: str
    troubles: list[str]
    """What keeps the server from watching the plant."""
    last_row: int | None
    alarm: bool
    signals: list[SignalState]
    sources: list[SourceState]
    open: list[Entry]


def overview(station: Station) -> Overview:
    with station.reading():
        recent, entries = station.recent, station.logbook.entries(station.plant_time, most_ended=0)
        sources = [
            SourceState(name, link.heard, link.stale is not None, station.troubles.get(name, ""))
            for name, link in station.links.by_name.items()
        ]
        troubles, has_rows = _troubles(station, sources), bool(len(recent.alarm))
        tone, verdict = _verdict(station, entries, troubles)
        is_stale = not has_rows or station.is_stuck or all(source.stale for source in sources)
        last_row = station.rows.closed.last_row if has_rows else None
        signals = _signals(station, entries, is_stale)
        return Overview(tone, verdict, troubles, last_row, bool(recent.alarm[-1:].any()), signals, sources, entries)


def _troubles(station: Station, sources: list[SourceState]) -> list[str]:
    troubles = [station.failure] * bool(station.failure)
    troubles += ["Samples are coming, but their rows do not close. Check the sources' clocks."] * station.is_stuck
    for source in sources:
        if source.stale:
            since = sentences.moment(np.datetime64(source.heard, "ms"))
            troubles.append(
                f"{source.name} has been silent since {since} UTC{source.trouble and ': '}{source.trouble}."
            )
        elif source.trouble:
            troubles.append(f"{source.name}: {source.trouble}.")
    return troubles


def _verdict(station: Station, entries: list[Entry], troubles: list[str]) -> tuple[str, str]:
    recent = station.recent
    if not len(recent.alarm):
        tone, verdict = "watch", "No row has been judged yet."
    elif not recent.in_service[-1]:
        tone, verdict = "watch", "The plant is out of service, so nothing is judged."
    else:
        standing = [entry for entry in entries if station.stands(entry.event) and entry.event.kind != "stale"]
        events = tuple(entry.event for entry in standing if not entry.muted)
        tone, verdict = sentences.verdict(station.model, replace(recent, events=events))
        if muted := [entry.event.signal or "the plant" for entry in standing if entry.muted]:
            verdict = (
                f"{verdict * bool(events)} {counted(len(muted), 'finding')} muted for planned work: {listed(muted)}."
            )
    if troubles:
        return "bad", " ".join(troubles if tone == "good" else [*troubles, verdict])
    return tone, verdict.strip()


def _signals(station: Station, entries: list[Entry], is_stale: bool) -> list[SignalState]:
    recent, states = station.recent, []
    ranked = sentences.by_importance(entry.event for entry in entries)[::-1]
    worst = {event.signal: event for event in ranked if station.stands(event)}
    involved = {name: event for event in ranked if event.kind == "process" for name in event.involved}
    muted = {entry.event.id for entry in entries if entry.muted}
    for column, signal in enumerate(station.model.signals):
        measured, estimate = (
            table[-1, column].item() if len(table) else np.nan for table in (recent.measured, recent.estimates)
        )
        event = worst.get(signal.name) or involved.get(signal.name)
        if signal.role is Role.UNUSABLE or is_stale or not recent.in_service[-1]:
            state = "unusable" if signal.role is Role.UNUSABLE else "stale" if is_stale else "outage"
        elif event and (event.kind != "missing" or np.isnan(measured)):
            state = event.kind
        else:
            state = "spike" if recent.faulty[-1, column] else "context" if signal.role is Role.CONTEXT else "ok"
        states.append(
            SignalState(signal.name, signal.unit, state, measured, estimate, bool(event and event.id in muted))
        )
    return states
