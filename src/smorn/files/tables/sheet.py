"""A table's cells as text, with its header found among titles and unit rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import polars as pl

from smorn.core.errors import InputError

LINE = "line"
"""The column that holds each row's line in the file. The others are named by position: "0", "1", ..."""

BLANKS = ' \t\xa0"'
HEAD_ROWS = 300
"""The header is sought in so many rows."""

TAG_NAME = re.compile(
    r"(?i)(?:tag|var|variable|point|signal|sensor|item|channel|asset|metric|parameter)?[ _]?(?:name|id|path)?"
)
_NUMBER = re.compile(r"""[='"(]*[-+−]?\s?[.,]?\d[\d.,'’\s]*(?:[eEdD][-+]?\d+)?\s?[%)"-]?""")
_TIME = re.compile(
    r"(?:[^\W\d]+\.?,? )?(?:\d{1,4}[-/. ]+(?:\d\d?|[^\W\d]{3,10})[-/., ]+\d{1,4}|[^\W\d]{3,10}\.? \d\d?,? \d{4})"
    r"(?:\.?,?[ T_:]+\d.*)?|\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?|\d{8}T\d{4}.*"
)
_BRACKETED = re.compile(r"(.*\S)\s*\[([^\[\]]*)\]|(.*\S)\s+\(((?:[^()]|\([^()]*\)){1,14})\)")
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[°%/²³µ].*|[kMGm]?(?:W|Wh|V|A|Pa|Hz|g|m|s|J|N|VAr|l|L)|m?bar[ag]?|psi[ag]?|deg ?[CF]?|"
    r"[CFKt-]|rpm|RPM|pp[mb]|gpm"
)


class NoHeaderError(InputError):
    """The file is no table with a header line. It may still be a file of patterns."""


@dataclass(frozen=True)
class Header:
    title: str
    names: tuple[str, ...]
    units: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    """The rows of names and units as written, which joined files repeat."""
    end: int
    """The index of the first row below it."""
    above: tuple[str, ...] = ()
    """The row just above, which may name groups of columns."""


@dataclass(frozen=True)
class Sheet:
    source: str
    header: Header
    cells: pl.DataFrame
    """Strings, with null for an empty cell, or numbers and times where the format says what they are."""
    separator: str
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    """The decimal mark, once it is known."""

    def place(self, row: int, column: str) -> str:
        return f"{self.source}, line {self.cells[LINE][row]}, column {self.header.names[int(column)]!r}"


def is_time(cell: str) -> bool:
    return len(cell) < 60 and bool(_TIME.fullmatch(cell)) and not re.fullmatch(r"\d+(?:[. ]\d{3})+|[\d ]+", cell)


def is_value(cell: str) -> bool:
    return (len(cell) < 60 and bool(_NUMBER.fullmatch(cell))) or is_time(cell)


def name_and_unit(cell: str) -> tuple[str, str]:
    match = _BRACKETED.fullmatch(cell := " ".join(normalize("NFC", cell).split()))
    return (match[1] or match[3], match[2] or match[4] or "") if match else (cell, "")


def find_header(rows: Sequence[Sequence[str]], source: str) -> Header:
    """Find the header among a table's first rows: the fullest row above the first row of data."""
    first = _first_data_row(rows, source)
    fullness = [len(set(filter(None, row))) - (row[0].startswith("#") / 2 if row else 0) for row in rows[:first]]
    width = max(len(row) - next((i for i, cell in enumerate(row[::-1]) if cell), len(row)) for row in rows[first:][:5])
    if not fullness or max(sum(map(bool, row)) for row in rows[:first]) < min(width, max(1.5, width / 2)):
        raise NoHeaderError(f"{source} has no header line that names its columns. Add one above the numbers.")
    at = fullness.index(max(fullness))
    end = next((i for i in range(at + 1, first) if any(map(is_value, rows[i])) and not _is_units(rows[i])), first)
    unit_row = next((row for row in rows[at + 1 : end] if _is_units(row)), ())
    names, units = [], []
    for column, cell in enumerate(rows[at]):
        name, unit = name_and_unit(cell)
        names.append(name.lstrip("# ") if column == 0 and len(name) > 1 else name)
        units.append((unit or (unit_row[column].strip("[]()") if column < len(unit_row) else "")).strip().strip("-"))
    written = [" ".join(cell.split()) for cell in rows[at]]  # "flow (A)" and "flow (B)" have no units
    twice = {name for name in names if names.count(name) > 1}
    units = ["" if name in twice else unit for name, unit in zip(names, units, strict=True)]
    names = [whole if name in twice else name for name, whole in zip(names, written, strict=True)]
    title = " ".join(cell for row in rows[:at] for cell in row if cell)
    return Header(
        title,
        tuple(names),
        tuple(units),
        tuple(tuple(row) for row in rows[at:end] if any(row)),
        end,
        tuple(rows[at - 1]) if at else (),
    )


def _first_data_row(rows: Sequence[Sequence[str]], source: str) -> int:
    filled = [row for row in rows if any(row)]
    if not filled:
        raise InputError(f"{source} is empty.")
    body = filled[len(filled) // 2 :][:30]
    width = max(map(len, body))
    columns = [[row[i] for row in body if i < len(row) and row[i]] for i in range(width)]
    timed = [i for i, cells in enumerate(columns) if sum(map(is_time, cells)) > len(cells) / 2]
    valued = [i for i, cells in enumerate(columns) if sum(map(is_value, cells)) > len(cells) / 2]
    for index, row in enumerate(rows):
        cells = [*row, *[""] * width]
        if timed:
            is_data = is_time(cells[timed[0]]) and sum(map(bool, row)) > 1
        else:
            values = sum(is_value(cells[i]) for i in valued)
            is_data = values > len(valued) / 2 and not (index == 0 and _counts_columns(row))
        if is_data:
            return index
    raise (NoHeaderError if re.search(r"\d\s+-?\d", filled[-1][0]) else InputError)(
        f"{source} holds no rows of numbers."
    )


def _counts_columns(row: Sequence[str]) -> bool:
    numbered = [cell for cell in row if cell.isdecimal()]
    counting = [[str(start + i) for i in range(len(numbered))] for start in (0, 1)]
    return len(numbered) >= max(3, len(row) - 1) and numbered in counting


def _is_units(row: Sequence[str]) -> bool:
    cells = [cell for cell in row if cell and cell.upper() not in ("N/A", "#N/A")]
    short = all(len(cell) < 25 for cell in cells)
    return short and 3 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= max(len(cells), 1)
