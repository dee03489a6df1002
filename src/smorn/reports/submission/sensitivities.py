"""The tables of task d."""

import numpy as np

from smorn.benchmark.sensitivity import Sensitivity, normaliser
from smorn.benchmark.study import Study
from smorn.reports.document import stretch
from smorn.reports.submission.text import header, numbers

MOST_NUMBERS = 1_000_000
"""In a table per pattern. A longer one lists every second, third, ... pattern."""
_UNITS = {
    "physical": "in the output's units per unit of the input",
    "normalised": "in training standard deviations of the output per standard deviation of the input",
}


def tables(study: Study, analysis: Sensitivity) -> dict[str, tuple[str, str]]:
    """By file name: what it is, and its text."""
    fit = analysis.fit
    signals = [f"Signal {n}: {signal.label}" for n, signal in enumerate(fit.design.outputs, 1)]
    rows = np.flatnonzero(fit.complete)
    rows = rows[:: -(-len(rows) * len(signals) ** 2 // MOST_NUMBERS)]
    jacobian = fit.model.jacobian(fit.x[rows])
    files = {}

    def add(name: str, title: str, layout: str, units: str, body: str) -> None:
        about = f"The derivatives of task b's autoassociative network, {_UNITS[units]}. {layout}"
        files[f"{name}_{units}.txt"] = f"{title}, {units}", header(study, f"Task d: {title}", about, *signals) + body

    labels = ["training", "all", *(f"operation_{n}" for n in range(1, len(study.operations) + 1))]
    overs = [analysis.training.rows, range(len(fit.x)), *(each.rows for each in study.operations)]
    averages = {average.rows: average for average in (analysis.training, *analysis.others)}
    for units, factor in ("physical", 1.0), ("normalised", normaliser(fit)):
        layout = (
            "Column 1 is the pattern's number. Then come output 1 by each input, output 2 by each input, and so on."
        )
        body = numbers((jacobian * factor).reshape(len(rows), -1), (rows + 1).tolist())
        add("per_pattern", "sensitivity per pattern", layout, units, body)
        for label, over in zip(labels, overs, strict=True):
            if over in averages:
                layout = f"One row per output and one column per input. Mean of patterns {over.start + 1}-{over.stop}."
                title = f"mean sensitivity over patterns {stretch(over)}"
                add(f"mean_{label}", title, layout, units, numbers(averages[over].physical * factor))
    return files
