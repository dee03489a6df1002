"""The benchmark's report.pdf."""

import io

from smorn.benchmark.tasks import Entry, Results
from smorn.core.progress import Progress
from smorn.reports.document import Heading
from smorn.reports.narrative import terms
from smorn.reports.narrative.findings import findings, summary
from smorn.reports.narrative.hidden_size import hidden_size
from smorn.reports.narrative.method import method
from smorn.reports.narrative.redundancy import redundancy
from smorn.reports.narrative.sensitivity import sensitivity
from smorn.reports.pdf import analyses, recall
from smorn.reports.pdf.book import GREY, LEFT, Book, open_book

_TITLE = "SMORN-VII neural network benchmark"
_PARTS = ("ab", "c", "d", "e")
_STAGE = "Drawing the report"


def report(results: Results, progress: Progress) -> bytes:
    file, entries = io.BytesIO(), list(results.entries())
    with open_book(file, _TITLE, terms.data(results.study)) as book:
        _front(book, results)
        for done, tasks in enumerate(_PARTS):
            progress(_STAGE, done, len(_PARTS))
            _discussion(book, results, tasks)
            _recalls(book, [entry for entry in entries if entry.task[0] in tasks], entries)
            book.need(400)
    return file.getvalue()


def _front(book: Book, results: Results) -> None:
    book.text(LEFT, book.reserve(26) + 16, _TITLE, 17, weight="bold")
    participant = results.study.settings.participant.name
    book.paragraph(
        f"{terms.data(results.study)}." + (f" Participant: {participant}." if participant else ""), color=GREY
    )
    book.write(findings(results))
    book.need(270)
    book.write([Heading("Task a: the single-output network")])
    recall.legend(book)
    recall.one_output(book, results.a.specified["single"], 110)
    book.turn()
    book.write([Heading("Results"), *summary(results), *method(results)])


def _discussion(book: Book, results: Results, task: str) -> None:
    if task == "c":
        blocks = hidden_size(results)
        book.write(blocks[:2])
        analyses.sweeps(book, results)
        book.write(blocks[2:])
    elif task == "d":
        blocks = sensitivity(results.sensitivity)
        book.write(blocks[:2])
        analyses.heat_maps(book, results.sensitivity)
        book.write(blocks[2:])
    elif task == "e":
        book.write(redundancy(results))


def _recalls(book: Book, entries: list[Entry], everything: list[Entry]) -> None:
    for entry in sorted(entries, key=lambda entry: entry.kind == "auto"):
        first = next(other for other in everything if other.fit is entry.fit)
        if first is not entry:
            book.write([Heading(terms.title(entry)), f"This is the same network as in task {terms.task(first)}."])
            continue
        book.need(700 if entry.kind == "auto" else 250)
        book.write([Heading(terms.title(entry))])
        recall.legend(book)
        (recall.all_outputs if entry.kind == "auto" else recall.one_output)(book, entry.fit)
