"""CSV and its dialects."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from smorn.core.errors import InputError
from smorn.files.tables.dialect import Dialect
from smorn.files.tables.numbers import decimal_mark
from smorn.files.tables.sheet import BLANKS, HEAD_ROWS, LINE, TAG_NAME, Header, Sheet, find_header, is_value
from smorn.files.text import decode, read_text

MOST_COLUMNS, MOST_BYTES, TYPED_FROM_BYTES = 20_000, 8_000_000_000, 1_500_000
Schema = dict[str, float]
_SEPARATORS = "\t;,| "
HEAD_CHARACTERS = 4_000_000


def read_delimited_file(path: Path, dialect: Dialect) -> Sheet:
    return _read_typed(path, dialect) or read_delimited(read_text(path, MOST_BYTES), path.name)


def read_delimited(text: str, source: str) -> Sheet:
    head = "\n".join(text[:HEAD_CHARACTERS].split("\n", 2 * HEAD_ROWS)[: 2 * HEAD_ROWS])
    present = [each for each in _SEPARATORS if each in head or each == _SEPARATORS[0]]
    separator = max(present, key=lambda each: _fitness(_rows(head, each)[0]))
    text = _evenly_spaced(text) if separator == " " else text
    rows, ends = _rows(_evenly_spaced(head) if separator == " " else head, separator)
    header = find_header(rows, source)
    if len(header.names) > MOST_COLUMNS:
        raise InputError(f"{source} has {len(header.names):,} columns, and the limit is {MOST_COLUMNS:,}.")
    skipped = ends[header.end - 1]
    body, notes = _without_cut_row(text.split("\n", skipped)[-1], separator)
    return Sheet(source, header, _cells(body, separator, header, skipped, source), separator, notes)


def _read_typed(path: Path, dialect: Dialect) -> Sheet | None:
    """A large file, with the numbers converted as it is read, or None if it holds anything that its start did not."""
    try:
        with path.open("rb") as file:
            if not TYPED_FROM_BYTES < file.seek(0, io.SEEK_END) <= MOST_BYTES:
                return None
            file.seek(-1, io.SEEK_END)
            ending = file.read()
            file.seek(0)
            start = file.read(HEAD_CHARACTERS // 16) + b"".join(islice(file, HEAD_ROWS))
        head = read_delimited(decode(start[: start.rfind(b"\n") + 1], path), path.name)
        if ending != b"\n" or head.separator == " " or b"\0" in start or head.cells.is_empty():
            return None
        head = replace(head, decimal=dialect.decimal or decimal_mark(head, head.cells.drop(LINE)))
        first = head.cells[LINE][0]
        return replace(head, cells=_typed(path, head, schema_of(head), first, skip_lines=first - 1, glob=False))
    except (OSError, InputError, pl.exceptions.PolarsError):
        return None


def read_piece(content: bytes, like: Sheet, schema: Schema, line: int, path: Path) -> Sheet:
    """Whole lines from further down a file, of which the first has this number."""
    if like.separator != " " and content.endswith(b"\n"):
        with suppress(pl.exceptions.PolarsError):
            return replace(like, cells=_typed(content, like, schema, line), notes=())
    text = decode(content, path)
    body, notes = _without_cut_row(_evenly_spaced(text) if like.separator == " " else text, like.separator)
    return replace(like, cells=_cells(body, like.separator, like.header, line - 1, like.source), notes=notes)


def schema_of(sheet: Sheet) -> Schema:
    """For each column, the share of its cells that are plain numbers. A tag such as 0101 is none."""
    tags = {str(key) for key, name in enumerate(sheet.header.names) if name and TAG_NAME.fullmatch(name)}
    mark = sheet.decimal or "point"
    return {each.name: 0 if each.name in tags else _numeric_share(each, mark) for each in sheet.cells.drop(LINE)}


def _typed(source: Path | bytes, like: Sheet, schema: Schema, line: int, **options: Any) -> pl.DataFrame:
    options |= {"separator": like.separator, "decimal_comma": like.decimal == "comma", "has_header": False}
    options |= {"row_index_name": LINE, "row_index_offset": line}
    types = {name: pl.Float64 if share == 1 else pl.String for name, share in schema.items()}
    try:
        cells = pl.read_csv(source, schema=types, **options)
    except pl.exceptions.ComputeError:  # text among the numbers, further down
        cells = pl.read_csv(source, schema=dict.fromkeys(types, pl.String), **options)
    return _stripped(cells, [name for name, share in schema.items() if share < 0.5])  # numbers are tidied later


def _evenly_spaced(text: str) -> str:
    return re.sub(r"(?m)^ +| +$", "", re.sub(" +", " ", text))


def _numeric_share(column: pl.Series, mark: str) -> float:
    plain = column.str.replace(",", ".", literal=True) if mark == "comma" else column
    grouped = mark == "comma" and column.str.contains(".", literal=True).any()
    return 0.0 if grouped else plain.cast(pl.Float64, strict=False).count() / max(column.count(), 1)


def _stripped(cells: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    text = pl.col(columns).str.strip_chars(BLANKS)
    return cells.with_columns(pl.when(text != "").then(text))


def _rows(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    except csv.Error:  # a cell of absurd length: the wrong separator, or a quote that is never closed
        pass
    return rows, ends


def _fitness(rows: list[list[str]]) -> tuple[bool, float]:
    """A separator fits if it cuts rows of one width, and whole values."""
    body = [row for row in rows if any(row)]
    body = body[len(body) // 2 :][:20]
    if not body:
        return False, 0.0
    width, count = Counter(map(len, body)).most_common(1)[0]
    has_header = any(len(row) >= width - 1 and not all(map(is_value, row)) and len(row) > 1 for row in rows)
    values = sum(any(map(is_value, row)) for row in body)
    return width > 1 and has_header and values > 0, round(count / len(body) - 0.01)


def _without_cut_row(body: str, separator: str) -> tuple[str, tuple[str, ...]]:
    whole, _, last = body.rpartition("\n")
    if whole and last.strip() and last.count(separator) < whole.rpartition("\n")[2].count(separator):
        return whole, (f"The last line, {last[:40]!r}, has too few cells and is left out.",)
    return body, ()


def _cells(body: str, separator: str, header: Header, skipped: int, source: str) -> pl.DataFrame:
    width = len(header.names)
    columns = [str(column) for column in range(width + 1)]  # one more, to catch rows that are too long
    try:
        cells = pl.read_csv(
            (separator.join(columns) + "\n" + body).encode(),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
            row_index_name=LINE,
            row_index_offset=skipped + 1,
        )
    except pl.exceptions.PolarsError:
        odd = (number for number, line in enumerate(body.split("\n"), skipped + 1) if line.count('"') % 2)
        raise InputError(f"{source} has a misplaced quotation mark, near line {next(odd, skipped + 1)}.") from None
    cells = _stripped(cells, columns)
    if len(long := cells.filter(pl.col(columns[-1]).is_not_null())):
        raise InputError(
            f"{source}, line {long[LINE][0]}, has more cells than the header's {width}. "
            f"Put quotes around any value that holds a {separator!r}."
        )
    return cells.drop(columns[-1])
