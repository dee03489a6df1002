"""What commands show: progress on standard error, and results on standard output."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box, progress, table
from rich.console import Console

from smorn.core.progress import Progress
from smorn.reports.document import Table

if TYPE_CHECKING:
    from smorn.monitoring.model import Model
    from smorn.monitoring.result import Result


def say(text: str, style: str = "") -> None:
    """Print text as it is: a signal's name is never markup or a control code."""
    encoding = sys.stdout.encoding or "ascii"
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    console = _console()
    console.print(shown.encode(encoding, "replace").decode(encoding), style=style, soft_wrap=not console.is_terminal)


def say_notes(notes: Sequence[str]) -> None:
    for note in notes if len(notes) < 7 else [*notes[:5], f"There are {len(notes) - 5} more such notes."]:
        say(note, "yellow")


def say_kept(paths: Sequence[Path]) -> None:
    for path in paths:
        say(f"An earlier file had been edited, and is kept as {path}.", "yellow")


def say_verdict(tone: str, text: str) -> None:
    say(text, {"good": "bold green", "watch": "bold yellow", "bad": "bold red"}[tone])


def say_findings(model: "Model", result: "Result") -> None:
    from smorn.reports.monitoring.sentences import by_importance, foremost, sentence, verdict

    say_verdict(*verdict(model, result))
    for event in (listed := foremost(by_importance(result.events))):
        say(f"- {sentence(event)}", "" if event.is_alarm else "dim")
    if len(result.events) > len(listed):
        say(f"events.csv has {len(result.events) - len(listed):,} more.")


def show(content: Table) -> None:
    shown = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(content.header):
        shown.add_column(name, justify="left" if index < content.text_columns else "right", overflow="fold")
    for row in content.rows:
        shown.add_row(*row)
    _console().print(shown)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal, and elsewhere a line for each new stage."""
    console, stages = _console(stderr=True), set()
    columns = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    bar = progress.Progress(*columns, console=console, transient=True)
    task = bar.add_task("Starting", total=None)

    def update(stage: str, done: int, total: int) -> None:
        bar.update(task, description=stage, completed=done, total=total)
        if not console.is_terminal and stage not in stages:
            stages.add(stage)
            console.print(f"{stage} ...")

    if console.is_terminal:
        bar.start()
    try:
        yield update
    finally:
        if console.is_terminal:
            bar.stop()


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
