"""Sensor faults from their detection to their end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from smorn.monitoring.events import Kind
from smorn.monitoring.watching.evidence import MEMORY
from smorn.monitoring.watching.findings import Finding

LINGER = {"spike": 12, "frozen": 24, "noisy": 48, "drift": 48}
"""A fault that returns within so many rows is the same one."""


@dataclass(eq=False)
class Case(Finding):
    """Rows count from the monitor's first; sizes are standardised."""

    signal: int
    first_suspect: int
    """Who was named at first. A review may pass the case to another signal."""
    kind: Kind
    start: int
    detected: int | None = None
    """None while it is too small to report."""
    last: int = 0
    released: int | None = None
    faded: bool = False
    """Whether it sank under its limit, rather than ended. It may then well return."""
    size: float = 0.0
    uncertainty: float = 0.0
    """Half the size's 95% interval."""
    alternatives: Sequence[int] = ()

    def is_over(self, row: int) -> bool:
        return self.released is not None and row > self.released + (MEMORY if self.faded else LINGER[self.kind])

    def becomes(self, kind: Kind) -> None:
        """A spike tells less than any other kind, and a freeze more."""
        if kind != "spike" and self.kind != "frozen":
            self.kind = kind


class Anomaly(NamedTuple):
    """The opening of a process anomaly."""

    start: int
    detected: int
    involved: tuple[int, ...]
