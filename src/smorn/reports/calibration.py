"""The calibration report: its table, its sentences and its files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from smorn.calibration.assessment import Assessment, Status, sentences
from smorn.calibration.shift import LEAST_EXERCISED
from smorn.core.record import Record
from smorn.monitoring.model import Model
from smorn.reports.document import Table, amount, listed, number, percent
from smorn.reports.html.page import packed, render
from smorn.reports.inspection import overview
from smorn.reports.monitoring.pages import provenance
from smorn.reports.spreadsheet import to_csv

FILES = ("report.html", "calibration.csv")
KEY = (
    "Mean, bound and limits are in % of span. With 95% confidence, 95% of the recent filtered deviations are no larger "
    "than the bound. 'Used' is how much of the span was exercised. 'Due' is when the trend would take the bound to the "
    "next limit."
)


def verdict(assessments: Sequence[Assessment]) -> tuple[str, str]:
    names = {status: [each.channel.name for each in assessments if each.status is status] for status in Status}
    leads = {
        Status.INOPERABLE: "Inoperable",
        Status.NEEDS_CALIBRATION: "Calibrate",
        Status.NOT_ENOUGH_EVIDENCE: "Not enough evidence",
    }
    parts = [f"{lead}: {listed(names[status], 12)}." for status, lead in leads.items() if names[status]]
    tone = "bad" if names[Status.INOPERABLE] or names[Status.NEEDS_CALIBRATION] else "watch" if parts else "good"
    return tone, " ".join([*parts, f"Acceptable: {len(names[Status.ACCEPTABLE])} of {len(assessments)}."])


def table(assessments: Sequence[Assessment]) -> Table:
    rows = []
    for each in assessments:
        amounts = each.bound.mean, each.bound.worst, each.channel.acceptable, each.channel.allowable
        mean, bound, *limits = (number(_of_span(each, value)) for value in amounts)
        due = next((_day(moment) for moment in each.reaches if moment is not None), "")
        rows.append([each.channel.name, each.status.value, mean, bound, "/".join(limits), percent(each.exercised), due])
    return Table(["Channel", "Status", "Mean", "Bound", "Limits", "Used", "Due"], rows, 2)


def remarks(assessments: Sequence[Assessment]) -> list[str]:
    """Each remark once, after the channels that it is about. The table has no room for them."""
    about: dict[str, list[str]] = {}
    for each in assessments:
        about.setdefault(each.remark, []).append(each.channel.name)
    return [f"{listed(names, 12)}: {remark}" for remark, names in about.items() if remark]


def files(
    assessments: Sequence[Assessment], record: Record, model: Model | None, settings: Mapping[str, Any]
) -> Iterator[tuple[str, bytes]]:
    simulated, (tone, text) = record.simulated or bool(model and model.provenance.simulated), verdict(assessments)
    channels = [{"name": each.channel.name, "text": _text(each, record), "data": _chart(each)} for each in assessments]
    about = {"source": record.source, "simulated": simulated, "overview": overview(record), "data_notes": record.notes}
    content = {"tone": tone, "verdict": text, "table": table(assessments), "key": KEY, "channels": channels}
    origin = provenance(record, model, settings)
    yield "report.html", render("calibration.html", title="Calibration", provenance=origin, **about, **content)
    rows = pl.DataFrame([_fields(each) for each in assessments], infer_schema_length=None)
    yield "calibration.csv", to_csv(rows, simulated)


def _of_span(each: Assessment, value: Any) -> Any:
    return 100 * value / each.channel.width


def _day(moment: Any) -> str:
    return str(moment.astype("M8[D]")) if isinstance(moment, np.datetime64) else f"row {moment}"


def _text(each: Assessment, record: Record) -> str:
    verb = {Status.NEEDS_CALIBRATION: "", Status.NOT_ENOUGH_EVIDENCE: "has "}.get(each.status, "is ")
    if np.isnan(each.bound.mean):
        return f"{verb}{each.status}. {each.remark}"
    deviation = amount(each.bound.mean, each.unit)
    if np.isfinite(each.bound.margin):
        deviation = f"{number(each.bound.mean)} ± {amount(each.bound.margin, each.unit)}"
    lead = f"{verb}{each.status}: against {each.basis} it lately deviates by {deviation}."
    return sentences(lead, _shift(each), _trend(each, record), each.remark)


def _shift(each: Assessment) -> str:
    if each.shift is None and each.exercised >= LEAST_EXERCISED:
        return "Too little of the span was exercised since its last step to tell a zero from a span shift."
    if each.shift is None:
        return f"Only {percent(each.exercised)} of the span was exercised, so a span shift would not show."
    shifts = {"zero": (each.shift.zero, each.shift.zero_margin), "span": (each.shift.span, each.shift.span_margin)}
    clear = [
        f"a {kind} shift of {number(_of_span(each, x))}%" for kind, (x, margin) in shifts.items() if abs(x) > margin
    ]
    if not clear and abs(each.bound.mean) > each.bound.margin:
        return f"The {percent(each.exercised)} of the span that was exercised cannot tell a zero from a span shift."
    shown = listed(clear) or "no clear zero or span shift"
    return f"Over the {percent(each.exercised)} of the span that was exercised, it shows {shown}."


def _trend(each: Assessment, record: Record) -> str:
    if not each.trend:
        return ""
    limits = zip(("acceptable", "allowable"), each.reaches, strict=True)
    dates = listed(f"the {name} limit on {_day(moment)}" for name, moment in limits if moment is not None)
    rate = f"It moves by {amount(each.trend, each.unit)} a {'row' if record.times is None else 'day'}"
    return f"{rate}, and would reach {dates}." if dates else f"{rate}."


def _chart(each: Assessment) -> dict[str, object] | None:
    if each.history is None:
        return None
    moments, points, deviations = each.history
    acceptable, allowable = _of_span(each, each.channel.acceptable), _of_span(each, each.channel.allowable)
    return {
        "timed": moments.dtype.kind == "M",
        "x": packed(moments),
        "points": packed(_of_span(each, points - each.channel.low)),
        "deviations": packed(_of_span(each, deviations)),
        "acceptable": acceptable,
        "allowable": allowable,
        "reach": 1.15 * max(allowable, float(np.abs(_of_span(each, deviations)).max())),
    }


def _fields(each: Assessment) -> dict[str, object]:
    acceptable, allowable = (None if moment is None else _day(moment) for moment in each.reaches)
    return {
        "channel": each.channel.name,
        "status": each.status.value,
        "unit": each.unit or None,
        "mean": each.bound.mean if np.isfinite(each.bound.mean) else None,
        "bound": each.bound.worst if np.isfinite(each.bound.worst) else None,
        "acceptable": each.channel.acceptable,
        "allowable": each.channel.allowable,
        "span_exercised": each.exercised,
        "zero_shift": each.shift and each.shift.zero,
        "span_shift": each.shift and each.shift.span,
        "trend": each.trend,
        "reaches_acceptable": acceptable,
        "reaches_allowable": allowable,
        "basis": each.basis,
        "remark": each.remark or None,
    }
