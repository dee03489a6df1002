"""The files of each trained network: its weights, and its estimates."""

from collections.abc import Iterator, Sequence

import numpy as np

from smorn.benchmark.signals import Signal, table
from smorn.benchmark.study import Study
from smorn.benchmark.tasks import Entry
from smorn.core.arrays import Floats
from smorn.core.runs import runs
from smorn.estimators.scaled import HIGH, LOW, Scaling
from smorn.reports.document import stretch
from smorn.reports.narrative import terms
from smorn.reports.submission.text import header, numbers, plain

RECIPE = (
    "To reproduce an estimate, take the L inputs from the signals of patterns.txt that INPUTS lists. Scale each as "
    f"x = {LOW} + {HIGH - LOW} * (value - low) / (high - low). With s(a) = 1 / (1 + exp(-a)), the hidden nodes are "
    "h(m) = s(WTI(m) + sum over l of x(l) * WI(l,m)), and the outputs y(n) = s(WTO(n) + sum over m of h(m) * WO(m,n)). "
    f"The estimate is low + (y - {LOW}) / {HIGH - LOW} * (high - low), with low and high from OUTPUTS."
)


def patterns(study: Study, signals: Sequence[Signal]) -> str:
    listing = [f"Signal {n}: channel {signal.code}, {signal.label}" for n, signal in enumerate(signals, 1)]
    columns = "Columns: the pattern's number, then the signals, in physical units. A missing value is nan."
    title = "The signals that the networks were given."
    return header(study, title, columns, *listing) + numbers(
        table(signals), range(1, len(study.record) + 1), exact=True
    )


def estimates(study: Study, entry: Entry) -> Iterator[tuple[int, str]]:
    """The table of each recall size."""
    fit, body, done = entry.fit, "", 0
    values = np.stack([fit.measured, fit.estimates, fit.errors], axis=2).reshape(len(fit.x), -1)
    outputs = [f"Columns {3 * n + 2}-{3 * n + 4}: {signal.label}" for n, signal in enumerate(fit.design.outputs)]
    for recall in entry.span.recalls:
        body += numbers(values[done:recall], range(done + 1, recall + 1))
        done = recall
        about = header(
            study,
            terms.title(entry),
            f"Trained on patterns 1-{fit.design.train}. Recall of patterns 1-{recall}.",
            "Column 1 is the pattern's number. Each output then has measured, estimated and error (measured minus "
            "estimated), in physical units.",
            *outputs,
            f"Patterns outside the training range: {', '.join(map(stretch, runs(fit.outside[:recall]))) or 'none'}",
        )
        yield recall, about + body


def weights(study: Study, entry: Entry, signals: Sequence[Signal]) -> str:
    fit, design, network = entry.fit, entry.fit.design, entry.fit.model.network
    scaled, physical = fit.squared_errors()
    layout = "Each block begins with its name and its numbers of rows and columns."
    return "".join(
        [
            header(study, terms.title(entry), RECIPE, layout),
            _block("TRAINED", "Trained on the patterns up to this one that lack no value", np.array([[design.train]])),
            _scaling("INPUTS", design.inputs, fit.model.inputs, signals),
            _scaling("OUTPUTS", design.outputs, fit.model.outputs, signals),
            _block("WI", "WI(L,M): from input L to hidden node M", network.input_weights),
            _block("WTI", "WTI(M): biases of the hidden nodes", network.hidden_biases[None]),
            _block("WO", "WO(M,N): from hidden node M to output N", network.output_weights),
            _block("WTO", "WTO(N): biases of the outputs", network.output_biases[None]),
            _block("SSE", "Scaled squared errors, summed over outputs, per training pattern", np.array([[scaled]])),
            _block(
                "SSE_PHYSICAL", "Each output's squared error per training pattern, in its unit squared", physical[None]
            ),
        ]
    )


def _block(name: str, meaning: str, values: Floats) -> str:
    return f"\n# {meaning}\n{name} {values.shape[0]} {values.shape[1]}\n{numbers(values, exact=True)}"


def _scaling(name: str, used: Sequence[Signal], scaling: Scaling, signals: Sequence[Signal]) -> str:
    rows = numbers(np.column_stack([scaling.low, scaling.high]), [signals.index(each) + 1 for each in used], exact=True)
    named = [f"{row}  # {plain(signal.label)}\n" for row, signal in zip(rows.splitlines(), used, strict=True)]
    return f"\n# Signal of patterns.txt, low, high\n{name} {len(used)} 3\n{''.join(named)}"
