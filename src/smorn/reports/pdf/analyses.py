"""The plots of tasks c and d."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from smorn.benchmark.sensitivity import Sensitivity
from smorn.benchmark.sweep import Sweep
from smorn.benchmark.tasks import Results
from smorn.core.arrays import Floats
from smorn.reports.pdf.book import GREY, LEFT, WIDTH, Book, shortened
from smorn.reports.pdf.recall import ERROR, ESTIMATED

_MOST_LABELLED, _MOST_ANNOTATED = 45, 16


def sweeps(book: Book, results: Results) -> None:
    top = book.reserve(250) + 20
    panels = (
        ("single", "Single-output: held-out error, %", "error"),
        ("auto", "Autoassociative: held-out error, %", "error"),
        ("auto", "Autoassociative: hidden share of a drift, %", "hidden_share"),
        ("auto", "Autoassociative: visible drift, %", "visible_drift"),
    )
    for index, (kind, title, measure) in enumerate(panels):
        axes = book.axes(LEFT + 25 + index % 2 * WIDTH / 2, top + index // 2 * 122, WIDTH / 2 - 35, 85)
        for part, color, marker in (results.a, ERROR, "o"), (results.b, ESTIMATED, "s"):
            _sweep(axes, part.sweeps[kind], measure, color, marker, f"task {part.span.task}")
        axes.set_title(title, y=1)
        axes.set_xticks([trial.hidden for trial in results.a.sweeps[kind].trials])
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.locator_params(axis="y", nbins=4)
        if index == 0:
            axes.legend(ncols=2, loc="lower right")
    book.paragraph("Across: the number of hidden nodes. Rings mark the sizes that were chosen.", 7.5, GREY)


def _sweep(axes: Axes, sweep: Sweep, measure: str, color: str, marker: str, label: str) -> None:
    values = {trial.hidden: 100 * getattr(trial, measure) for trial in sweep.trials}
    axes.plot(list(values), list(values.values()), color=color, marker=marker, markersize=2.5, lw=0.8, label=label)
    axes.plot(sweep.chosen.hidden, values[sweep.chosen.hidden], "o", color=color, markersize=8, fillstyle="none")


def heat_maps(book: Book, analysis: Sensitivity) -> None:
    names = [signal.name for signal in analysis.fit.design.outputs]
    matrix, side = analysis.training.normalised, 290
    top = book.reserve(side + 45) + 20
    axes = book.axes(LEFT + 135, top, side, side)
    image = _heat_map(axes, matrix, "Normalised sensitivity, mean over the training patterns")
    book.figure.colorbar(image, cax=book.axes(LEFT + 147 + side, top, 9, side), extend="both")
    shown, cell = range(0, len(names), 1 + len(names) // _MOST_LABELLED), side / len(names)
    for i in shown:
        middle = (i + 0.5) * cell
        book.text(LEFT + 131, top + middle + 2, f"{shortened(names[i], 115, 6.5)} ({i + 1})", 6.5, ha="right")
        book.text(LEFT + 135 + middle, top + side + 9, str(i + 1), 6.5 if len(shown) < 25 else 4.5, ha="center")
    book.text(LEFT + 135 + side / 2, top + side + 19, "inputs across, outputs down", 7, ha="center", color=GREY)
    if len(names) <= _MOST_ANNOTATED:
        for row, column in np.argwhere(np.abs(matrix) >= 0.1):
            value, x, y = matrix[row, column], LEFT + 135 + (column + 0.5) * cell, top + (row + 0.5) * cell + 2
            book.text(x, y, f"{value:.2f}", 5.5, ha="center", color="white" if abs(value) > 0.6 else "black")
    _small_maps(book, [(each.over, each.normalised) for each in analysis.others[1:]])
    book.y += 4
    ends = {each.varied: each for each in analysis.variants[::-1]}, {each.varied: each for each in analysis.variants}
    variants = {(each.varied, each.value): each for varied in ends[1] for each in (ends[0][varied], ends[1][varied])}
    _small_maps(book, [(f"{varied} {value}", each.normalised) for (varied, value), each in variants.items()])


def _small_maps(book: Book, maps: list[tuple[str, Floats]]) -> None:
    pitch = WIDTH / 6
    for start in range(0, len(maps), 6):
        top = book.reserve(pitch + 16) + 16
        for index, (title, matrix) in enumerate(maps[start : start + 6]):
            _heat_map(book.axes(LEFT + index * pitch, top, pitch - 8, pitch - 8), matrix, "")
            book.text(LEFT + index * pitch, top - 4, shortened(title, pitch, 6), 6)


def _heat_map(axes: Axes, matrix: Floats, title: str) -> AxesImage:
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, y=1)
    return axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none")
