"""The whole submission."""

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
    texts = _texts(results)
    about = {_INFO: "this list", "report.pdf": "the report, with plots for printing"}
    about |= {name: what for name, (what, _) in texts.items()}
    listing = Table(["File", "What it is"], sorted(about.items(), key=lambda item: "/" in item[0]), 2)
    files = {name: text.encode("ascii") for name, (_, text) in texts.items()}
    files[_INFO] = prose([Heading("The files of this submission"), f"{terms.data(results.study)}.", listing]).encode()
    files["report.pdf"] = report(results, progress)
    return write_folder(Path(folder), files)


def _texts(results: Results) -> dict[str, tuple[str, str]]:
    """By file name: what it is, and its text."""
    study = results.study
    signals = list(dict.fromkeys([*study.signals, *results.a.redundancy.added, *results.b.redundancy.added]))
    texts = {
        "README.TXT": ("the participant, the findings, the approach and the program", _readme(results)),
        "patterns.txt": ("the signals that the networks were given", networks.patterns(study, signals)),
    }
    for entry in results.entries():
        stem, title = f"task_{'/'.join(entry.task)}/{entry.kind}", terms.title(entry)
        for recall, text in networks.estimates(study, entry).items():
            texts[f"{stem}_{recall}.txt"] = f"{title}: estimates and errors of {recall} patterns", text
        texts[f"{stem}_weights.txt"] = f"{title}: weights, scaling and SSE", networks.weights(study, entry, signals)
    texts |= {f"task_d/{name}": pair for name, pair in sensitivities.tables(study, results.sensitivity).items()}
    for name, what, blocks in (
        ("task_c/choice.txt", "the sweep of hidden sizes, the choice and the reasons", hidden_size(results)),
        ("task_d/interpretation.txt", "what the sensitivities mean, and how robust", sensitivity(results.sensitivity)),
        ("task_e/redundancy.txt", "the channels that were added, why, and whether they helped", redundancy(results)),
    ):
        texts[name] = what, prose([blocks[0], *["The data are SIMULATED."] * study.simulated, *blocks[1:]])
    return dict(sorted(texts.items()))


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
