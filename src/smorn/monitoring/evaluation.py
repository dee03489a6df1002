"""How well a model does on healthy data that it has not seen, with and without injected drifts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from smorn.core.arrays import Floats
from smorn.core.errors import InputError
from smorn.core.progress import Progress, quiet
from smorn.core.threads import one_blas_thread
from smorn.monitoring.injection import EPISODE_ROWS, Episode, smallest_named
from smorn.monitoring.model import Model
from smorn.monitoring.panel import Panel
from smorn.monitoring.result import Result
from smorn.monitoring.signals import Role
from smorn.monitoring.watching.limits import FALSE_ALARMS, Test
from smorn.monitoring.watching.readings import Readings

_DRIFT = 0.25  # standard deviations, for the sensitivities
_FEWEST_ROWS, _MOST_EPISODES, _SENSITIVITY_ROWS = 50, 5, 500


@dataclass(frozen=True)
class Performance:
    """One signal's. Amounts are in its unit, and NaN where they do not apply."""

    signal: str
    unit: str
    role: Role
    error: float
    """The RMS residual."""
    coverage: float
    """The share of readings within the 95% interval."""
    width: float
    """The interval's median width."""
    auto_sensitivity: float = np.nan
    """The share of a drift that shows in its own estimate, and so is hidden."""
    cross_sensitivity: float = np.nan
    """The share that shows in the most affected other estimate, both in standard deviations, until it is named."""
    smallest_drift: float = np.nan
    """The smallest bias that is named, with no other signal, in most trials."""


@dataclass(frozen=True)
class Evaluation:
    signals: tuple[Performance, ...]
    rows: int
    alarm_share: float
    """Of the rows in service, with nothing injected."""
    result: Result
    """The check of the untouched data."""


def evaluate(
    model: Model,
    data: Any,
    *,
    false_alarms: float = FALSE_ALARMS,
    test: Test = "windows",
    out_of_service: str | None = None,
    progress: Progress = quiet,
) -> Evaluation:
    """Measure a model on healthy data that it was not fitted on. The options are those of ``Model.monitor``."""
    result = model.check(data, false_alarms=false_alarms, test=test, out_of_service=out_of_service)
    if (count := int(result.in_service.sum())) < _FEWEST_ROWS:
        raise InputError(f"There are {count} rows in service to evaluate on, and it takes {_FEWEST_ROWS}.")
    signals = [_accuracy(model, result, column) for column in range(len(model.signals))]
    standard, verdicts, _ = Readings(model.signals).take(result.fresh[result.in_service])
    standard[verdicts != 0] = np.nan
    with one_blas_thread():
        for done, panel in enumerate(model.panels):
            progress("Injecting drifts", done, len(model.panels))
            rows = standard.take(panel.members, axis=1)
            for column, found in _injected(model, panel, rows, false_alarms / len(model.panels), test):
                signals[column] = replace(signals[column], **found)
    return Evaluation(tuple(signals), count, float(result.alarm.sum() / count), result)


def _accuracy(model: Model, result: Result, column: int) -> Performance:
    signal, measured = model.signals[column], result.fresh[:, column]
    lower, upper, estimates = result.lower[:, column], result.upper[:, column], result.estimates[:, column]
    if not (scored := ~np.isnan(measured + estimates)).any():
        return Performance(signal.name, signal.unit, signal.role, np.nan, np.nan, np.nan)
    error = np.sqrt(np.mean((measured - estimates)[scored] ** 2))
    coverage, width = np.mean(((lower <= measured) & (measured <= upper))[scored]), np.median((upper - lower)[scored])
    return Performance(signal.name, signal.unit, signal.role, float(error), float(coverage), float(width))


def _injected(
    model: Model, panel: Panel, rows: Floats, false_alarms: float, test: Test
) -> Iterator[tuple[int, dict[str, Any]]]:
    signals = [model.signals[j] for j in panel.members]
    parts = np.array_split(rows, min(max(len(rows) // EPISODE_ROWS, 1), _MOST_EPISODES))
    episodes = [Episode(panel, signals, part, false_alarms, test) for part in parts]
    episodes = [episode for episode in episodes for _ in ("up", "down")]
    sample = rows[:: 1 + len(rows) // _SENSITIVITY_ROWS]
    for j in np.flatnonzero(panel.owned & ~np.isnan(sample).all(axis=0)).tolist():
        present, shift = sample[~np.isnan(sample[:, j])], _DRIFT * (np.arange(len(signals)) == j)
        up, down = (panel.blended(x, panel.knowledge.estimator.estimate(x)) for x in (present + shift, present - shift))
        moved = (up - down).mean(axis=0) / (2 * _DRIFT)
        if signals[j].role is Role.WANDERING:  # its estimate starts from its own last reading
            moved = shift / _DRIFT
        drift = smallest_named(episodes, j) if signals[j].can_drift else None
        found = {"auto_sensitivity": float(moved[j]), "cross_sensitivity": float(np.abs(np.delete(moved, j)).max())}
        yield int(panel.members[j]), found | {"smallest_drift": (drift or np.nan) * signals[j].scale}
