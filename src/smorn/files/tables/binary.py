"""Excel workbooks and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from smorn.core.errors import InputError
from smorn.files.tables.sheet import HEAD_ROWS, LINE, Header, Sheet, find_header, name_and_unit

WORKBOOKS, PARQUET = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".parquet", ".pq")
_MOST_UNPACKED_BYTES = 2_000_000_000


def read_workbook(path: Path, wanted: str | None) -> Sheet:
    """The named sheet, or else the only one that holds a table of readings."""
    import zipfile

    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
                    raise InputError(f"{path} unpacks to over 2 GB. Export it as CSV or Parquet.")
        book = fastexcel.read_excel(path)
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{path} has no sheet {wanted!r}. It has: {', '.join(book.sheet_names)}.")
        found, errors = {}, []
        for name in book.sheet_names if wanted is None else [wanted]:
            texts, numbers = (
                book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
                for kind in ("string", "float")
            )
            try:
                found[name] = _sheet(texts, numbers, path.name)
            except InputError as error:
                errors.append(error)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook: {str(error).splitlines()[0]}") from None
    if not found:
        raise errors[0] if errors else InputError(f"{path} has no sheet.")
    largest, *others = sorted(found, key=lambda name: -found[name].cells.height)
    if any(found[name].cells.height > found[largest].cells.height / 3 for name in others):
        raise InputError(f"{path} has tables on the sheets {', '.join(found)}. Choose one with --sheet.")
    return found[largest]


def _sheet(texts: pl.DataFrame, numbers: pl.DataFrame, source: str) -> Sheet:
    """A number's text is rounded, so it is written out again from the number."""
    columns = [
        text.zip_with(
            text.cast(pl.Float64, strict=False).is_null() | exact.is_null(),
            exact.cast(pl.String).str.strip_suffix(".0"),
        )
        .str.strip_chars()
        .replace("", None)
        .rename(str(index))
        for index, (text, exact) in enumerate(zip(texts, numbers, strict=True))
    ]
    cells = pl.DataFrame(columns)
    header = find_header(cells.head(HEAD_ROWS).fill_null("").rows(), source)
    return Sheet(source, header, cells.with_row_index(LINE, 1).slice(header.end), "")


def parquet_shape(path: Path) -> tuple[int, int]:
    with _parquet(path) as table:
        return table.select(pl.len()).collect().item(), len(table.collect_schema())


@contextmanager
def _parquet(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read {path} as Parquet: {str(error).splitlines()[0]}") from None


def read_parquet(path: Path, first: int = 0, rows: int | None = None) -> Sheet:
    with _parquet(path) as whole:
        count = len(whole.collect_schema())
        width = max(count // 8 if rows else count, 1)  # a piece of all columns at once takes much more memory
        groups = [whole.select(pl.nth(range(i, min(i + width, count)))) for i in range(0, count, width)]
        table = pl.DataFrame([column for group in groups for column in group.slice(first, rows).collect()])
    table = table.select(column for column in table if not column.dtype.is_nested() and column.dtype != pl.Binary)
    if not table.height or not table.width:
        raise InputError(f"{path} holds no rows of readings.")
    names, units = zip(*(name_and_unit(name.replace("__index_level_0__", "")) for name in table.columns), strict=True)
    cells = pl.DataFrame([_plain(column).rename(str(index)) for index, column in enumerate(table)])
    return Sheet(path.name, Header("", names, units, (), 0), cells.with_row_index(LINE, first + 1), "")


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64)
    if column.dtype == pl.Datetime:
        return column.to_physical().cast(pl.Datetime(column.dtype.time_unit)).dt.cast_time_unit("ms")  # type: ignore[attr-defined]
    return column.dt.total_seconds().cast(pl.Float64) if column.dtype == pl.Duration else column.cast(pl.String)
