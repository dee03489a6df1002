"""The tables of task d."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from smorn.benchmark.fit import Fit
from smorn.benchmark.sensitivity import Sensitivity, normaliser
from smorn.benchmark.study import Study
from smorn.core.arrays import Floats
from smorn.reports.document import stretch
from smorn.reports.submission.text import header, numbers

MOST_NUMBERS = 1_000_000
"""In a table per pattern. A longer one lists every second, third, ... pattern."""
_UNITS = {
    "physical": "in the output's units per unit of the input",
    "normalised": "in training standard deviations of the output per standard deviation of the input",
}


def tables(study: Study, analysis: Sensitivity) -> Iterator[tuple[str, str, str]]:
    """Each file's name, what it is, and its text."""
    signals = [f"Signal {n}: {signal.label}" for n, signal in enumerate(analysis.fit.design.outputs, 1)]
    for units, factor in ("physical", np.ones((1, 1))), ("normalised", normaliser(analysis.fit)):
        for name, title, layout, body in (_per_pattern(analysis.fit, factor), *_means(study, analysis, factor)):
            about = f"The derivatives of task b's autoassociative network, {_UNITS[units]}."
            text = header(study, f"Task d: {title}", about, layout, *signals) + body
            yield f"task_d/{name}_{units}.txt", f"{title}, {units}", text


def _per_pattern(fit: Fit, factor: Floats) -> tuple[str, str, str, str]:
    rows = np.flatnonzero(fit.complete)
    rows = rows[:: ceil(len(rows) * len(fit.spreads) ** 2 / MOST_NUMBERS)]
    layout = "Column 1 is the pattern's number. Then come output 1 by each input, output 2 by each input, and so on."
    body = numbers((fit.model.jacobian(fit.x[rows]) * factor).reshape(len(rows), -1), (rows + 1).tolist())
    return "per_pattern", "sensitivity per pattern", layout, body


def _means(study: Study, analysis: Sensitivity, factor: Floats) -> Iterator[tuple[str, str, str, str]]:
    averages = {average.rows: average for average in (analysis.training, *analysis.others)}
    stretches = {"training": analysis.training.rows, "all": range(len(study.record))}
    stretches |= {f"operation_{n}": operation.rows for n, operation in enumerate(study.operations, 1)}
    for name, rows in stretches.items():
        if rows in averages:
            layout = f"Mean of patterns {rows.start + 1}-{rows.stop}. One row per output and one column per input."
            body = numbers(averages[rows].physical * factor)
            yield f"mean_{name}", f"mean sensitivity over patterns {stretch(rows)}", layout, body
