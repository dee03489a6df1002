"""What the report calls things."""

from smorn.benchmark.fit import Fit
from smorn.benchmark.study import Study
from smorn.benchmark.tasks import Entry
from smorn.reports.document import amount, number

KINDS = {
    "single": "single-output",
    "single_no_copies": "single-output, no copies",
    "auto": "autoassociative",
}


def task(entry: Entry) -> str:
    return f"{entry.task[0]} ({entry.task[1]})" if entry.task[1:] else entry.task[0]


def title(entry: Entry) -> str:
    return f"Task {task(entry)}: {KINDS[entry.kind]}, {entry.fit.design.shape}"


def error(fit: Fit, value: float) -> str:
    """A value of ``Fit.error`` with its unit."""
    return f"{number(value)}%" if fit.design.autoassociative else amount(value, fit.design.outputs[0].unit)


def data(study: Study) -> str:
    label = "SIMULATED data" if study.simulated else "Data"
    return f"{label}: {study.record.source}, {len(study.record):,} patterns of {len(study.record.names)} channels"


def change(new: float, old: float, better: str, worse: str, same: str) -> str:
    """The word for an error that went from ``old`` to ``new``. Within 5% it counts as the same."""
    return better if new < 0.95 * old else worse if new > 1.05 * old else same
