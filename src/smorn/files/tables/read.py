"""From files to a record."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.files.tables.assembly import assemble
from smorn.files.tables.binary import read_parquet, read_workbook
from smorn.files.tables.columns import classify
from smorn.files.tables.delimited import read_delimited_file
from smorn.files.tables.dialect import Dialect
from smorn.files.tables.layouts import find_samples
from smorn.files.tables.sheet import Sheet

Location = str | PathLike[str]
WORKBOOKS, PARQUET = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".parquet", ".pq")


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


def read_files(paths: Sequence[Path], dialect: Dialect) -> Record:
    if not paths:
        raise InputError("Name at least one file of data.")
    return from_sheets([_open(path, dialect) for path in paths], dialect)


def _open(path: Path, dialect: Dialect) -> Sheet:
    if path.suffix.lower() in WORKBOOKS + PARQUET and not path.is_file():
        raise InputError(f"Cannot read {path}: No such file.")
    if path.suffix.lower() in WORKBOOKS:
        return read_workbook(path, dialect.sheet)
    return read_parquet(path) if path.suffix.lower() in PARQUET else read_delimited_file(path, dialect)


def from_sheets(sheets: Sequence[Sheet], dialect: Dialect) -> Record:
    columns = [classify(sheet, dialect) for sheet in sheets]
    layouts, files = zip(*(find_samples(each, dialect) for each in columns), strict=True)
    blank = Record(
        names=(),
        units=(),
        values=np.empty((0, 0)),
        source=sheets[0].source + (f" and {len(sheets) - 1} more" if sheets[1:] else ""),
        simulated=any("simulated" in f"{sheet.header.title} {sheet.header.names[0]}".lower() for sheet in sheets),
        notes=tuple(dict.fromkeys(note for each in columns for note in each.notes)),
        layout="; ".join(dict.fromkeys(layouts)),
    )
    return assemble(files, dialect, blank)
