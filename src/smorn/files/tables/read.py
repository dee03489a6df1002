"""From a file to a record."""

from os import PathLike
from pathlib import Path
from typing import Literal

from smorn.core.record import Record
from smorn.files.tables.delimited import read_delimited
from smorn.files.tables.dialect import Dialect
from smorn.files.tables.wide import read_wide
from smorn.files.text import read_text

MOST_BYTES = 4_000_000_000


def read(
    path: str | PathLike[str],
    *,
    decimal: Literal["point", "comma"] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
) -> Record:
    """Read a CSV file with a header line, one row per time and one column per signal.

    ``decimal`` and ``dates`` are needed only where the file can be read in two ways; the error says so.
    """
    path = Path(path)
    return read_wide(read_delimited(read_text(path, MOST_BYTES), path.name), Dialect(decimal, dates))
