"""The approach, the scaling and the program: what an evaluator needs to reproduce the results."""

import os
import platform

import numpy as np

from smorn.benchmark.study import Study
from smorn.benchmark.tasks import Results
from smorn.core.version import VERSION
from smorn.estimators.scaled import HIGH, LOW
from smorn.reports.document import Block, Heading, Table, listed, number, stretch
from smorn.reports.narrative import terms


def method(results: Results) -> list[Block]:
    return [*_data(results.study), *_approach(results.study), *_program(results)]


def _data(study: Study) -> list[Block]:
    signals = [[signal.code, signal.name, signal.unit] for signal in study.signals]
    blocks: list[Block] = [
        Heading("The data"),
        f"{terms.data(study)}. The single-output network estimates {study.target.name} from the other signals. "
        f"Task a trains on the first {study.spans[0].train:,} patterns and recalls the first "
        f"{listed(f'{recall:,}' for recall in study.spans[0].recalls)}. Task b trains on the first "
        f"{study.spans[1].train:,} and recalls all.",
        *study.notes,
        Table(["Channel", "Signal", "Unit"], signals, 3),
    ]
    if study.operations:
        rows = [
            [each.name, stretch(each.rows), f"{each.step_minutes or ''}".removesuffix(".0")]
            for each in study.operations
        ]
        blocks.append(Table(["Operation", "Patterns", "Step, minutes"], rows))
    return blocks


def _approach(study: Study) -> list[Block]:
    return [
        Heading("The approach and the networks"),
        f"Each network has one hidden layer, of {study.settings.hidden} nodes unless task c chose otherwise, and a "
        "sigmoid with a bias at every hidden and output node. The single-output network never sees its target, so "
        "its error shows the whole of a fault in that sensor. The autoassociative network watches all signals at "
        "once, and its hidden layer makes it pass on only what they have in common.",
        f"Each signal is scaled linearly so that its lowest and highest training values become {LOW} and {HIGH}. "
        "The output sigmoid can then reach half the training range beyond either end, and is nearly straight "
        "within it. A pattern is outside the training range if any of the network's signals lies beyond those two "
        "values. Nothing after a task's training patterns is used for scaling, stopping or any choice.",
        "Training minimises the sum of squared scaled errors by Levenberg-Marquardt, which suits networks this small "
        "far better than back-propagation. Bayesian regularisation sets a weight decay from the training patterns, "
        "allowing for the correlation between neighbouring errors, so none has to be held back for early stopping. "
        f"Of three random starts from seed {study.settings.seed}, the one with the best trade of error against "
        "effective weights is kept. An error is always measured minus estimated.",
    ]


def _program(results: Results) -> list[Block]:
    rows = []
    for entry in results.entries():
        training = entry.fit.model.network.training
        assert training is not None
        scaled, _ = entry.fit.squared_errors()
        numbers = [str(training.iterations), f"{scaled:.3e}", number(entry.fit.seconds)]
        rows.append([terms.task(entry), entry.fit.design.shape, training.stop.value, *numbers])
    return [
        Heading("The program"),
        f"Own program: smorn {VERSION}, open source, on Python {platform.python_version()} and NumPy "
        f"{np.__version__}. Computer: {platform.system()} on {platform.machine()}, with {os.cpu_count()} logical "
        "processors, of which each network uses one. Algorithm: Levenberg-Marquardt with variable projection and "
        "Bayesian regularisation. Below, the steps are those of the start that was kept, and the seconds are for "
        "all three. SSE is the scaled sum of squared errors over the outputs, divided by the training patterns; "
        "each weights file also gives it per signal in physical units.",
        Table(["Task", "Shape", "Stopped because", "Steps", "SSE", "Seconds"], rows, 3),
    ]
