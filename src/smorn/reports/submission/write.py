"""The whole submission."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from smorn.benchmark.tasks import Results
from smorn.core.progress import Progress, quiet
from smorn.files.output import write_folder
from smorn.reports.document import Block, Heading, Table
from smorn.reports.narrative import terms
from smorn.reports.narrative.findings import findings, summary
from smorn.reports.narrative.hidden_size import hidden_size
from smorn.reports.narrative.method import method
from smorn.reports.narrative.redundancy import redundancy
from smorn.reports.narrative.sensitivity import sensitivity
from smorn.reports.pdf.benchmark import report
from smorn.reports.submission import networks, sensitivities
from smorn.reports.submission.text import plain, prose

_INFO = "INFO.TXT"


def write_submission(results: Results, folder: str | PathLike[str], *, progress: Progress = quiet) -> list[Path]:
    """Write everything that the benchmark asks for, in place of any earlier submission in ``folder``.

    Other files there are left alone. Earlier files that have been edited since are kept under new names,
    which are returned.
    """
    return write_folder(Path(folder), _files(results, progress), outdated=["task_?/*"])


def _files(results: Results, progress: Progress) -> Iterator[tuple[str, bytes]]:
    listing = [(_INFO, "this list"), ("report.pdf", "the report, with plots for printing")]
    progress("Writing the tables", 0, 1)
    for name, what, text in _texts(results):
        listing.append((name, what))
        yield name, text.encode("ascii")
    table = Table(["File", "What it is"], sorted(listing, key=lambda row: row[0].rpartition("/")[0]), 2)
    yield _INFO, prose([Heading("The files of this submission"), f"{terms.data(results.study)}.", table]).encode()
    yield "report.pdf", report(results, progress)


def _texts(results: Results) -> Iterator[tuple[str, str, str]]:
    """Each file's name, what it is, and its text."""
    study = results.study
    signals = list(dict.fromkeys([*study.signals, *results.a.redundancy.added, *results.b.redundancy.added]))
    yield "README.TXT", "the participant, the findings, the approach and the program", _readme(results)
    yield "patterns.txt", "the signals that the networks were given", networks.patterns(study, signals)
    for name, what, blocks in (
        ("task_c/choice.txt", "the sweep of hidden sizes, the choice and the reasons", hidden_size(results)),
        ("task_d/interpretation.txt", "what the sensitivities mean, and how robust", sensitivity(results.sensitivity)),
        ("task_e/redundancy.txt", "the channels that were added, why, and whether they helped", redundancy(results)),
    ):
        yield name, what, prose([blocks[0], *["The data are SIMULATED."] * study.simulated, *blocks[1:]])
    for entry in results.entries():
        stem, title = f"task_{'/'.join(entry.task)}/{entry.kind}", terms.title(entry)
        for recall, text in networks.estimates(study, entry):
            yield f"{stem}_{recall}.txt", f"{title}: estimates and errors of {recall} patterns", text
        yield f"{stem}_weights.txt", f"{title}: weights, scaling and SSE", networks.weights(study, entry, signals)
    yield from sensitivities.tables(study, results.sensitivity)


def _readme(results: Results) -> str:
    person = results.study.settings.participant
    details = {"Name": person.name, "Address": person.address, "E-mail": person.email, "Phone": person.phone}
    blocks: list[Block] = [
        Heading("Introduction"),
        "This is a submission to the OECD/NEA neural network benchmark for SMORN-VII, NSC/DOC(94)23. It asks how well "
        "neural networks serve for monitoring a plant, and where they stop serving. Tasks a to e are all done. "
        f"{_INFO} lists the files, and 'smorn verify' recomputes the estimates from them. {terms.data(results.study)}.",
        *findings(results),
        Heading("Results"),
        *summary(results),
        *method(results),
        Heading("Reproducing the results"),
        networks.RECIPE,
    ]
    participant = "".join(f"{label + ':':9}{plain(value) or '(not given)'}\n" for label, value in details.items())
    return f"SMORN-VII NEURAL NETWORK BENCHMARK\n\n{participant}\n\n{prose(blocks)}"
