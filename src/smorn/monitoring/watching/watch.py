"""One panel, watched over time.

Rows are estimated a block at a time on the bet that nothing changes. Where the evidence calls for a decision it is
taken here, and the rest of the block is estimated again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers
from smorn.estimators.estimate import Estimate
from smorn.monitoring.panel import Panel
from smorn.monitoring.plausibility import LONGEST_SPIKE
from smorn.monitoring.signals import Signal
from smorn.monitoring.watching import evidence as ev
from smorn.monitoring.watching import onsets, readings
from smorn.monitoring.watching.cases import Anomaly, Case
from smorn.monitoring.watching.holds import Holds
from smorn.monitoring.watching.isolation import Fault, Inquiry
from smorn.monitoring.watching.replay import Replay

_SHORTEST_BLOCK, _LONGEST_BLOCK = 32, 512
_AT_ONCE = 2  # more sensors than this failing together is a process anomaly, as is over a quarter of all
_PAUSE, _REVIEW_ROWS = 4, 24  # rows to wait for more evidence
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
        self._panel, self._signals, self._limits = panel, signals, limits
        self._evidence, self._recent = ev.no_evidence(limits), np.empty((0, len(signals)))
        self.holds = Holds(panel.calibration, least)
        self.anomalies: list[Anomaly] = []

    def memory(self) -> dict[str, Any]:
        return {"evidence": self._evidence._asdict(), "recent": self._recent, "holds": self.holds.memory()}

    def recall(self, memory: Mapping[str, Any]) -> None:
        self._evidence, self._recent = ev.Evidence(**memory["evidence"]), memory["recent"]
        self.holds.recall(memory["holds"])

    @property
    def _row(self) -> int:
        return int(self._evidence.plant[ev.ROW])

    def skip(self) -> None:
        """Go on after a short gap."""
        self._evidence.plant[ev.HAS_LAST], self._evidence.per_signal[ev.LAST_SURPRISE] = 0, np.nan

    def forget(self) -> None:
        """Drop all evidence. A sensor that was at fault still is, until its readings say otherwise."""
        self._evidence, self._recent = ev.no_evidence(self._limits, self._row), self._recent[:0]
        self.holds.table[ev.REVIEW_AT] = 0
        self.holds.table[ev.SINCE, self.holds.table[ev.HELD_FOR] == ev.SPIKE] = self._row

    def judge(self, rows: Floats, verdicts: Integers) -> Judged:
        count, panel, holds = len(rows), self._panel, self.holds
        tables = np.empty(rows.shape), np.empty(rows.shape), np.empty(rows.shape, bool)
        judged, done, block = Judged(*tables, np.empty(count, bool), np.empty(count)), 0, _SHORTEST_BLOCK
        facts = panel.knowledge.ranges, panel.knowledge.kinship, panel.knowledge.dynamics, self._limits
        while done < count:
            ahead, marks = rows[done : done + block], verdicts[done : done + block]
            sound = np.where(marks, np.nan, ahead)
            usable = np.where(holds.held, np.nan, sound)
            estimate = panel.knowledge.estimator.estimate(usable)
            tolerances, per_row = np.empty_like(usable), np.empty((3, len(usable)))
            seen = ahead, marks, estimate.mean, estimate.variance, estimate.scores, estimate.support
            state = self._evidence, holds.table
            taken, why, signal = ev.gather(*seen, *facts, *state, True, tolerances, per_row, _NO_TRACE)
            if taken:
                part, estimate = slice(done, done + taken), Estimate(*(each[:taken] for each in estimate))
                familiar = per_row[0, :taken, None] <= 0  # networks do not extrapolate
                judged.estimates[part] = np.where(familiar, panel.blended(usable[:taken], estimate), estimate.mean)
                judged.half_widths[part] = panel.calibration.interval * np.sqrt(estimate.variance) + tolerances[:taken]
                judged.faulty[part] = holds.blamed & ~np.isnan(rows[part])
                judged.anomalous[part] = self._evidence.plant[ev.ANOMALY] or holds.for_the_process.any()
                judged.excursions[part] = per_row[0, :taken]
                self._recent = np.concatenate([self._recent, sound[:taken]])[-ev.MEMORY :]
                done += taken
            if why == ev.DONE:
                block = min(2 * block, _LONGEST_BLOCK)
            else:
                block = _PAUSE if why == ev.OUTLIER else _SHORTEST_BLOCK
                self._decide(why, signal, rows[done : done + 1], verdicts[done])
        for case in holds.cases:
            if case.released is None:
                holds.measure(case)
        return judged

    def _decide(self, why: int, signal: int, row: Floats, verdicts: Integers) -> None:
        match why:
            case ev.CONDEMN:
                self._condemn(signal, int(verdicts[signal]))
            case ev.OUTLIER:
                self._outlier(row)
            case ev.SETTLE:
                self._settle(signal)
            case ev.SUSPECT:
                self._suspect()
            case ev.REVIEW:
                self._review(self.holds.latest[signal])
            case ev.REPORT:
                self.holds.report(self.holds.latest[signal], self._row)
            case ev.RELEASE:
                self._clear(signal)
            case ev.FADE:
                self.holds.release(signal, self._row, faded=True)
            case ev.RECOVERED:
                self.forget()

    def _inquiry(self) -> Inquiry:
        rows, first_row = self._recent, self._row - len(self._recent)
        return Inquiry(
            self._panel.knowledge, self._limits, rows, first_row, self.holds.held, self.holds.fresh(self._row)
        )

    def _adopt(self, seen: Replay) -> Replay:
        """Go on from the evidence of a replay."""
        kept = [ev.ANOMALY, ev.NEXT_INQUIRY, ev.NEXT_OUTLIER]
        seen.evidence.plant[kept], self._evidence = self._evidence.plant[kept], seen.evidence
        return seen

    def _condemn(self, signal: int, verdict: int) -> None:
        frozen = verdict == readings.FROZEN
        start = max(self._row - (self._signals[signal].frozen_after - 1) * frozen, 0)
        self.holds.report(
            self.holds.hold(signal, ev.CONDEMNED, "frozen" if frozen else "spike", start, self._row), self._row
        )
        self.holds.table[ev.VERDICT, signal] = verdict
        if frozen and len(self._recent):
            self._adopt(self._inquiry().without())

    def _outlier(self, row: Floats) -> None:
        inquiry = replace(self._inquiry(), rows=row)
        faults = inquiry.outliers()
        if faults:
            sizes = inquiry.without(*(fault.signal for fault in faults)).trace[0, ev.RESIDUAL]
            for fault in faults:
                case = self.holds.hold(fault.signal, ev.SPIKE, "spike", self._row, self._row, sizes[fault.signal])
                case.alternatives = fault.alternatives
                self.holds.report(case, self._row)
        self._evidence.plant[ev.NEXT_OUTLIER] = self._row + (1 if faults else 3 * _PAUSE)

    def _settle(self, signal: int) -> None:
        """A spike that lasts is a drift or, if it swings both ways, noise."""
        seen = self._adopt(self._inquiry().without())
        residuals = seen.trace[-LONGEST_SPIKE:, ev.RESIDUAL, signal]
        swings = bool((residuals < 0).any() and (residuals > 0).any())
        self.holds.report(self._hold_lasting(Fault(signal, swings), seen), self._row)

    def _suspect(self) -> None:
        inquiry, holds = self._inquiry(), self.holds
        lately = np.flatnonzero(inquiry.fresh).tolist()
        if lately:  # the evidence may date from before they were left out
            self._adopt(inquiry.without())
        in_all = max(_AT_ONCE + 1, len(self._signals) // 4) - np.sum(holds.table[ev.HELD_FOR] == ev.DRIFT)
        verdict = inquiry.explain(self._evidence, min(_AT_ONCE - len(lately), in_all))
        if verdict.joint or verdict.anomaly:
            for signal in lately:  # these were its first signs
                holds.release(signal, self._row, faded=False)
        if verdict.after is None:
            if verdict.anomaly:
                self._open_anomaly(verdict.anomaly)
        elif verdict.joint:
            self._open_joint_anomaly([*lately, *(fault.signal for fault in verdict.faults)], self._adopt(verdict.after))
        else:
            for fault in verdict.faults:
                holds.report(self._hold_lasting(fault, self._adopt(verdict.after)), self._row)
        self._evidence.plant[ev.NEXT_INQUIRY] = self._row + (1 if verdict.after else _PAUSE)

    def _review(self, case: Case) -> None:
        """A close call between sensors is taken again as evidence comes in, and the finding follows it."""
        signal, inquiry, owned = case.signal, self._inquiry(), self._panel.owned
        inquiry.held[signal] = False
        rivals = [j for j in case.alternatives if not inquiry.held[j] and owned[j] == owned[signal]]
        fault = inquiry.best_of([signal, *rivals], case.start)
        wait = max(_REVIEW_ROWS, self._row - case.start - ev.MEMORY)
        self.holds.table[ev.REVIEW_AT, signal] = self._row + wait if fault.alternatives else 0
        case.alternatives = fault.alternatives
        if fault.signal != signal:
            self.holds.pass_on(case, fault.signal)
            self.holds.report(self._hold_lasting(fault, self._adopt(inquiry.without(fault.signal))), self._row)

    def _open_joint_anomaly(self, signals: list[int], seen: Replay) -> None:
        """Signals that agree with each other are left out like faulty ones, but the process is blamed."""
        for signal in signals:
            self.holds.latest.pop(signal, None)
        start = min([self._hold_lasting(Fault(signal, False), seen).start for signal in signals])
        self.holds.table[ev.REPORT_AT, signals] = np.inf
        self.anomalies.append(Anomaly(start, self._row, tuple(signals)))

    def _open_anomaly(self, kind: int) -> None:
        seen, plant = self._inquiry().without(), self._evidence.plant
        if kind == ev.SUDDEN:
            onset = onsets.of_anomaly(seen)
            strengths = np.sqrt(np.mean(seen.estimate.scores[onset:] ** 2, axis=0))
        else:
            strengths = ev.drift_ratios(seen.evidence, self._limits).max(axis=0)
            onset = onsets.of_drift(seen.trace[:, :, strengths.argmax()])
        involved = [int(j) for j in np.argsort(-strengths, kind="stable")[:5] if strengths[j] >= strengths.max() / 3]
        self.anomalies.append(Anomaly(self._row - len(self._recent) + onset, self._row, tuple(involved)))
        plant[ev.ANOMALY], plant[ev.QUICK_LEVEL] = kind, max(plant[ev.QUICK_LEVEL], 1)

    def _hold_lasting(self, fault: Fault, seen: Replay) -> Case:
        signal, limits, trace = fault.signal, self._limits, seen.trace[:, :, fault.signal]
        noisy = fault.noisy or not self._signals[signal].can_drift
        onset = onsets.of_noise(trace, limits.noise[signal]) if noisy else onsets.of_drift(trace)
        since = trace[onset:][~np.isnan(trace[onset:, ev.RESIDUAL])]
        weights, residuals = since[:, ev.WEIGHT], since[:, ev.RESIDUAL]
        mass, start = float(weights.sum()) or 1.0, self._row - len(trace) + onset
        size = float(np.sqrt(weights @ residuals**2 / mass) if noisy else weights @ residuals / mass)
        case = self.holds.hold(
            signal, ev.NOISY if noisy else ev.DRIFT, "noisy" if noisy else "drift", start, self._row, size
        )
        case.alternatives = fault.alternatives or case.alternatives
        column, ratio = self.holds.table[:, signal], np.max(np.abs(seen.evidence.drift / limits.drift)[:, signal])
        column[[ev.MASS, ev.KEPT_MASS, ev.FADED_AT]] = mass, mass, ev.FADED * min(ratio, 1)
        column[ev.REVIEW_AT] = self._row + _REVIEW_ROWS if case.alternatives and not noisy else 0
        return case

    def _clear(self, signal: int) -> None:
        """The fault is over. Its readings must not count against it, or against others, when rows are replayed."""
        case, (state, since) = self.holds.latest[signal], self.holds.table[[ev.HELD_FOR, ev.SINCE], signal]
        self.holds.release(signal, self._row, faded=False)
        rows = self._row - int(since if state == ev.SPIKE or case.kind == "spike" else case.start)
        self._recent[max(len(self._recent) - rows, 0) :, signal] = np.nan
        if state == ev.SPIKE:
            self._evidence.per_signal[ev.LAST_SURPRISE, signal] = np.nan  # its way back is no more noise
        else:
            ev.clear_signal(self._evidence, self._limits, signal)
