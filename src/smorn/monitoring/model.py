"""What ``fit`` learns."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from smorn.monitoring.monitor import Monitor
from smorn.monitoring.panel import Panel
from smorn.monitoring.result import Result
from smorn.monitoring.signals import Signal
from smorn.monitoring.watching.limits import FALSE_ALARMS, Test


class SetAside(Struct, frozen=True):
    """Training readings of one signal that were not learned from, for one reason."""

    signal: str
    reason: str
    readings: int
    first: str
    """The time or row of the first."""


class Extent(Struct, frozen=True):
    """Which rows were a model's history, before any were thinned out."""

    start: str
    stop: str
    """A time or a row, just after the last."""
    rows: int
    """With those of added periods."""
    level: float
    """The mean of a column over them, by which other data are told from these."""


class Provenance(Struct, frozen=True):
    source: str
    simulated: bool
    rows: int
    """That were learned from."""
    period: tuple[str, str] | None
    settings: dict[str, Any]
    data_sha256: str
    settings_sha256: str
    version: str
    extent: Extent | None = None
    """None in models from smorn 0.1.0."""


class Model(Struct, frozen=True, eq=False):
    """How a plant's signals move together when it is healthy. It never changes."""

    signals: tuple[Signal, ...]
    panels: tuple[Panel, ...]
    columns: tuple[str, ...]
    """Those of the training data, which an array's columns are taken to be."""
    step_seconds: float | None
    out_of_service: str | None
    set_aside: tuple[SetAside, ...]
    provenance: Provenance

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(signal.name for signal in self.signals)

    def monitor(
        self,
        *,
        false_alarms: float = FALSE_ALARMS,
        smallest: Mapping[str, float] | None = None,
        test: Test = "windows",
        out_of_service: str | None = None,
    ) -> Monitor:
        """Start a monitor with no memory of earlier rows.

        Args:
            false_alarms: The share of healthy rows that may be in alarm, for the plant as a whole.
            smallest: By signal, the smallest fault worth reporting, in its unit.
            test: How evidence of a drift accumulates: over ``"windows"``, or by Wald's ``"sprt"``.
            out_of_service: A rule such as ``"power < 5"``, in place of the model's own. ``""`` is no rule.
        """
        rule = self.out_of_service if out_of_service is None else out_of_service
        return Monitor(self, false_alarms, smallest or {}, test, rule)

    def check(self, data: Any, **options: Any) -> Result:
        """Judge later data with a fresh monitor. The options are those of ``monitor``."""
        return self.monitor(**options).update(data)

    def __repr__(self) -> str:
        return f"<smorn.Model of {len(self.signals)} signals, from {self.provenance.source}>"
