"""CSV and its dialects."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import polars as pl

from smorn.core.errors import InputError
from smorn.files.tables.sheet import LINE, Header, Sheet, find_header, is_value

MOST_COLUMNS = 20_000
_SEPARATORS = "\t;,| "
_HEAD_ROWS, _HEAD_CHARACTERS = 300, 4_000_000


def read_delimited(text: str, source: str) -> Sheet:
    head = text[:_HEAD_CHARACTERS]
    separator = max(_SEPARATORS, key=lambda each: _fitness(_rows(head, each)[0]))
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", re.sub(" +", " ", text))
    rows, ends = _rows(text[:_HEAD_CHARACTERS], separator)
    header = find_header(rows, source)
    if len(header.names) > MOST_COLUMNS:
        raise InputError(f"{source} has {len(header.names):,} columns, and the limit is {MOST_COLUMNS:,}.")
    skipped = ends[header.end - 1]
    body, notes = _without_cut_row(text.split("\n", skipped)[-1], separator)
    return Sheet(source, header, _cells(body, separator, header, skipped, source), separator, notes)


def _rows(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, _HEAD_ROWS):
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
    cells = cells.with_columns(pl.exclude(LINE).str.strip_chars(' \t\xa0"').replace("", None))
    if len(long := cells.filter(pl.col(columns[-1]).is_not_null())):
        raise InputError(
            f"{source}, line {long[LINE][0]}, has more cells than the header's {width}. "
            f"Put quotes around any value that holds a {separator!r}."
        )
    return cells.drop(columns[-1])
