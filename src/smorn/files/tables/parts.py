"""A signal's samples from one file or one piece of it, kept in memory or in a temporary file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from smorn.core import scratch
from smorn.files.tables.layouts import Samples
from smorn.files.tables.sheet import BLANKS

NO_TIME = np.iinfo(np.int64).min
MOST_WORDS = 100
Kept = Callable[[], NDArray[Any]]


@dataclass(frozen=True)
class Part:
    name: str
    unit: str
    rows: int
    numbers: int
    """How many of the rows hold a number."""
    times: Kept | None
    """In milliseconds. Signals that share their times share this."""
    values: Kept
    words: dict[str, int]
    """The commonest texts, with their counts."""
    texts: Kept | None
    """The rows that have a cell but no number, above each one's index in ``words``, or -1."""


class Shelf:
    def __init__(self, file: IO[bytes] | None = None) -> None:
        self._file = file

    def keep(self, make: Kept) -> Kept:
        if (file := self._file) is None:
            return make
        array = np.ascontiguousarray(make())
        start, shape, dtype = file.seek(0, 2), array.shape, array.dtype
        with scratch.reported():
            file.write(array.data)
            file.flush()

        def load() -> NDArray[Any]:
            file.seek(start)
            file.readinto(loaded := np.empty(shape, dtype))  # type: ignore[attr-defined]
            return loaded

        return load

    def parts(self, found: Iterable[Samples]) -> list[Part]:
        clocks: dict[int, Kept] = {}
        parts = []
        for each in found:
            if each.times is not None and id(each.times) not in clocks:
                clocks[id(each.times)] = self.keep(each.times.to_physical().fill_null(NO_TIME).to_numpy)
            counts, values = (len(each.numbers), each.numbers.count()), self.keep(each.numbers.to_numpy)
            parts.append(Part(each.name, each.unit, *counts, clocks.get(id(each.times)), values, *self._texts(each)))
        return parts

    def _texts(self, samples: Samples) -> tuple[dict[str, int], Kept | None]:
        if samples.numbers.count() == samples.cells.count():
            return {}, None
        rows = (samples.numbers.is_null() & samples.cells.is_not_null()).arg_true()
        texts = samples.cells.gather(rows).cast(pl.String).str.strip_chars(BLANKS).rename("text")
        counts = texts.filter(texts != "").value_counts(name="n").sort("n", "text", descending=True)
        words = dict(counts.head(MOST_WORDS).rows())
        codes = texts.replace_strict([*words], range(len(words)), default=-1, return_dtype=pl.Int32)
        found = np.array([rows, codes], np.int32)
        return words, self.keep(lambda: found)
