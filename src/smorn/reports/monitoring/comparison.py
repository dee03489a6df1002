"""An old model beside the one that would replace it."""

from collections.abc import Iterator

import numpy as np

from smorn.core.record import Record
from smorn.monitoring.fitting.refit import Refit, Trial
from smorn.monitoring.result import Result
from smorn.monitoring.signals.signal import Role, Signal
from smorn.reports.document import Table, amount, listed, number, percent
from smorn.reports.html.page import render
from smorn.reports.inspection import overview
from smorn.reports.monitoring import sentences, tables
from smorn.reports.monitoring.charts import Axis, signal_chart
from smorn.reports.monitoring.pages import provenance

KEY = (
    "Error is the RMS residual in the added period, which only the new model has seen. Drift is the smallest bias that "
    "was named in most trials on held-out rows."
)
_CALM, _DULLER, _MOST_CHARTS, _POINTS = 0.05, 2.1, 4, 3000


def _trials(refit: Refit) -> dict[str, Trial]:
    named = {
        "The earlier history": refit.earlier,
        "The added period": refit.added,
        "Later, seen by neither": refit.later,
    }
    return {name: trial for name, trial in named.items() if trial}


def verdict(refit: Refit) -> tuple[str, str]:
    """Its tone, and the verdict."""
    doubts = [
        f"{name}: {percent(trial.new.alarm.mean())} in alarm, against {percent(trial.old.alarm.mean())} with the old."
        for name, trial in _trials(refit).items()
        if trial.new.alarm.mean() > _CALM + (0 if trial is refit.added else trial.old.alarm.mean())
    ]
    duller = [
        old.name
        for old, new in zip(refit.old.signals, _signals(refit), strict=True)
        if old.detectable_drift and (new.detectable_drift or np.inf) > _DULLER * old.detectable_drift
    ]
    if duller:
        doubts.append(f"It takes over twice as large a drift to be named in {listed(duller)}.")
    later = [f"Of the later rows it says: {sentences.verdict(refit.model, refit.later.new)[1]}"] if refit.later else []
    if doubts:
        return "watch", " ".join(["Look before you switch to the new model.", *doubts, *later])
    return "good", " ".join(["The new model fits the added period, and is about as sensitive as the old one.", *later])


def _signals(refit: Refit) -> list[Signal]:
    """The new model's, in the old one's order."""
    by_name = {signal.name: signal for signal in refit.model.signals}
    return [by_name.get(old.name) or Signal(old.name, old.unit, Role.UNUSABLE, ()) for old in refit.old.signals]


def alarm_table(refit: Refit) -> Table:
    rows = [
        [name, f"{len(trial.old.alarm):,}", *(percent(result.alarm.mean()) for result in trial)]
        for name, trial in _trials(refit).items()
    ]
    return Table(["In alarm", "Rows", "Old", "New"], rows)


def signal_table(refit: Refit) -> Table:
    errors, rows = [_errors(result) for result in refit.added], []
    for pair in zip(refit.old.signals, _signals(refit), strict=True):
        name, role = pair[0].name, " → ".join(dict.fromkeys(each.role.value for each in pair))
        figures = [*(each.get(name, np.nan) for each in errors), *(each.detectable_drift or np.nan for each in pair)]
        rows.append([name, pair[0].unit, role, *map(number, figures)])
    return Table(["Signal", "Unit", "Role", "Old error", "New error", "Old drift", "New drift"], rows, 3)


def notes(refit: Refit) -> list[str]:
    units = dict(zip(refit.old.names, refit.added.old.units, strict=True))
    return [
        f"The earlier readings of {name} are shifted by {amount(size, units[name])}."
        for name, size in refit.offsets.items()
    ]


def _errors(result: Result) -> dict[str, float]:
    squares = result.residuals**2
    with np.errstate(invalid="ignore"):
        errors = np.sqrt(np.nansum(squares, axis=0) / np.sum(~np.isnan(squares), axis=0))
    return dict(zip(result.names, errors.tolist(), strict=True))


def page(refit: Refit, record: Record) -> bytes:
    tone, text = verdict(refit)
    return render(
        "comparison.html",
        title="Old and new model",
        source=record.source,
        simulated=record.simulated or refit.old.provenance.simulated,
        overview=overview(record),
        tone=tone,
        verdict=text,
        alarms=alarm_table(refit),
        signals=signal_table(refit),
        key=KEY,
        notes=[*notes(refit), *tables.model_notes(refit.model)],
        charts=[*_charts(refit.later or refit.added)],
        period="the later rows" if refit.later else "the added period",
        provenance=provenance(record, refit.model, {}),
    )


def _charts(trial: Trial) -> Iterator[dict[str, object]]:
    """Of the signals whose error changed most."""
    old, new = map(_errors, trial)
    changes = {name: abs(np.log(old[name] / new[name])) for name in old if old[name] > 0 and new.get(name, 0) > 0}
    for name in sorted(changes, key=changes.__getitem__, reverse=True)[:_MOST_CHARTS]:
        for age, result in trial._asdict().items():
            events = [event for event in result.events if name == event.signal or name in event.involved]
            data = signal_chart(result, Axis(result), result.names.index(name), events, _POINTS)
            yield {"name": name, "age": age, "data": data}
