"""Each channel's verdict, its zero and span shift, and its trend."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from smorn.calibration import bound as bounds
from smorn.calibration.averaging import group_estimates
from smorn.calibration.limits import Channel, Limits
from smorn.core.arrays import Floats
from smorn.core.errors import InputError
from smorn.core.frames import as_record
from smorn.core.record import Record
from smorn.monitoring.events import Moment
from smorn.monitoring.model import Model
from smorn.monitoring.plausibility import sentinels
from smorn.monitoring.rule import Rule
from smorn.monitoring.signals import Role

_LEAST_EXERCISED = 0.1  # of the span, to tell a span shift from a zero shift
_MOST_BLOCKS, _FEWEST_RECENT = 2000, 20
_HORIZON = 10  # a trend is carried on for at most this many times as long as it was seen


class Status(StrEnum):
    INOPERABLE = "inoperable"
    NEEDS_CALIBRATION = "needs calibration"
    NOT_ENOUGH_EVIDENCE = "not enough evidence"
    ACCEPTABLE = "acceptable"


@dataclass(frozen=True)
class Shift:
    """``deviation = zero + span · (operating point as a share of the span)``, each with half its 99% interval."""

    zero: float
    zero_margin: float
    span: float
    span_margin: float

    @property
    def is_clear(self) -> bool:
        return abs(self.zero) > self.zero_margin or abs(self.span) > self.span_margin


@dataclass(frozen=True)
class Assessment:
    """Amounts are in the channel's unit. A deviation is measured minus estimated."""

    channel: Channel
    unit: str
    basis: str
    status: Status
    bound: bounds.Bound
    """On the recent filtered deviations."""
    remark: str = ""
    exercised: float = 0.0
    """The share of the span between the 1% and 99% quantiles of the operating point."""
    shift: Shift | None = None
    """None if too little of the span was exercised."""
    trend: float | None = None
    """Per day, or per row if there are no times. None if there is no clear one."""
    reaches: tuple[Moment | None, Moment | None] = (None, None)
    """When the bound would reach the acceptable and the allowable limit, if it has not yet."""
    history: tuple[NDArray[Any], Floats, Floats] | None = None
    """The filtered moments, operating points and deviations."""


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
    record = as_record(data)
    clock = _Clock(record)
    rule = model.out_of_service if model and out_of_service is None else out_of_service
    serving = ~Rule.parse(rule).holds(record) if rule else np.ones(len(record), bool)
    estimates = _from_groups(record, limits, averaging) | (_from_model(record, model, rule) if model else {})
    assessments = []
    for name in limits.names:
        channel, (measured, unit) = limits.channel(name), _readings(record, name)
        if name not in estimates:
            raise InputError(f"Nothing estimates {name}. Put it in a group, or give a model that validates it.")
        estimated, basis, remark = estimates[name]
        rows = serving & ~np.isnan(measured - estimated)
        series = (bounds.filtered(each[rows], filter_rows) for each in (clock.days, estimated, measured - estimated))
        first_recent = -min(max(round(recent * len(record)), _FEWEST_RECENT * filter_rows), len(record))
        assessments.append(_assess(channel, unit, basis, remark, _History(*series), clock, clock.days[first_recent]))
    return sorted(assessments, key=lambda each: list(Status).index(each.status))


class _History(NamedTuple):
    """Filtered."""

    days: Floats
    points: Floats
    deviations: Floats

    def since(self, day: float) -> "_History":
        return _History(*(each[self.days >= day] for each in self))


class _Clock:
    """Days since 1970 or, if there are no times, rows."""

    def __init__(self, record: Record) -> None:
        if not len(record):
            raise InputError(f"{record.source} has no rows.")
        times, self._timed = record.times, record.times is not None
        self.days = (
            np.arange(float(len(record))) if times is None else times.astype("M8[ms]").astype(float) / 86_400_000
        )

    def moments(self, days: Floats | float) -> NDArray[Any]:
        return np.rint(np.asarray(days) * 86_400).astype("M8[s]") if self._timed else np.rint(days).astype(int)


_Estimates = dict[str, tuple[Floats, str, str]]


def _readings(record: Record, name: str) -> tuple[Floats, str]:
    if name in record.blank or name in record.states:
        return np.full(len(record), np.nan), ""
    values = record.values[:, column := record.column(name)]
    unusable = np.isnan(values) if record.held is None else np.isnan(values) | record.held[:, column]
    return np.where(unusable | sentinels(values), np.nan, values), record.units[column]


def _from_groups(record: Record, limits: Limits, averaging: str) -> _Estimates:
    estimates: _Estimates = {}
    for label, names in limits.groups.items():
        if len(set(names)) < max(len(names), 2):
            raise InputError(f"The group {label} needs two or more different channels.")
        readings = np.column_stack([_readings(record, name)[0] for name in names])
        accuracies = np.array([limits.channel(name).accuracy for name in names]) if averaging == "parity" else None
        basis = f"the {'parity-space' if averaging == 'parity' else 'simple'} average of the rest of {label}"
        remark = "Two channels cannot show which of them is off." * (len(names) == 2)
        estimates |= {
            name: (own, basis, remark) for name, own in zip(names, group_estimates(readings, accuracies).T, strict=True)
        }
    return estimates


def _from_model(record: Record, model: Model, rule: str | None) -> _Estimates:
    result, estimates = model.check(record, out_of_service=rule or ""), {}
    doubtful = np.zeros(len(record), bool)  # in a new state or a process anomaly, the estimates are not to be trusted
    moments: Any = np.arange(len(record)) if record.times is None else record.times
    for event in result.events:
        if event.signal is None:
            doubtful |= (moments >= event.start) & (moments <= (moments[-1] if event.end is None else event.end))
    for signal, estimated in zip(model.signals, result.estimates.T, strict=True):
        if signal.role is Role.VALIDATED:
            rivals = {
                name
                for each in result.events
                if each.signal == signal.name and each.end is None
                for name in each.alternatives
            }
            remark = f"The data cannot rule out {' or '.join(sorted(rivals))} instead." if rivals else ""
            estimates[signal.name] = np.where(doubtful, np.nan, estimated), "the model", remark
    return estimates


def _assess(
    channel: Channel, unit: str, basis: str, remark: str, whole: _History, clock: _Clock, since: float
) -> Assessment:
    recent = whole.since(since)
    bound = bounds.tolerance_bound(recent.deviations)
    if not np.isfinite(bound.margin):
        return Assessment(channel, unit, basis, Status.NOT_ENOUGH_EVIDENCE, bound, "It has too few recent readings.")
    fits = [_regress(each, channel) for each in (recent, whole)]  # what is plain lately comes first
    shift = next((each for each, _ in fits if each and each.is_clear), fits[1][0])
    trend, horizon = fits[0][1] or fits[1][1], _HORIZON * np.ptp((recent if fits[0][1] else whole).days)
    reaches: list[Any] = [None, None]
    for index, limit in enumerate((channel.acceptable, channel.allowable)):
        if trend and bound.worst <= limit:
            wait = (limit - bound.margin - np.sign(trend) * bound.mean) / abs(trend)
            reaches[index] = clock.moments(whole.days[-1] + wait)[()] if wait < horizon else None
    days, points, deviations = (each[:: -(1 + len(each) // _MOST_BLOCKS)][::-1] for each in whole)
    found = (
        _exercised(whole, channel),
        shift,
        trend,
        (reaches[0], reaches[1]),
        (clock.moments(days), points, deviations),
    )
    return Assessment(channel, unit, basis, _status(bound, channel), bound, remark, *found)


def _exercised(history: _History, channel: Channel) -> float:
    ends = np.clip(np.quantile(history.points, [0.01, 0.99]), channel.low, channel.high)
    return float(np.ptp(ends) / (channel.high - channel.low))


def _status(bound: bounds.Bound, channel: Channel) -> Status:
    if bound.worst <= channel.acceptable:
        return Status.ACCEPTABLE
    if bound.margin >= channel.acceptable >= abs(bound.mean):  # even a perfect channel could not have passed
        return Status.NOT_ENOUGH_EVIDENCE
    return Status.INOPERABLE if bound.worst > channel.allowable else Status.NEEDS_CALIBRATION


def _regress(history: _History, channel: Channel) -> tuple[Shift | None, float | None]:
    """The shift as it stands now, and the trend, fitted together so that neither is taken for the other."""
    ages, deviations = history.days - history.days[-1], history.deviations
    shares = (history.points - channel.low) / (channel.high - channel.low)
    moved = _exercised(history, channel) >= _LEAST_EXERCISED
    design = np.column_stack([np.ones(len(ages)), ages, shares][: 2 + moved])
    coefficients = np.linalg.lstsq(design, deviations)[0]
    left = deviations - design @ coefficients
    count = max(bounds.independent_count(left), design.shape[1] + 1)
    variances = np.linalg.pinv(design.T @ design).diagonal() * (left @ left) / (count - design.shape[1])
    margins = stdtrit(count - design.shape[1], 0.995) * np.sqrt(variances)
    shift = Shift(*map(float, (coefficients[0], margins[0], coefficients[2], margins[2]))) if moved else None
    return shift, float(coefficients[1]) if abs(coefficients[1]) > margins[1] else None
