"""The signals that are held out of the estimates, and the cases against them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.monitoring.events import Kind
from smorn.monitoring.panel import Calibration
from smorn.monitoring.plausibility import LONGEST_SPIKE
from smorn.monitoring.watching import evidence as ev
from smorn.monitoring.watching.cases import Case
from smorn.monitoring.watching.limits import GAUSSIAN_90

_SIZE_INTERVAL = 2.2  # standard errors: a little over the Gaussian 1.96, for tails are heavy


class Holds:
    def __init__(self, calibration: Calibration, least: Floats) -> None:
        """``least`` is the smallest fault worth reporting in each signal."""
        self._calibration, self._least = calibration, least
        self.table = ev.nothing_held(len(least))
        """What ``gather`` follows row by row."""
        self.latest: dict[int, Case] = {}
        self.cases: list[Case] = []
        """Those that the journal has not yet seen the end of."""

    def memory(self) -> dict[str, Any]:
        cases = list(dict.fromkeys([*self.cases, *self.latest.values()]))
        latest = {signal: cases.index(case) for signal, case in self.latest.items()}
        return {"table": self.table, "cases": cases, "open": len(self.cases), "latest": latest}

    def recall(self, memory: Mapping[str, Any]) -> None:
        cases = [Case.recalled(fields) for fields in memory["cases"]]
        self.table, self.cases = memory["table"], cases[: memory["open"]]
        self.latest = {signal: cases[index] for signal, index in memory["latest"].items()}

    @property
    def held(self) -> Flags:
        return self.table[ev.HELD_FOR] != ev.FREE

    @property
    def blamed(self) -> Flags:
        """A fault that is too small to report, or that is the process's, is held without blame."""
        return self.held & (self.table[ev.REPORT_AT] == 0)

    @property
    def for_the_process(self) -> Flags:
        return self.table[ev.REPORT_AT] == np.inf

    def fresh(self, row: int) -> Flags:
        """Those held for a disagreement that began lately."""
        fresh = self.held & (self.table[ev.HELD_FOR] != ev.CONDEMNED)
        for signal in np.flatnonzero(fresh).tolist():
            fresh[signal] = row - self.latest[signal].start < ev.WINDOWS[1]
        return fresh

    def hold(self, signal: int, state: int, kind: Kind, start: int, row: int, size: float = 0.0) -> Case:
        """Hold the signal under its last case, unless that is over."""
        case = self.latest.get(signal)
        if case is None or case.is_over(row):
            after = 0 if case is None else case.last + 1
            case = self.latest[signal] = Case(signal, signal, kind, min(max(start, after), row))
            self.cases.append(case)
        elif case.kind == "spike" or kind == "frozen":
            case.start = min(case.start, start)
        case.becomes(kind)
        case.released = None
        self.table[:, signal] = 0
        self.table[[ev.HELD_FOR, ev.SINCE, ev.LAST_BAD, ev.SIZE, ev.KEPT_SIZE], signal] = state, row, row, size, size
        return case

    def pass_on(self, case: Case, signal: int) -> None:
        self.table[:, case.signal] = 0
        self.latest[signal], case.signal = self.latest.pop(case.signal), signal

    def report(self, case: Case, row: int) -> None:
        """Report it now or, if it is too small, once it has grown."""
        column, least = self.table[:, case.signal], self._least[case.signal]
        is_large = abs(column[ev.SIZE]) >= least or column[ev.HELD_FOR] == ev.CONDEMNED
        column[ev.REPORT_AT] = 0 if is_large else least
        if is_large and case.detected is None:
            case.detected = row

    def release(self, signal: int, row: int, *, faded: bool) -> None:
        case = self.latest[signal]
        self.measure(case)
        case.released, case.faded = row, faded
        self.table[:, signal] = 0

    def measure(self, case: Case) -> None:
        """Bring an open case up to date."""
        column, calibration = self.table[:, case.signal], self._calibration
        case.last = int(column[ev.LAST_BAD])
        if column[ev.HELD_FOR] == ev.CONDEMNED and case.last - column[ev.SINCE] >= LONGEST_SPIKE:
            case.becomes("frozen")  # stuck at an impossible value
        if column[ev.HELD_FOR] == ev.SPIKE and case.kind != "spike":
            return
        case.size = float(column[ev.KEPT_SIZE])
        rows = min(max(case.last - case.start + 1, 1), ev.MEMORY) if case.kind in ("drift", "noisy") else 1
        if case.kind == "noisy":
            case.uncertainty = float(1.96 * abs(case.size) / np.sqrt(2 * min(rows, 32)))
            return
        scales = [calibration.interval[case.signal] / 1.96, *calibration.drift_scales[:, case.signal] / GAUSSIAN_90]
        scale = np.interp(np.log(rows), np.log([1, *ev.WINDOWS]), scales)
        case.uncertainty = float(_SIZE_INTERVAL * scale / np.sqrt(max(column[ev.KEPT_MASS], 1e-9)))
