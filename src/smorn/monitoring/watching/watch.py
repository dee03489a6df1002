"""One panel, watched over time.

Rows are estimated a block at a time on the bet that nothing changes. Where the evidence calls for a decision it is
taken here, and the rest of the block is estimated again.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers
from smorn.estimators.estimate import Estimate
from smorn.monitoring.events import Kind
from smorn.monitoring.panel import Panel
from smorn.monitoring.signals import Signal
from smorn.monitoring.watching import evidence as ev
from smorn.monitoring.watching import isolation, readings
from smorn.monitoring.watching.cases import Anomaly, Case
from smorn.monitoring.watching.limits import GAUSSIAN_90
from smorn.monitoring.watching.replay import Replay

_SHORTEST_BLOCK, _LONGEST_BLOCK = 32, 512
_AT_ONCE = 2  # more sensors than this failing within the middle window is a process anomaly
_PAUSE = 4  # rows to wait for more evidence
_NO_TRACE = np.empty((0, 0, 0))


class Judged(NamedTuple):
    """Rows x members, or one value per row."""

    estimates: Floats
    half_widths: Floats
    faulty: Flags
    anomalous: Flags
    excursions: Floats


class Watch:
    def __init__(self, panel: Panel, signals: Sequence[Signal], limits: ev.Limits, least: Floats) -> None:
        """``signals`` are the panel's members, and ``least`` the smallest fault worth reporting in each."""
        self._panel, self._signals, self._least = panel, signals, least
        self._limits = limits
        self._evidence, self._held = ev.no_evidence(self._limits), ev.nothing_held(len(signals))
        self._recent = np.empty((0, len(signals)))
        self._latest: dict[int, Case] = {}
        self.cases: list[Case] = []
        """Those that the monitor has not yet seen the end of."""
        self.anomalies: list[Anomaly] = []

    @property
    def _row(self) -> int:
        return int(self._evidence.plant[ev.ROW])

    def skip(self) -> None:
        """Go on after a short gap."""
        self._evidence.plant[ev.HAS_LAST], self._evidence.per_signal[ev.LAST_SURPRISE] = 0, np.nan

    def forget(self) -> None:
        """Drop all evidence. A sensor that was at fault still is, until its readings say otherwise."""
        self._evidence, self._recent = ev.no_evidence(self._limits, self._row), self._recent[:0]
        noisy = self._held[ev.HELD_FOR] == ev.NOISY
        self._evidence.per_signal[ev.NOISE_LEVEL, noisy] = self._limits.noise[noisy]

    def judge(self, rows: Floats, verdicts: Integers) -> Judged:
        count, knowledge = len(rows), self._panel.knowledge
        tables = np.empty(rows.shape), np.empty(rows.shape), np.empty(rows.shape, bool)
        judged, done, block = Judged(*tables, np.empty(count, bool), np.empty(count)), 0, _SHORTEST_BLOCK
        while done < count:
            ahead, ahead_verdicts = rows[done : done + block], verdicts[done : done + block]
            sound = np.where(ahead_verdicts, np.nan, ahead)
            usable = np.where(self._held[ev.HELD_FOR], np.nan, sound)
            estimate = knowledge.estimator.estimate(usable)
            tolerances, per_row = np.empty_like(usable), np.empty((3, len(usable)))
            state = knowledge.ranges, knowledge.kinship, knowledge.dynamics, self._limits, self._evidence, self._held
            taken, why, signal = ev.gather(
                ahead, ahead_verdicts, *estimate[:4], *state, True, tolerances, per_row, _NO_TRACE
            )
            if taken:
                part, estimate = slice(done, done + taken), Estimate(*(each[:taken] for each in estimate))
                familiar = per_row[0, :taken, None] <= 0  # networks do not extrapolate
                judged.estimates[part] = np.where(
                    familiar, self._panel.blended(usable[:taken], estimate), estimate.mean
                )
                judged.half_widths[part] = (
                    self._panel.calibration.interval * np.sqrt(estimate.variance) + tolerances[:taken]
                )
                reported = (self._held[ev.HELD_FOR] != ev.FREE) & (self._held[ev.REPORT_AT] == 0)
                judged.faulty[part] = reported & ~np.isnan(rows[part])
                judged.anomalous[part] = self._evidence.plant[ev.ANOMALY] or np.inf in self._held[ev.REPORT_AT]
                judged.excursions[part] = per_row[0, :taken]
                self._recent = np.concatenate([self._recent, sound[:taken]])[-ev.MEMORY :]
                done += taken
            block = (
                min(2 * block, _LONGEST_BLOCK) if why == ev.DONE else _PAUSE if why == ev.OUTLIER else _SHORTEST_BLOCK
            )
            if why != ev.DONE:
                self._decide(why, signal, rows[done : done + 1], verdicts[done])
        for case in self.cases:
            if case.released is None:
                self._measure(case)
        return judged

    def _decide(self, why: int, signal: int, row: Floats, verdicts: Integers) -> None:
        match why:
            case ev.CONDEMN:
                self._condemn(signal, int(verdicts[signal]))
            case ev.RELEASE:
                self._release(signal)
            case ev.FADE:
                self._release(signal, forget=False)
            case ev.SETTLE:
                seen = self._inquiry().without()
                trace = seen.trace[-ev.LONGEST_SPIKE :, ev.RESIDUAL, signal]
                fault = isolation.Fault(signal, bool(np.nanmin(trace, initial=0) < 0 < np.nanmax(trace, initial=0)))
                self._adopt(seen.evidence)
                self._report_if_large(self._hold_lasting(fault, seen))
            case ev.REPORT:
                self._report(self._latest[signal])
            case ev.OUTLIER:
                self._outlier(row)
            case ev.SUSPECT:
                self._suspect()
            case ev.RECOVERED:
                self.forget()

    def _inquiry(self) -> isolation.Inquiry:
        held, first_row = self._held[ev.HELD_FOR] != ev.FREE, self._row - len(self._recent)
        fresh = held & (self._held[ev.HELD_FOR] != ev.CONDEMNED) & (self._row - self._held[ev.SINCE] < ev.WINDOWS[1])
        return isolation.Inquiry(self._panel.knowledge, self._limits, self._recent, first_row, held, fresh)

    def _condemn(self, signal: int, verdict: int) -> None:
        frozen = verdict == readings.FROZEN
        start = self._row - (self._signals[signal].frozen_after - 1) * frozen
        case = self._hold(signal, ev.CONDEMNED, "frozen" if frozen else "spike", max(start, 0))
        self._held[ev.DOUBT, signal] = verdict
        self._report(case)
        if frozen and len(self._recent):
            self._adopt(self._inquiry().without().evidence)

    def _outlier(self, row: Floats) -> None:
        faults = replace(self._inquiry(), rows=row).outliers()
        for fault in faults:
            case = self._hold(fault.signal, ev.SPIKE, "spike", self._row)
            case.alternatives = fault.alternatives
            estimate = self._panel.knowledge.estimator.estimate(np.where(self._held[ev.HELD_FOR], np.nan, row))
            self._held[[ev.SIZE, ev.KEPT_SIZE], fault.signal] = (row - estimate.mean)[0, fault.signal]
            self._report_if_large(case)
        self._evidence.plant[ev.NEXT_OUTLIER] = self._row + (1 if faults else 3 * _PAUSE)

    def _suspect(self) -> None:
        inquiry = self._inquiry()
        lately = [self._latest[signal] for signal in np.flatnonzero(inquiry.fresh).tolist()]
        if lately:  # the evidence may date from before they were left out
            self._adopt(inquiry.without().evidence)
        verdict = inquiry.explain(self._evidence, _AT_ONCE - len(lately))
        if verdict.after is not None and verdict.joint:
            self._adopt(verdict.after.evidence)
            self._open_joint_anomaly(verdict.faults, lately, verdict.after)
        elif verdict.after is not None:
            self._adopt(verdict.after.evidence)
            for fault in verdict.faults:
                self._report_if_large(self._hold_lasting(fault, verdict.after))
        elif verdict.anomaly:
            for case in lately:  # these were its first signs
                self._release(case.signal, forget=False)
            self._open_anomaly(verdict.anomaly)
        self._evidence.plant[ev.NEXT_INQUIRY] = self._row + (1 if verdict.after else _PAUSE)

    def _open_joint_anomaly(self, faults: list[isolation.Fault], lately: list[Case], seen: Replay) -> None:
        """Signals that agree with each other are left out like faulty ones, but the process is blamed."""
        signals = [*(case.signal for case in lately), *(fault.signal for fault in faults)]
        for case in lately:
            self._release(case.signal, forget=False)
        for signal in signals:
            self._latest.pop(signal, None)
        cases = [self._hold_lasting(isolation.Fault(signal, False), seen) for signal in signals]
        self._held[ev.REPORT_AT, signals] = np.inf
        self.anomalies.append(Anomaly(min(case.start for case in cases), self._row, tuple(signals)))

    def _open_anomaly(self, kind: int) -> None:
        seen, limits = self._inquiry().without(), self._limits
        if kind == ev.SUDDEN:
            onset = isolation.onset_of_anomaly(seen)
            strengths = np.sqrt(np.mean(seen.estimate.scores[onset:] ** 2, axis=0))
        else:
            strengths = ev.drift_ratios(seen.evidence, limits).max(axis=0)
            onset = isolation.onset_of_drift(seen.trace[:, :, strengths.argmax()])
        involved = [int(j) for j in np.argsort(-strengths, kind="stable")[:5] if strengths[j] >= strengths.max() / 3]
        self.anomalies.append(Anomaly(self._row - len(self._recent) + onset, self._row, tuple(involved)))
        self._evidence.plant[ev.ANOMALY] = kind
        self._evidence.plant[ev.QUICK_LEVEL] = max(self._evidence.plant[ev.QUICK_LEVEL], 1)

    def _adopt(self, evidence: ev.Evidence) -> None:
        kept = [ev.ANOMALY, ev.NEXT_INQUIRY, ev.NEXT_OUTLIER]
        evidence.plant[kept] = self._evidence.plant[kept]
        self._evidence = evidence

    def _hold_lasting(self, fault: isolation.Fault, seen: Replay) -> Case:
        signal, limits = fault.signal, self._limits
        trace = seen.trace[:, :, signal]
        noisy = fault.noisy or not self._signals[signal].can_drift
        jitter = np.sqrt(np.minimum(np.abs(np.diff(trace[:, ev.SURPRISE], prepend=np.nan)), 16))
        onset = isolation.onset_of_excess(jitter - limits.noise[signal]) if noisy else isolation.onset_of_drift(trace)
        since = trace[onset:][~np.isnan(trace[onset:, ev.RESIDUAL])]
        weights, residuals = since[:, ev.WEIGHT], since[:, ev.RESIDUAL]
        mass = float(weights.sum()) or 1.0
        size = np.sqrt(weights @ residuals**2 / mass) if noisy else weights @ residuals / mass
        start = self._row - len(trace) + onset
        case = self._hold(signal, ev.NOISY if noisy else ev.DRIFT, "noisy" if noisy else "drift", start)
        case.alternatives = fault.alternatives or case.alternatives
        held = self._held[:, signal]
        held[[ev.SIZE, ev.KEPT_SIZE]], held[[ev.MASS, ev.KEPT_MASS]] = size, mass
        held[ev.FADED_AT] = ev.FADED * min(np.max(np.abs(self._evidence.drift[:, signal]) / limits.drift[:, signal]), 1)
        if noisy:
            levels = self._evidence.per_signal[ev.NOISE_LEVEL]
            levels[signal] = max(levels[signal], limits.noise[signal])
        return case

    def _hold(self, signal: int, state: int, kind: Kind, start: int) -> Case:
        """Leave the signal out of the estimates, under its last case if that is not over."""
        case = self._latest.get(signal)
        if case is None or case.is_over(self._row):
            after = 0 if case is None else case.last + 1
            case = self._latest[signal] = Case(signal, kind, min(max(start, after), self._row))
            self.cases.append(case)
        elif case.kind == "spike" or kind == "frozen":
            case.start = min(case.start, start)
        case.becomes(kind)
        case.released = None
        self._held[:, signal] = 0
        self._held[[ev.HELD_FOR, ev.SINCE, ev.LAST_BAD], signal] = state, self._row, self._row
        return case

    def _report_if_large(self, case: Case) -> None:
        if abs(self._held[ev.SIZE, case.signal]) >= self._least[case.signal]:
            self._report(case)
        else:
            self._held[ev.REPORT_AT, case.signal] = self._least[case.signal]

    def _report(self, case: Case) -> None:
        self._held[ev.REPORT_AT, case.signal] = 0
        if case.detected is None:
            case.detected = self._row

    def _release(self, signal: int, *, forget: bool = True) -> None:
        case, (state, since) = self._latest[signal], self._held[[ev.HELD_FOR, ev.SINCE], signal]
        self._measure(case)
        case.released, case.faded = self._row, not forget
        if forget:  # its faulty readings must not count against it, or against others, when rows are replayed
            rows = self._row - int(since if state == ev.SPIKE or case.kind == "spike" else case.start)
            self._recent[max(len(self._recent) - rows, 0) :, signal] = np.nan
            if state != ev.SPIKE:
                ev.clear_signal(self._evidence, self._limits, signal)
        self._held[:, signal] = 0

    def _measure(self, case: Case) -> None:
        held = self._held[:, case.signal]
        case.last = int(held[ev.LAST_BAD])
        if held[ev.HELD_FOR] == ev.CONDEMNED and case.last - held[ev.SINCE] >= ev.LONGEST_SPIKE:
            case.becomes("frozen")  # stuck at an impossible value
        if held[ev.HELD_FOR] == ev.SPIKE and case.kind != "spike":
            return
        rows = min(max(case.last - case.start + 1, 1), ev.MEMORY) if case.kind in ("drift", "noisy") else 1
        calibration = self._panel.calibration
        scales = [calibration.interval[case.signal] / 1.96, *calibration.drift_scales[:, case.signal] / GAUSSIAN_90]
        scale = np.interp(np.log(rows), np.log([1, *ev.WINDOWS]), scales)
        case.size = float(held[ev.KEPT_SIZE])
        if case.kind == "noisy":
            case.uncertainty = 1.96 * case.size / np.sqrt(2 * min(rows, 32))
        else:
            case.uncertainty = float(2.2 * scale / np.sqrt(max(held[ev.KEPT_MASS], 1e-9)))
