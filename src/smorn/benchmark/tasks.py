"""Tasks a to e, run together."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import chain

from smorn.benchmark import sensitivity, sweep
from smorn.benchmark.fit import Design, Fit
from smorn.benchmark.redundancy import Redundancy, find_redundancy
from smorn.benchmark.settings import Settings
from smorn.benchmark.study import Span, Study, check_complete, plan
from smorn.benchmark.workshop import Workshop
from smorn.core.progress import Progress, quiet
from smorn.core.record import Record
from smorn.core.threads import one_blas_thread
from smorn.estimators.training.train import check_size

Networks = dict[str, Fit]
"""By kind: "single" and "auto", and in task e "single_no_copies" if any input duplicates the target."""


@dataclass(frozen=True)
class SpanResults:
    """Task a or b, with its reruns in tasks c and e."""

    span: Span
    specified: Networks
    sweeps: dict[str, sweep.Sweep]
    resized: Networks
    redundancy: Redundancy
    redundant: Networks


@dataclass(frozen=True)
class Entry:
    """A network in its place in the submission."""

    task: tuple[str, ...]  # ("a",), or ("c", "a") for task c's rerun of a
    kind: str
    span: Span
    fit: Fit


@dataclass(frozen=True)
class Results:
    study: Study
    a: SpanResults
    b: SpanResults
    sensitivity: sensitivity.Sensitivity

    def entries(self) -> Iterator[Entry]:
        for rerun, field in ((), "specified"), (("c",), "resized"), (("e",), "redundant"):
            for part in self.a, self.b:
                for kind, network in getattr(part, field).items():
                    yield Entry((*rerun, part.span.task), kind, part.span, network)


def run_benchmark(
    record: Record, settings: Settings, *, executor: Executor | None = None, progress: Progress = quiet
) -> Results:
    """Run tasks a to e. Each span's scaling, stopping and choices come from its own training patterns.

    Networks are trained one after another, or side by side if ``executor`` is a pool of processes. The
    results are the same either way.
    """
    study = plan(record, settings)
    redundancies = [find_redundancy(study, span.train) for span in study.spans]
    specified = [_specified(study, span) for span in study.spans]
    redundant = [_redundant(study, *pair) for pair in zip(specified, redundancies, strict=True)]
    variations = sensitivity.variations(specified[1]["auto"], study.spans[0].train)

    with one_blas_thread(), Workshop(executor, progress) as shop:
        for designs in specified:
            shop.order_sweeps(designs.values())
        for design in chain(*(designs.values() for designs in (*specified, *redundant)), variations.values()):
            shop.order(design)
        sweeps = [shop.sweeps("Task c: hidden sizes", designs) for designs in specified]
        resized = [
            {kind: shop.order(replace(design, hidden=swept[kind].chosen.hidden)) for kind, design in designs.items()}
            for designs, swept in zip(specified, sweeps, strict=True)
        ]
        base = [shop.fits("Tasks a and b: networks", designs) for designs in specified]
        added = [shop.fits("Task e: redundant channels", designs) for designs in redundant]
        variants = shop.fits("Task d: sensitivities", variations)
        analysis = sensitivity.analyse(base[1]["auto"], variants, study.operations)
        rerun = [shop.fits("Task c: the chosen sizes", designs) for designs in resized]
    a, b = map(SpanResults, study.spans, base, sweeps, rerun, redundancies, added)
    return Results(study, a, b, analysis)


def _specified(study: Study, span: Span) -> dict[str, Design]:
    auto = Design(study.signals, study.signals, span.train, study.settings.hidden, study.settings.seed)
    return {"single": replace(auto, inputs=study.inputs, outputs=(study.target,)), "auto": auto}


def _redundant(study: Study, specified: dict[str, Design], redundancy: Redundancy) -> dict[str, Design]:
    signals, inputs = study.signals + redundancy.added, study.inputs + redundancy.added
    check_size(len(signals), study.settings.hidden, len(signals))
    check_complete(signals, specified["auto"].train)
    designs = {"single": replace(specified["single"], inputs=inputs)}
    independent = tuple(signal for signal in inputs if signal not in redundancy.target_copies)
    if independent and independent != inputs:
        designs["single_no_copies"] = replace(specified["single"], inputs=independent)
    return designs | {"auto": replace(specified["auto"], inputs=signals, outputs=signals)}
