"""Dates and times as people and plant systems write them."""

import re
from typing import NamedTuple

import polars as pl

from smorn.core.errors import InputError

_MONTHS = (  # how their names begin in English, German, French, Spanish, Italian, Dutch and Portuguese
    "jan|jän|ene|gen", "feb|f[eé]v", "mar|m[äa]e?r|mrz|mrt|maa", "apr|avr|abr", "ma[yig]|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ckt]t|out", "nov", "d[eéi][cz]",
)  # fmt: skip
_DATE = re.compile(r"(\d{1,4}|[A-Z][a-z]{2})(\W+)(\d\d?|[A-Z][a-z]{2})(\W+)(\d{1,4})")
_CLOCK = re.compile(r"(\W+|T|_)\d\d?([:.])\d\d(?:([:.])\d\d(\.\d+)?)?( ?[AaPp][Mm])?( ?[-+]\d\d(?::?\d\d)?)?")
_ENGLISH = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MOST_SPELLINGS = 12
_UNIT = pl.Datetime("ms")


class Epoch(NamedTuple):
    """How numbers stand for times."""

    origin: float
    milliseconds: float

    def times(self, numbers: pl.Series) -> pl.Series:
        return ((numbers - self.origin) * self.milliseconds).round().cast(pl.Int64, strict=False).cast(_UNIT)


def parse_times(cells: pl.Series, is_day_first: bool | None, source: str) -> tuple[pl.Series, bool]:
    """The times, with null where a cell is none, and whether the day is first. They are UTC if there is an offset."""
    if is_day_first is not None:
        return _parse(cells, is_day_first), is_day_first
    day_first = _parse(cells, True)
    if day_first.null_count() == cells.null_count() and not _starts_with_day_or_month(cells):
        return day_first, True
    readings = (day_first, True), (month_first := _parse(cells, False), False)
    if day_first.equals(month_first) or day_first.null_count() != month_first.null_count():
        return min(readings, key=lambda each: each[0].null_count())
    # Read the wrong way, a night between two days becomes a gap of a month.
    gaps = [_longest_gap(times) for times, _ in readings]
    if max(gaps) > 20 * min(gaps) and min(gaps) < 86_400_000:
        return readings[gaps.index(min(gaps))]
    example = cells.filter(day_first != month_first)[0]
    raise InputError(
        f"Nothing in {source} shows whether {example!r} has the day or the month first. "
        "Say which, with --dates day-first or --dates month-first."
    )


def epoch_of(numbers: pl.Series) -> Epoch | None:
    """That of epoch times or a spreadsheet's day numbers, or None if they are neither."""
    middle = numbers.median()
    if not isinstance(middle, float):
        return None
    if 25_569 < middle < 73_000 and (numbers.head(100).diff().abs().median() or 0) < 1:  # type: ignore[operator]
        return Epoch(25_569, 86_400_000)
    for per_second in 1, 1e3, 1e6, 1e9:
        if 3e8 < middle / per_second < 4e9:  # 1979 to 2096
            return Epoch(0, 1000 / per_second)
    return None


def _starts_with_day_or_month(cells: pl.Series) -> bool:
    return bool(cells.drop_nulls().head(100).str.contains(r"^(?:[^\W\d]+\W+)?\d\d?\W+\d\d?\W+\d").any())


def _longest_gap(times: pl.Series) -> int:
    return int(times.drop_nulls().sort().cast(pl.Int64).diff().max() or 0)  # type: ignore[arg-type]


def _parse(cells: pl.Series, day_first: bool) -> pl.Series:
    """Convert by the spelling of the first cell, then what is left by that of its first, and so on."""
    times = pl.Series(cells.name, dtype=_UNIT).extend_constant(None, len(cells))
    rows, texts = cells.is_not_null().arg_true(), cells.drop_nulls()
    for attempt in range(_MOST_SPELLINGS):
        if attempt == 1:
            texts = _standardised(texts)
        spelling = next(filter(None, (_spelling(text, day_first) for text in texts.head(50))), None)
        if spelling:
            parsed = texts.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False)
            parsed = parsed.dt.replace_time_zone(None)
            if len(parsed) == len(cells) and not parsed.null_count():
                return parsed
            times = times.scatter(rows, parsed)
            # The cells that gave this spelling go to the back, in case they are no valid dates.
            rows, texts = (each.filter(parsed.is_null()).reverse() for each in (rows, texts))
        if not len(rows) or (attempt and not spelling):
            break
    return times


def _standardised(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_all(r"\s+", " ").str.replace(r"^[^\W\d]+\.?,? (\d+\W+\w+\W+\d|[^\W\d])", "${1}")
    texts = texts.str.replace(r"(:\d\d),(\d)", "${1}.${2}").str.replace(r" ?(?:UTC|GMT)([-+])", "${1}")
    texts = texts.str.replace(r" (?:UTC|GMT)$", "").str.replace(r"(?i)([ap])\. ?m\.$", "${1}m")
    texts = texts.str.replace(r"^(\d{4})(\d\d)(\d\d)[T _](\d\d):?(\d\d):?(\d\d)", "${1}-${2}-${3} ${4}:${5}:${6}")
    for starts, english in zip(_MONTHS, _ENGLISH, strict=True):
        texts = texts.str.replace(rf"(?i)\b(?:{starts})[^\W\d]*\.?", english)
    return texts


def _spelling(text: str, day_first: bool) -> str | None:
    """The ``strptime`` format of this text."""
    if not (date := _DATE.match(text)) or "%" in text:
        return None
    first, gap, second, other_gap, third = date.groups()
    year = "%Y" if len(third) == 4 else "%y"
    if len(first) == 4:
        parts = ("%Y", "%b" if second.isalpha() else "%m", "%d")
    elif first.isalpha() or second.isalpha():
        parts = ("%b", "%d", year) if first.isalpha() else ("%d", "%b", year)
    else:
        parts = ("%d", "%m", year) if day_first else ("%m", "%d", year)
    spelling, rest = parts[0] + gap + parts[1] + other_gap + parts[2], text[date.end() :]
    if clock := _CLOCK.match(rest):
        lead, colon, second_colon, fraction, half, offset = clock.groups("")
        spelling += f"{lead}{'%I' if half else '%H'}{colon}%M" + (second_colon and f"{second_colon}%S")
        spelling += (fraction and "%.f") + (half and f"{half[:-2]}%p") + (offset and " " * (offset[0] == " ") + "%#z")
        rest = rest[clock.end() :]
    return spelling + rest if rest in ("", "Z", ".") else None


def to_utc(times: pl.Series, zone: str) -> pl.Series:
    """Of an hour that the clock passes twice, the rows after a step back in the file are the later."""
    try:
        early, late = (
            times.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").dt.convert_time_zone("UTC")
            for which in ("earliest", "latest")
        )
    except pl.exceptions.PolarsError:
        raise InputError(f"There is no time zone {zone!r}. Name one such as Europe/Paris.") from None
    if len(skipped := times.filter(early.is_null()).drop_nulls()):
        raise InputError(f"The clocks of {zone} never showed {skipped[0]}. Is that the file's time zone?")
    rows = pl.DataFrame({"time": times, "twice": (early != late).fill_null(False)})
    forwards = (times.diff().to_physical() > 0).sum() >= (times.diff().to_physical() < 0).sum()
    step = pl.col("time").diff().to_physical() * (1 if forwards else -1)
    hourly = (step == 0) & (pl.len() == 2)
    second = ((step < 0) | hourly).fill_null(False).cum_max().over(pl.col("twice").rle_id())
    return late.zip_with(rows.select(second == forwards).to_series(), early).dt.replace_time_zone(None)
