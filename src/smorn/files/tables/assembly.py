"""From the samples of one or more files to a record."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from smorn.core.alignment import Series, align, duration, parse_duration
from smorn.core.arrays import Floats, Integers
from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.core.states import state_labels
from smorn.files.tables.dialect import Dialect
from smorn.files.tables.layouts import Samples
from smorn.files.tables.sheet import BLANKS

_NO_TIME = np.iinfo(np.int64).min
_HOUR_MS = 3_600_000


@dataclass
class _Signal:
    parts: list[Samples]
    values: pl.Series
    sampled: pl.Series
    """Where there is a cell, good or bad."""
    labels: tuple[str, ...] = ()
    words: dict[str, int] = field(default_factory=dict)


def assemble(files: Sequence[Sequence[Samples]], dialect: Dialect, blank_record: Record) -> Record:
    """``blank_record`` has the source, the layout and the notes so far."""
    source, notes = blank_record.source, list(blank_record.notes)
    signals = {name: _joined(parts) for name, parts in _by_name(files, source).items()}
    blank = tuple(name for name, signal in signals.items() if not signal.values.count())
    for name, signal in signals.items():
        counts = ", ".join(
            f"{word[:30]!r} {f'{n:,} times' if n > 1 else 'once'}" for word, n in [*signal.words.items()][:4]
        )
        if name in blank:
            notes.append(f"{name} is left out: it holds no number" + (f", only {counts}." if counts else "."))
        elif counts:
            notes.append(f"{name} has text, which is read as missing: {counts}.")
    if not any(name not in blank and not signal.labels for name, signal in signals.items()):
        raise InputError(f"{source} has no column of numbers.")
    kept = {name: signal for name, signal in signals.items() if name not in blank}
    record = replace(
        blank_record,
        names=tuple(kept),
        units=tuple(next(filter(None, (part.unit for part in signal.parts)), "") for signal in kept.values()),
        states={name: signal.labels for name, signal in kept.items() if signal.labels},
        words={name: signal.words for name, signal in signals.items() if signal.words},
        blank=blank,
    )
    record = _with_rows(record, list(kept.values()), dialect, notes)
    return replace(record, notes=tuple(notes))


def _by_name(files: Sequence[Sequence[Samples]], source: str) -> dict[str, list[Samples]]:
    named: dict[str, list[Samples]] = {}
    for file in files:
        seen = set()
        for samples in file:
            if samples.name in seen:
                raise InputError(f"{source} has two columns named {samples.name!r}. Give each a name of its own.")
            seen.add(samples.name)
            named.setdefault(samples.name, []).append(samples)
    for name, parts in named.items():
        if len(units := {part.unit for part in parts} - {""}) > 1:
            raise InputError(f"The files give {name} in different units: {' and '.join(sorted(units))}.")
    return named


def _joined(parts: list[Samples]) -> _Signal:
    numbers = pl.concat([part.numbers.rename("") for part in parts], rechunk=False)
    sampled = pl.concat([part.cells.is_not_null().rename("") for part in parts])
    if numbers.count() == sampled.sum():
        return _Signal(parts, numbers, sampled)
    cells = pl.concat([part.cells.cast(pl.String).rename("") for part in parts])
    counts = (
        cells.filter(numbers.is_null())
        .str.strip_chars(BLANKS)
        .replace("", None)
        .drop_nulls()
        .value_counts(name="n")
        .sort("n", "", descending=True)
    )
    words = dict(counts.head(100).rows())
    labels = state_labels(words)
    stated = sum(words[label] for label in labels)
    if numbers.count() or not labels or stated < max(2 * len(labels), len(cells) / 100):
        return _Signal(parts, numbers, sampled, words=words)
    codes = cells.replace_strict(labels, range(len(labels)), default=None, return_dtype=pl.Float64)
    return _Signal(parts, codes, sampled, labels, {word: n for word, n in words.items() if word not in labels})


def _with_rows(record: Record, signals: list[_Signal], dialect: Dialect, notes: list[str]) -> Record:
    clocks = [tuple(id(part.times) for part in signal.parts) for signal in signals]
    if any(part.times is None for signal in signals for part in signal.parts):
        if len(set(clocks)) > 1 or len({len(signal.values) for signal in signals}) > 1 or len(set(clocks[0])) > 1:
            raise InputError("Files without times can be joined only if they all have the same columns.")
        if dialect.step or dialect.hold:
            raise InputError(f"{record.source} has no times, so --step and --hold do not apply.")
        return replace(record, values=_table(signals))
    times = {clock: _milliseconds(signal) for clock, signal in dict(zip(clocks, signals, strict=True)).items()}
    dense = all(_is_dense(signal) for signal in signals)
    if len(times) == 1 and dense and not (dialect.step or dialect.hold):
        return _in_time_order(record, times[clocks[0]], _table(signals), notes)
    series = [_series(times[clock], signal) for clock, signal in zip(clocks, signals, strict=True)]
    if not any(len(each.values) for each in series):
        raise InputError(f"{record.source} has no row with both a time and a reading.")
    if conflicts := sum(int(np.sum((np.diff(t) == 0) & (np.abs(np.diff(v)) > 0))) for t, v in series):
        notes.append(f"{conflicts:,} samples share their signal and time with a later, different one, which is used.")
    step = parse_duration(dialect.step) if dialect.step else None
    aligned = align(series, step, parse_duration(dialect.hold) if dialect.hold else None)
    held = aligned.held if aligned.held.any() else None
    if held is not None or len(aligned.values) != max(len(np.unique(each.times_ms)) for each in series):
        notes.append(
            f"Samples are aligned on a grid of {duration(aligned.step_ms)}, and {aligned.held.mean():.0%} of the "
            "values are held over from an earlier one. --step and --hold change this."
        )
    return replace(record, values=aligned.values, times=aligned.times_ms.view("M8[ms]"), held=held)


def _is_dense(signal: _Signal) -> bool:
    """A column that is mostly empty between its first and last cell is sampled less often, not missing."""
    if (count := signal.sampled.sum()) == len(signal.sampled):
        return True
    rows = signal.sampled.arg_true()
    return count < 3 or (rows.diff() > 1).sum() < count / 2


def _table(signals: list[_Signal]) -> Floats:
    return pl.DataFrame({str(column): signal.values for column, signal in enumerate(signals)}).to_numpy(writable=True)


def _milliseconds(signal: _Signal) -> Integers:
    parts = [part.times.to_physical().rename("") for part in signal.parts if part.times is not None]
    return pl.concat(parts).fill_null(_NO_TIME).to_numpy()


def _series(times: Integers, signal: _Signal) -> Series:
    rows = np.flatnonzero(signal.sampled.to_numpy() & (times != _NO_TIME))
    rows = rows[np.argsort(times[rows], kind="stable")]
    return Series(times[rows], signal.values.to_numpy()[rows])


def _in_time_order(record: Record, times: Integers, values: Floats, notes: list[str]) -> Record:
    if not (timed := times != _NO_TIME).all():
        times, values = times[timed], values[timed]
    steps = np.diff(times)
    if not (steps > 0).all():
        if np.sum(steps < 0) > np.sum(steps > 0):
            times, values = times[::-1], values[::-1]
        rows = pl.DataFrame(values, orient="row").with_columns(time=times).with_row_index()
        order = rows.unique(rows.columns[1:], keep="first", maintain_order=True)["index"].to_numpy()
        if len(order) < len(times):
            notes.append(f"Repeated rows are left out: {len(times) - len(order):,}.")
        if _has_a_clock_set_back(times[order]):
            notes.append("The clock is set back by an hour, and those rows keep their order. --timezone gives UTC.")
        else:
            order = order[np.argsort(times[order], kind="stable")]
        times, values = times[order], values[order]
    return replace(record, values=values, times=times.view("M8[ms]"))


def _has_a_clock_set_back(times: Integers) -> bool:
    """Whether every step back is by an hour, at night, and to a time that had already passed."""
    steps = np.diff(times)
    after = np.flatnonzero(steps < 0) + 1
    if not len(after):
        return False
    by_an_hour = np.abs(steps[after - 1] - np.median(steps) + _HOUR_MS) < 60_000
    return bool(np.all(by_an_hour & (times[after] >= times[0]) & ((times[after] // _HOUR_MS + 1) % 24 <= 4)))
