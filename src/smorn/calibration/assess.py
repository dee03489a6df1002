"""Judge every channel of a limits file."""

from dataclasses import replace
from typing import Any, Literal

from smorn.calibration.assessment import Assessment, Status
from smorn.calibration.groups import judge_group
from smorn.calibration.limits import Limits
from smorn.calibration.modelled import judge_by_model
from smorn.calibration.period import Period
from smorn.calibration.readings import Readings, screen
from smorn.calibration.service import in_service
from smorn.calibration.verdict import unjudged
from smorn.core.errors import InputError
from smorn.core.frames import as_record
from smorn.core.record import Record
from smorn.monitoring.model import Model


def assess_calibration(
    data: Any,
    limits: Limits,
    model: Model | None = None,
    *,
    averaging: Literal["parity", "simple"] = "parity",
    filter_rows: int = 12,
    recent: float = 0.25,
    out_of_service: str | None = None,
) -> list[Assessment]:
    """Judge each channel of ``limits``, the worst first.

    Args:
        data: A record or a frame.
        limits: Spans, limits and redundant groups.
        model: Estimates the channels that it validates. Any others are estimated from their groups.
        averaging: How a group's readings are combined.
        filter_rows: Deviations are averaged over so many rows, which takes out noise that is no miscalibration.
        recent: The share of the data, at its end, that the verdict rests on.
        out_of_service: A rule for rows to pass over. By default, the model's.
    """
    if filter_rows < 1 or not 0 < recent <= 1 or averaging not in ("parity", "simple"):
        raise InputError(
            "The filter takes 1 row or more, the recent share is from 0 to 1, and averaging is parity or simple."
        )
    given = as_record(data)
    record = _with_absent_tags(given, limits, model)
    rule = (model.out_of_service if model and out_of_service is None else out_of_service) or ""
    period = Period.of(record, in_service(record, rule, limits), filter_rows, recent)
    channels = screen(record, limits, period, {each.name: each.frozen_after for each in model.signals} if model else {})
    modelled = judge_by_model(model, record, rule, channels, period) if model else {}
    grouped: dict[str, Assessment] = {}
    for label, names in limits.groups.items():
        if len(set(names)) < max(len(names), 2):
            raise InputError(f"The group {label} needs two or more different channels.")
        if any(name not in modelled or modelled[name].status is Status.NOT_ENOUGH_EVIDENCE for name in names):
            grouped |= judge_group(label, {name: channels[name] for name in names}, averaging == "parity", period)
    found = [_choose(each, modelled.get(name), grouped.get(name), given) for name, each in channels.items()]
    return sorted(found, key=lambda each: list(Status).index(each.status))


def _with_absent_tags(record: Record, limits: Limits, model: Model | None) -> Record:
    """Take each tag that the record lacks as an empty column. If it lacks every channel, it is the wrong record."""
    if not len(record):
        raise InputError(f"{record.source} has no rows.")
    known = {*record.names, *record.blank}
    if known.isdisjoint(limits.names):
        record.column(limits.names[0])  # This raises an error that lists the signals that there are.
    inputs = [name for signal in model.signals for name in signal.sources] if model else []
    absent = [name for name in dict.fromkeys([*limits.names, *inputs]) if name not in known]
    return replace(record, blank=(*record.blank, *absent))


def _choose(readings: Readings, modelled: Assessment | None, grouped: Assessment | None, record: Record) -> Assessment:
    """The model decides. Where it cannot, a group may fail a channel but not pass it: it misses a shared drift."""
    name = readings.channel.name
    found = modelled or grouped
    if modelled and modelled.status is Status.NOT_ENOUGH_EVIDENCE and grouped and grouped.is_off:
        found = grouped
    if name not in record.names and name not in record.blank:
        return replace(found or unjudged(readings, "nothing", ""), remark=f"It is not in {record.source}.")
    if found is None:
        raise InputError(f"Nothing estimates {name}. Put it in a group, or give a model that validates it.")
    return found
