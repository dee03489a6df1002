"""From files to a record."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from smorn.core import scratch
from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.files.tables import pieces
from smorn.files.tables.assembly import assemble
from smorn.files.tables.binary import PARQUET, WORKBOOKS, read_parquet, read_workbook
from smorn.files.tables.columns import Columns, NoRowsError, classify
from smorn.files.tables.delimited import read_delimited_file
from smorn.files.tables.dialect import Dialect
from smorn.files.tables.layouts import find_samples
from smorn.files.tables.parts import Shelf
from smorn.files.tables.sheet import Sheet
from smorn.monitoring.signals.pace import is_hurried

_AT_ONCE = 2.5  # pieces take a second pass, so an input must be this many times as large as a large table
Location = str | PathLike[str]


def read(
    path: Location | Iterable[Location],
    *more: Location,
    decimal: Literal["point", "comma"] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    good: str | None = None,
    timezone: str | None = None,
    sheet: str | None = None,
    step: str | None = None,
    hold: str | None = None,
) -> Record:
    """Read one or more exports (CSV, Excel or Parquet) as one record. An error names any option that a file needs.

    Args:
        path: A file, or several.
        more: More files.
        decimal: The decimal mark, if numbers such as 1,234 leave it open.
        dates: Which comes first, if dates such as 01/02/2024 leave it open.
        good: What a quality column holds for a good sample, such as ``"0"`` or ``"1,2"``.
        timezone: That of times without an offset, such as ``"Europe/Paris"``, to get them in UTC.
        sheet: The sheet of a workbook that has several tables.
        step: The grid to align on, such as ``"10min"``.
        hold: The longest that a value is held on that grid.
    """
    paths = [path, *more] if isinstance(path, str | PathLike) else [*path, *more]
    return read_files([Path(each) for each in paths], Dialect(decimal, dates, good, timezone, sheet, step, hold))


def read_files(paths: Sequence[Path], dialect: Dialect, step_seconds: float | None = None) -> Record:
    """Rows that come more often than a model's ``step_seconds`` are thinned to that."""
    if not paths:
        raise InputError("Name at least one file of data.")
    try:
        sizes = [pieces.size_of(path) if scratch.is_on_disk() else path.stat().st_size for path in paths]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or paths[0]}: {error.strerror or 'No such file'}.") from None
    is_large = scratch.is_on_disk() and sum(sizes) > _AT_ONCE * scratch.LARGE_BYTES
    tables = (
        _in_pieces(path, dialect)
        if is_large and size > scratch.LARGE_BYTES
        else [classify(_open(path, dialect), dialect)]
        for path, size in zip(paths, sizes, strict=True)
    )
    with scratch.reported():
        file = scratch.temporary_file() if is_large else nullcontext()
    with file as opened:
        return _record(tables, dialect, Shelf(opened), step_seconds)


def from_sheet(sheet: Sheet, dialect: Dialect) -> Record:
    return _record([[classify(sheet, dialect)]], dialect, Shelf(), None)


def _open(path: Path, dialect: Dialect) -> Sheet:
    if path.suffix.lower() in WORKBOOKS:
        return read_workbook(path, dialect.sheet)
    return read_parquet(path) if path.suffix.lower() in PARQUET else read_delimited_file(path, dialect)


def _in_pieces(path: Path, dialect: Dialect) -> Iterator[Columns]:
    if path.suffix.lower() in WORKBOOKS:
        yield classify(_open(path, dialect), dialect)
        return
    survey = classify(sheet := pieces.survey(path), dialect)
    for piece in pieces.pieces(path, replace(sheet, decimal=survey.sheet.decimal)):
        with suppress(NoRowsError):
            yield classify(piece, dialect, survey)


def _record(tables: Iterable[Iterable[Columns]], dialect: Dialect, shelf: Shelf, step_s: float | None) -> Record:
    """Each file is one table, or several pieces."""
    headers, sources, notes, layouts, parts = [], [], [], [], []
    for file in tables:
        for columns in file:
            layout, samples = find_samples(columns, dialect)
            layouts.append(layout)
            notes += columns.notes
            parts.append(shelf.parts(samples))
        headers.append(columns.sheet.header)
        sources.append(columns.sheet.source)
    blank = Record(
        names=(),
        units=(),
        values=np.empty((0, 0)),
        source=sources[0] + (f" and {len(sources) - 1} more" if sources[1:] else ""),
        simulated=any("simulated" in f"{header.title} {header.names[0]}".lower() for header in headers),
        notes=tuple(dict.fromkeys(notes)),
        layout="; ".join(dict.fromkeys(layouts)),
    )
    record = assemble(parts, dialect, blank, shelf)
    if not dialect.step and is_hurried(record, step_s):
        del record
        return assemble(parts, replace(dialect, step=f"{step_s:.3f}s"), blank, shelf)
    return record
