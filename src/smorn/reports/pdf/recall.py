"""Strip charts of measured values, estimates and errors.

A report has some two hundred of them. They are drawn straight on the page, at a tenth of the cost of an Axes each.
"""

from dataclasses import dataclass

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from smorn.benchmark.fit import Fit
from smorn.core.arrays import Flags, Floats
from smorn.core.runs import runs
from smorn.reports.pdf.book import GREY, LEFT, RULE, WIDTH, Book, shortened

MEASURED, ESTIMATED, ERROR = "#9a9a9a", "#c2410c", "#1f63a8"
_TRAINING, _OUTSIDE = "#e3eef7", "#fbe3c4"
_COLUMNS = 600  # a longer series is drawn as the lowest and highest value in each of so many columns
_LABEL = 6.0
_GUTTER = 34.0


def legend(book: Book) -> None:
    y, x = book.reserve(16) + 8, LEFT
    for label, color, width in (
        ("measured", MEASURED, 1),
        ("estimated", ESTIMATED, 1),
        ("error (stretched near zero)", ERROR, 1),
        ("training patterns", _TRAINING, 7),
        ("outside the training range", _OUTSIDE, 7),
    ):
        book.line([x + 3, x + 11], [y - 2.5] * 2, color, width)
        book.text(x + 18, y, label, 7)
        x += 30 + 3.6 * len(label)


def one_output(book: Book, fit: Fit, height: float = 105) -> None:
    """Values above errors, across the page."""
    top = book.reserve(1.6 * height + 44) + 11
    book.text(LEFT + _GUTTER, top - 3, shortened(fit.design.outputs[0].label, WIDTH, 7), 7)
    _values(_Chart(book, fit, LEFT + _GUTTER, top, WIDTH - _GUTTER, height), 0, ticks=4)
    below = _Chart(book, fit, LEFT + _GUTTER, top + height + 8, WIDTH - _GUTTER, 0.6 * height)
    _errors(below, fit.errors[:, 0])
    below.pattern_axis()


def all_outputs(book: Book, fit: Fit) -> None:
    """Values beside errors, one row per signal."""
    width, errors, count = WIDTH / 2 - _GUTTER, fit.errors, len(fit.design.outputs)
    pitch = min(56, 672 / count) if count <= 18 else 56
    for output, signal in enumerate(fit.design.outputs):
        book.need(pitch + 18)
        top = book.reserve(pitch) + 10
        book.text(LEFT + _GUTTER, top - 2.5, shortened(signal.label, WIDTH - _GUTTER, 6.5), 6.5)
        left, right = (_Chart(book, fit, LEFT + _GUTTER + x, top, width, pitch - 12) for x in (0, WIDTH / 2))
        _values(left, output, ticks=2)
        _errors(right, errors[:, output])
        if output == count - 1 or not book.has_room(pitch + 18):
            left.pattern_axis()
            right.pattern_axis()
    book.y += 20


def _values(chart: "_Chart", output: int, ticks: int) -> None:
    series = chart.fit.measured[:, output], chart.fit.estimates[:, output]
    low, high = float(np.nanmin(series)), float(np.nanmax(series))
    marks = [mark for mark in MaxNLocator(ticks + 1, min_n_ticks=2).tick_values(low, high) if low <= mark <= high]
    chart.plot(low, high, {mark: f"{mark:z.6g}" for mark in marks}, (series[0], MEASURED), (series[1], ESTIMATED))


def _errors(chart: "_Chart", errors: Floats) -> None:
    """On an inverse hyperbolic sine, so that the noise and an error a thousand times larger both show."""
    knee = 3 * np.sqrt(np.mean(errors[chart.fit.trained] ** 2)) or 1.0
    largest = max(np.nanmax(np.abs(errors)), knee)
    reach, outer = np.arcsinh(largest / knee), 10.0 ** np.floor(np.log10(largest))
    marks = [outer * max(step for step in (1, 2, 5) if outer * step <= largest * (1 + 1e-9))]
    if chart.height > 50 and 2.5 < reach < 4:
        marks.append(float(f"{knee:.1g}"))
    labels = {np.arcsinh(mark / knee): f"{mark:g}" for size in marks for mark in (-size, 0, size)}
    chart.plot(-reach, reach, labels, (np.arcsinh(errors / knee), ERROR))


@dataclass(frozen=True)
class _Chart:
    book: Book
    fit: Fit
    left: float
    top: float
    width: float
    height: float

    def plot(self, low: float, high: float, labels: dict[float, str], *series: tuple[Floats, str]) -> None:
        def y(values: Floats) -> Floats:
            return self.top + self.height * (0.95 - 0.9 * (values - low) / (high - low))

        self._shade()
        left, right, top, bottom = self.left, self.left + self.width, self.top, self.top + self.height
        frame = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        for level, label in zip(y(np.array(list(labels))), labels.values(), strict=True):
            frame += [(np.nan, np.nan), (left - 2, level), (right, level)]
            self.book.text(left - 3, level + 2, label, _LABEL, ha="right", color=GREY)
        self.book.line([x for x, _ in frame], [y for _, y in frame], RULE, 0.3)
        for values, color in series:
            rows, shown = _envelope(values)
            self.book.line(self._x(rows + 0.5), y(shown), color, 1.1 if color == MEASURED else 0.4)

    def pattern_axis(self) -> None:
        count, bottom = len(self.fit.x), self.top + self.height
        for mark in MaxNLocator(int(self.width / 36), steps=[1, 2, 5, 10], integer=True).tick_values(0, count):
            if mark <= count:
                self.book.text(float(self._x(mark)), bottom + 8, f"{mark:.0f}", _LABEL, ha="center", color=GREY)
        self.book.text(self.left + self.width / 2, bottom + 16, "pattern", _LABEL, ha="center", color=GREY)

    def _x(self, rows: Floats | float) -> Floats:
        return self.left + self.width * np.asarray(rows) / len(self.fit.x)

    def _shade(self) -> None:
        spans = [range(self.fit.design.train), *_coarse_runs(self.fit.outside)]
        ends, bottom = self._x(np.array([(span.start, span.stop) for span in spans])), self.top + self.height
        boxes = [[(a, self.top), (b, self.top), (b, bottom), (a, bottom)] for a, b in ends]
        colors = [_TRAINING] + [_OUTSIDE] * (len(spans) - 1)
        self.book.draw(PolyCollection(boxes, facecolors=colors, linewidths=0))


def _coarse_runs(flags: Flags) -> list[range]:
    step = 1 + len(flags) // (2 * _COLUMNS)
    coarse = np.logical_or.reduceat(flags, np.arange(0, len(flags), step))
    return [range(run.start * step, min(run.stop * step, len(flags))) for run in runs(coarse)]


def _envelope(values: Floats) -> tuple[Floats, Floats]:
    if len(values) <= 2 * _COLUMNS:
        return np.arange(len(values), dtype=float), values
    starts = np.arange(_COLUMNS) * len(values) // _COLUMNS
    extremes = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
    return np.repeat(starts, 2).astype(float), extremes.ravel()
