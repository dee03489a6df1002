"""The NEA's ASCII file of 1169 patterns of 32 channels.

Its exact layout is not known, so the numbers are taken as one stream and must add up.
"""

import re
from dataclasses import dataclass
from itertools import accumulate
from os import PathLike
from pathlib import Path

import numpy as np

from smorn.benchmark.study import CHANNEL_NAMES, CHANNELS, PATTERNS
from smorn.core.arrays import Floats
from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.files.text import read_text

MOST_BYTES = 20_000_000
_MOST_COUNTERS, _MOST_NUMERIC_TITLES, _MOST_RESTARTS = 2, 3, 12
_SEPARATORS = str.maketrans(',;"|', "    ")
_CLOCK = re.compile(r"\S*\d:\d\d\S*|\b\d{1,4}([-/.])\d\d?\1\d{2,4}\b(?![.\d])")
_JOINED = re.compile(r"(?<=\d)(?=-\d*\.)")  # fixed-width output leaves no blank before a minus sign
_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD](?=[-+]?\d)|(?=[-+]\d{3}\b))")  # 1.0D+03 and 1.0-100


@dataclass(frozen=True)
class _Line:
    number: int
    values: list[float]


def read_patterns(path: str | PathLike[str]) -> Record:
    """Read 1169 x 32 numbers, with a pattern on one line or wrapped over several.

    Lines of text are passed over, as are up to two step or time counters in each pattern.
    """
    path = Path(path)
    return parse_patterns(read_text(path, MOST_BYTES), path.name)


def parse_patterns(text: str, source: str) -> Record:
    lines, words = _split(text)
    for skipped in range(_MOST_NUMERIC_TITLES + 1):  # such as "1169 32", or the channels' numbers
        if (table := _as_table(lines[skipped:])) is not None and _are_titles(lines[:skipped]):
            title = " ".join(line for number, line in words.items() if number < lines[skipped].number)
            values = _without_counters(table, source)
            return Record(CHANNEL_NAMES, ("",) * CHANNELS, values, None, source, "simulated" in title.lower())
    raise InputError(_mismatch(source, lines, words))


def _split(text: str) -> tuple[list[_Line], dict[int, str]]:
    """The lines of numbers, and the other lines by their number."""
    decimal_comma = text.count(",") > 10 * text.count(".") and len(re.findall(r",\d+[ \t;]+-?\d", text)) > 100
    lines, words = [], {}
    for number, line in enumerate(text.split("\n"), 1):
        plain = (line.replace(",", ".") if decimal_comma else line).translate(_SEPARATORS)
        values = _numbers(plain)
        if values is None:
            values = _numbers(_EXPONENT.sub("e", _JOINED.sub(" ", _CLOCK.sub(" ", plain).replace("−", "-"))))
        if values is None:
            words[number] = line.strip()
        elif values:
            lines.append(_Line(number, values))
    return lines, words


def _numbers(line: str) -> list[float] | None:
    try:
        return [float(word) for word in line.split()]
    except ValueError:
        return None


def _are_titles(lines: list[_Line]) -> bool:
    return all(value.is_integer() for line in lines for value in line.values)


def _as_table(lines: list[_Line]) -> Floats | None:
    """The numbers as 1169 rows, if their count and the line breaks allow it."""
    lengths = [len(line.values) for line in lines]
    width, left = divmod(sum(lengths), PATTERNS)
    if left or not CHANNELS <= width <= CHANNELS + _MOST_COUNTERS:
        return None
    breaks_between_patterns = set(range(width, width * PATTERNS, width)) <= set(accumulate(lengths))
    flows_on = len(set(lengths[:-1])) == 1 and lengths[-1] <= lengths[0] < CHANNELS
    if not (breaks_between_patterns or flows_on):
        return None
    table = np.array([value for line in lines for value in line.values]).reshape(PATTERNS, width)
    return np.where(np.isfinite(table), table, np.nan)


def _without_counters(table: Floats, source: str) -> Floats:
    width = table.shape[1]
    while table.shape[1] > CHANNELS:
        if not (_counts(table[:, 0]) or _counts(table[:, -1])):
            raise InputError(
                f"{source} has {PATTERNS} patterns of {width} numbers, not {CHANNELS}, and the extra numbers are "
                "no step or time counter at a pattern's start or end. Remove them."
            )
        table = table[:, 1:] if _counts(table[:, 0]) else table[:, :-1]
    return table


def _counts(column: Floats) -> bool:
    """A counter rises in a few regular steps, and may start again in each operation or day."""
    steps = np.diff(column)
    rises = steps[steps > 0]
    if len(rises) < len(steps) - _MOST_RESTARTS:
        return False
    return len(np.unique(np.round(np.log(rises) * 10))) <= _MOST_RESTARTS


def _mismatch(source: str, lines: list[_Line], words: dict[int, str]) -> str:
    if not lines:
        return f"{source} " + (f"holds no line of numbers: it has {len(words)} of text." if words else "is empty.")
    count = sum(len(line.values) for line in lines)
    lengths, repeats = np.unique([len(line.values) for line in lines], return_counts=True)
    shape = ", ".join(f"{repeats[i]:,} with {lengths[i]}" for i in np.argsort(-repeats, kind="stable")[:4])
    message = (
        f"{source} has {count:,} numbers on {len(lines):,} lines ({shape}). The benchmark's {PATTERNS} patterns "
        f"of {CHANNELS} channels need {PATTERNS * CHANNELS:,}, or {PATTERNS * (CHANNELS + 1):,} with a counter, "
        "and each pattern laid out alike."
    )
    for number, line in words.items():
        bad = [word for word in line.translate(_SEPARATORS).split() if _numbers(word) is None]
        if bad and lines[0].number < number and not line.startswith("#"):
            return f"{message} Line {number} was passed over, because {bad[0][:30]!r} is not a number."
    if len(lengths) > 1 and repeats.min() == 1:
        odd = next(line for line in lines if len(line.values) == lengths[repeats.argmin()])
        return f"{message} Line {odd.number} alone has {len(odd.values)}: is the file cut short or damaged there?"
    return f"{message} Data of any other size can be given as CSV with a header line."
