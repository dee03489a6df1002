"""A table with one row per time and one column per signal."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.files.tables.dialect import Dialect
from smorn.files.tables.numbers import read_numbers
from smorn.files.tables.sheet import LINE, Sheet, is_time
from smorn.files.tables.times import from_numbers, parse_times

_TIME_NAME = re.compile(r"(?i)(?:.*[ _])?(?:date|time|date_?time|time_?stamp|t_stamp|ts|epoch|zeit|datum)(?:[ _].*)?|t")
_COUNTER_NAME = re.compile(r"(?i)|#|unnamed: ?\d+|index|idx|id|n[or]?\.?|row|step|pattern|sample|t|time|minute")
_SUMMARY = r"(?i)^(?:grand )?(?:total|sum|summe|average|avg|mean|min|max|minimum|maximum|count)s?:?$"


def read_wide(sheet: Sheet, dialect: Dialect) -> Record:
    sheet = _data_rows(sheet)
    notes = list(sheet.notes)
    times, columns = _time_columns(sheet, dialect)
    if times is not None:
        sheet, times = _timed_rows(sheet, times, notes)
    if not columns:
        raise InputError(f"{sheet.source} has no column of readings.")
    numbers = read_numbers(sheet, columns, dialect)
    if times is None:
        times, numbers = _numeric_times(sheet, numbers)
    blank = tuple(sheet.header.names[int(column.name)] for column in numbers if column.null_count() == len(column))
    numbers = numbers.select(column.name for column in numbers if _is_signal(sheet, column, notes))
    if not numbers.width:
        raise InputError(f"{sheet.source} has no column of numbers.")
    names = [sheet.header.names[int(column)] or f"column_{int(column) + 1}" for column in numbers.columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{sheet.source} has two columns named {twice[0]!r}. Give each a name of its own.")
    units = tuple(sheet.header.units[int(column)] for column in numbers.columns)
    simulated = "simulated" in f"{sheet.header.title} {sheet.header.names[0]}".lower()
    if times is None:
        return Record(
            tuple(names), units, numbers.to_numpy(order="c"), None, sheet.source, simulated, tuple(notes), blank
        )
    table = _in_time_order(numbers.with_columns(time=times), sheet.source, notes)
    values = table.drop("time").to_numpy(order="c")
    return Record(tuple(names), units, values, table["time"].to_numpy(), sheet.source, simulated, tuple(notes), blank)


def _data_rows(sheet: Sheet) -> Sheet:
    """Without empty rows, repeated headers, comments, totals and closing remarks."""
    columns = sheet.cells.drop(LINE).columns
    other = pl.all_horizontal(pl.col(columns).is_null())
    other |= pl.col("0").str.contains(_SUMMARY + r"|^#(?:\s|$)").fill_null(False)
    for row in sheet.header.rows:
        pairs = list(zip(columns, row, strict=False))[:5]
        other |= pl.all_horizontal(pl.col(column).eq_missing(cell or None) for column, cell in pairs)
    cells = sheet.cells.filter(~other)
    while len(columns) > 1 and cells.height and _is_remark(cells.drop(LINE).row(-1)):
        cells = cells.head(-1)
    if not cells.height:
        raise InputError(f"{sheet.source} has a header but no rows of data.")
    return replace(sheet, cells=cells)


def _is_remark(row: tuple[str | None, ...]) -> bool:
    return not any(row[1:]) and not is_time(row[0] or "") and bool(re.search(r"[^\W\d]{2}|--|==|```", row[0] or ""))


def _time_columns(sheet: Sheet, dialect: Dialect) -> tuple[pl.Series | None, list[str]]:
    """The rows' times if a column spells them out, and the columns that hold no times."""
    samples = {column.name: column.drop_nulls().head(20).to_list() for column in sheet.cells.drop(LINE)}
    timed = [column for column, cells in samples.items() if sum(map(is_time, cells)) > len(cells) / 2]
    others = [column for column in samples if column not in timed]
    clocks = [column for column in timed if re.match(r"\d\d?:", samples[column][0])]
    dates = [column for column in timed if column not in clocks]
    if not dates:
        return None, others
    cells = sheet.cells[dates[0]]
    if clocks and not any(":" in cell for cell in samples[dates[0]]):
        cells = cells + " " + sheet.cells[clocks[0]]
    return parse_times(cells, dialect, sheet.source).rename(dates[0]), others


def _timed_rows(sheet: Sheet, times: pl.Series, notes: list[str]) -> tuple[Sheet, pl.Series]:
    untimed = times.is_null()
    if len(unread := (untimed & sheet.cells[times.name].str.contains(r"^\d")).arg_true()):
        cell = sheet.cells[times.name][unread[0]]
        raise InputError(f"{sheet.place(unread[0], times.name)}: {cell!r} is no date that smorn can read.")
    if untimed.any():
        notes.append(
            f"Rows without a time are left out: {untimed.sum()}, from line {sheet.cells[LINE].filter(untimed)[0]}."
        )
    return replace(sheet, cells=sheet.cells.filter(~untimed)), times.drop_nulls()


def _numeric_times(sheet: Sheet, numbers: pl.DataFrame) -> tuple[pl.Series | None, pl.DataFrame]:
    for column in numbers:
        named = _TIME_NAME.fullmatch(sheet.header.names[int(column.name)])
        if named and not column.null_count() and (times := from_numbers(column)) is not None:
            return times, numbers.drop(column.name)
    return None, numbers


def _is_signal(sheet: Sheet, numbers: pl.Series, notes: list[str]) -> bool:
    name, cells = sheet.header.names[int(numbers.name)], sheet.cells[numbers.name]
    words = cells.filter(numbers.is_null()).drop_nulls()
    if numbers.null_count() == len(numbers):
        if name:
            notes.append(
                f"{name} is left out: it holds " + (f"text, such as {words[0]!r}." if len(words) else "nothing.")
            )
        return False
    if _COUNTER_NAME.fullmatch(name) and len(numbers) > 2 and (np.diff(numbers.to_numpy()) > 0).all():
        notes.append(f"{name or 'The unnamed column'} counts the rows, and is no signal.")
        return False
    if len(words):
        counts = words.value_counts(name="count").sort("count", words.name, descending=True).head(4).rows()
        listed = ", ".join(
            f"{word[:30]!r} {count} times" if count > 1 else f"{word[:30]!r} once" for word, count in counts
        )
        notes.append(f"{name} has text, which is read as missing: {listed}.")
    return True


def _in_time_order(table: pl.DataFrame, source: str, notes: list[str]) -> pl.DataFrame:
    steps = table["time"].to_physical().diff().drop_nulls()
    if (steps > 0).all():
        return table
    if (steps < 0).sum() > (steps > 0).sum():
        table = table.reverse()
    ordered = table.unique(maintain_order=True).sort("time", maintain_order=True)
    if (shared := ordered["time"].is_duplicated()).mean() > 0.5:  # type: ignore[operator]
        raise InputError(
            f"{source} has several different rows for most times, such as {ordered['time'].filter(shared)[0]}. "
            "It needs one row per time and one column per signal."
        )
    if ordered.height < table.height:
        notes.append(f"Repeated rows are left out: {table.height - ordered.height}.")
    return ordered
