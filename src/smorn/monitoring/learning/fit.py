"""From a history to a model."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from smorn.core.arrays import Floats, Integers
from smorn.core.errors import InputError, check_seed
from smorn.core.frames import as_record
from smorn.core.progress import Progress, quiet
from smorn.core.record import Record
from smorn.core.runs import longest_runs
from smorn.core.threads import one_blas_thread
from smorn.core.version import VERSION
from smorn.monitoring.learning.history import Period, choose_rows, choose_signals
from smorn.monitoring.learning.knowledge import LEARNERS, Method
from smorn.monitoring.learning.lesson import Lesson
from smorn.monitoring.model import Model, Provenance, SetAside
from smorn.monitoring.signals import Sources


def fit(
    data: Any,
    *,
    signals: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    differences: Sequence[str] = (),
    context: Sequence[str] = (),
    periods: Sequence[Period] = (),
    out_of_service: str | None = None,
    method: Method = "blend",
    seed: int = 0,
    progress: Progress = quiet,
) -> Model:
    """Learn how the signals of a healthy plant move together.

    Args:
        data: A record, a pandas or Polars frame, or an array, with rows in time order.
        signals: The signals to use. By default, all.
        ignore: Signals to leave out.
        differences: Such as ``"outlet-inlet"``. Unless ``signals`` is given, each replaces its two sources.
        context: Signals that inform the estimates but are never blamed, such as the weather and set points.
        periods: Pairs of times (or rows, if there are no times) to learn from, each without its end. By default, all.
        out_of_service: A rule such as ``"power < 5"``. Such rows are neither learned from nor judged.
        method: ``"blend"``, or one of the classical ``"autoassociative"``, ``"aakr"``, ``"mset"`` and ``"pca"``.
        seed: The same seed gives the same model.
        progress: Told how far the work is.
    """
    if method not in LEARNERS:
        raise InputError(f"There is no method {method!r}. Use {', '.join(LEARNERS)}.")
    check_seed(seed)
    record = as_record(data)
    names, ignored, added, informing = map(_listed, (signals, ignore, differences, context))
    chosen = choose_signals(record, names, ignored, added, informing)
    rows = choose_rows(record, periods, out_of_service)
    sources = Sources(chosen)
    read = sources.read(record)
    values, missing = sources.fresh(record, read)[rows], np.isnan(read[rows])
    if record.held is not None:
        holds = longest_runs(np.isnan(values) & ~missing).tolist()
        chosen = [replace(signal, held_rows=hold) for signal, hold in zip(chosen, holds, strict=True)]
    settings = {"signals": names, "ignore": ignored, "differences": added, "context": informing, "method": method}
    extras = {"periods": [list(map(str, period)) for period in periods], "out_of_service": out_of_service, "seed": seed}
    provenance = _provenance(record, rows, [signal.name for signal in chosen], values, {**settings, **extras})
    with one_blas_thread():
        lesson = Lesson(chosen, values, missing, seed, progress)
        panels = lesson.learn(method)
    set_aside = tuple(
        SetAside(chosen[column].name, reason, count, _moment(record, rows[first]))
        for column, reason, count, first in sorted(lesson.set_aside)
    )
    return Model(
        tuple(lesson.signals), panels, record.names, _step(record, rows), out_of_service, set_aside, provenance
    )


def _listed(names: Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(map(str, names))


def _moment(record: Record, row: int) -> str:
    return f"row {row}" if record.times is None else str(record.times[row].astype("M8[s]"))


def _step(record: Record, rows: Integers) -> float | None:
    if record.times is None:
        return None
    steps = np.diff(record.times[rows]) / np.timedelta64(1, "s")
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else None


def _provenance(
    record: Record, rows: Integers, names: list[str], values: Floats, settings: dict[str, Any]
) -> Provenance:
    data = hashlib.sha256(msgspec.json.encode(names))
    data.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
    if record.times is not None:
        data.update(record.times[rows].astype("M8[ms]").astype("<i8").tobytes())
    period = None if record.times is None else (_moment(record, rows[0]), _moment(record, rows[-1]))
    digest = hashlib.sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()
    return Provenance(record.source, record.simulated, len(rows), period, settings, data.hexdigest(), digest, VERSION)
