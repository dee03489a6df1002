"""Verdicts from a model's estimates."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from smorn.calibration.assessment import Assessment, sentences
from smorn.calibration.period import Period
from smorn.calibration.readings import Readings
from smorn.calibration.suspects import suspects
from smorn.calibration.verdict import judge
from smorn.core.arrays import Flags, Floats
from smorn.core.record import Record
from smorn.monitoring.model import Model
from smorn.monitoring.result import Result
from smorn.monitoring.signals import Role

_MOST_CHECKS = 3  # Each check is a pass over the whole record, so the search for faulty inputs stops after so many.


def judge_by_model(
    model: Model, record: Record, rule: str, channels: Mapping[str, Readings], period: Period
) -> dict[str, Assessment]:
    """Judge the channels that the model validates.

    A monitor leaves a drifting sensor out only once it has named it, and until then the drift shows in the others'
    estimates. So the check is run again with the faulty sensors left out from the first row.
    """
    validated = [each.name for each in model.signals if each.role is Role.VALIDATED and each.name in channels]
    left_out: set[str] = set()
    found: dict[str, Assessment] = {}
    rivals: dict[str, tuple[str, ...]] = {}
    for _ in range(_MOST_CHECKS if validated else 0):
        result = model.check(_plausible(record, channels, left_out, period), out_of_service=rule)
        doubtful = _doubtful(result, record)[period.serving]
        for name in validated:
            estimates = result.estimates[period.serving, result.names.index(name)]
            found[name] = judge(
                channels[name], _trusted(estimates, doubtful, channels[name], period), "the model", period
            )
        named = {each.signal: each for each in result.events if each.signal and each.is_alarm and each.end is None}
        rivals |= {name: event.alternatives for name, event in named.items() if event.alternatives}
        remaining = [name for name in suspects(found.values()) if name not in left_out]
        faulty = set(named) or set(remaining[:1])
        if not set(remaining) - faulty:
            break
        left_out |= faulty
    return {name: _with_rivals(each, rivals.get(name, ())) for name, each in found.items()}


def _plausible(record: Record, channels: Mapping[str, Readings], left_out: Collection[str], period: Period) -> Record:
    """The record without the readings that no estimate should rest on."""
    values = record.values.copy()
    for column, name in enumerate(record.names):
        if name in left_out:
            values[:, column] = np.nan
        elif (readings := channels.get(name)) and name not in record.states:
            values[np.flatnonzero(period.serving)[readings.idle | np.isnan(readings.values)], column] = np.nan
    return replace(record, values=values)


def _doubtful(result: Result, record: Record) -> Flags:
    """The rows of a process anomaly or an unfamiliar state, in which the estimates are not to be trusted."""
    doubtful = np.zeros(len(record), bool)
    moments: Any = np.arange(len(record)) if record.times is None else record.times
    for event in result.events:
        if event.signal is None:
            doubtful |= (moments >= event.start) & (moments <= (moments[-1] if event.end is None else event.end))
    return doubtful


def _trusted(estimates: Floats, doubtful: Flags, readings: Readings, period: Period) -> Floats:
    """A doubtful estimate cannot fail a channel. If the last block agrees with it, the channel still works."""
    trusted, last = np.where(doubtful, np.nan, estimates), slice(-period.filter_rows, None)
    deviations = (readings.values - estimates)[last]
    if abs(np.nansum(deviations)) <= readings.channel.acceptable * np.isfinite(deviations).sum():
        trusted[last] = estimates[last]
    return trusted


def _with_rivals(found: Assessment, rivals: Collection[str]) -> Assessment:
    remark = f"The data cannot rule out {' or '.join(sorted(rivals))} instead." if rivals else ""
    return replace(found, remark=sentences(found.remark, remark))
