"""A signal that is left out of the estimates because it disagrees with the rest."""

from typing import Literal

from msgspec import Struct

from smorn.monitoring.events import Kind

Cause = Literal["sensor", "process"]


class Point(Struct, frozen=True, forbid_unknown_fields=True):
    row: int
    """Counted from the monitor's first in service."""
    moment: int
    """Its time in milliseconds since 1970, or its number among all rows."""


class Onset(Struct, frozen=True, forbid_unknown_fields=True):
    """When a change most likely began, and the rows between which it did."""

    likeliest: Point
    earliest: int
    latest: int

    def overlaps(self, other: "Onset") -> bool:
        return self.earliest <= other.latest and other.earliest <= self.latest


class Deviation(Struct, eq=False, forbid_unknown_fields=True):
    """Signals are numbered within their panel, and sizes are standardised."""

    signal: int
    cause: Cause
    kind: Kind
    onset: Onset
    window: int
    """The length of the window whose evidence showed it."""
    fades_at: float
    """The share of its limit below which that evidence must fall for it to have faded."""
    event_id: str | None = None
    detected: Point | None = None
    """None until it is reported as a sensor's fault."""
    end: Point | None = None
    size: float = 0.0
    margin: float = 0.0
    """Half the size's 95% interval."""
    gain: float = 0.0
    lag: float = 0.0
    alternatives: tuple[int, ...] = ()
    witnesses: tuple[int, ...] = ()
    accompanied_until: int = 0
    """Of a part of a process change, the last row at which it was not the only part."""
    is_alone: bool = False
    """Whether that was long ago."""

    @property
    def start(self) -> Point:
        return self.onset.likeliest
