"""How deviations go on: each is fitted again now and then, may pass to a rival, and ends or fades."""

import numpy as np

from smorn.monitoring.detection.deviation import Deviation
from smorn.monitoring.detection.inquiry import Inquiry
from smorn.monitoring.detection.lifecycle import Lifecycle
from smorn.monitoring.detection.memory import Memory
from smorn.monitoring.detection.process import Process
from smorn.monitoring.detection.statistics import OFFSET, forget
from smorn.monitoring.detection.tuning import BLOCKS, LONGEST_REVIEW, PLAIN_SIZE, RECENT_ROWS


class Review:
    def __init__(self, memory: Memory, lifecycle: Lifecycle, process: Process, inquiry: Inquiry) -> None:
        self._memory, self._lifecycle, self._process, self._inquiry = memory, lifecycle, process, inquiry

    def on_reading_right(self, signal: int) -> None:
        self._lifecycle.end(deviation := self._lifecycle.open[signal], self._memory.recent)
        if deviation.kind != "spike":
            forget(self._memory.statistics, signal)
            if deviation.cause == "process":
                self._process.clear_up_after(deviation.onset)

    def on_doubt(self, signal: int) -> None:
        deviation = self._lifecycle.open[signal]
        if self._lifecycle.has_ended(deviation, self._memory.recent):
            self.on_reading_right(signal)
        else:
            self._lifecycle.refit(deviation, self._memory.recent)

    def on_review(self, signal: int) -> None:
        deviation, recent = self._lifecycle.open[signal], self._memory.recent
        parts = np.flatnonzero(self._lifecycle.where("process")).tolist()
        if parts[:1] == [signal] and self._process.agrees_again():
            for part in parts:
                self.on_reading_right(part)
            return
        self._process.review_cause(deviation)
        self._lifecycle.refit(deviation, recent)
        if self._has_faded(deviation):
            self.on_reading_right(signal)
        elif (
            deviation.alternatives and deviation.kind == "drift" and recent.now - deviation.start.row < 2 * RECENT_ROWS
        ):
            self._compare_rivals(deviation)

    def _has_faded(self, deviation: Deviation) -> bool:
        """Evidence also sinks when readings are missing, or when a span error or a lag is not being shown."""
        memory, recent, track = self._memory, self._memory.recent, self._lifecycle.tracks[signal := deviation.signal]
        if self._lifecycle.excluded[memory.comparer.inputs.get(signal, [])].any():
            return True  # a calculated tag has no fault of its own while an input has one
        lately = recent.residuals[recent.rows(recent.now - BLOCKS, recent.now), signal]
        if track["plausibility"] or track["is_stuck"] or not lately["weight"].any():
            return False
        least = memory.limits.evidence[OFFSET, 1, signal] * memory.comparer.usual_errors[signal] / 2
        is_plain = deviation.kind == "drift" and abs(track["offset"]) > max(PLAIN_SIZE * deviation.margin, least)
        if deviation.lag or abs(deviation.gain) > least or is_plain:
            return False
        if (
            recent.now - deviation.start.row < LONGEST_REVIEW
        ):  # too few rows for its windows, so only an allowance tells
            return deviation.kind != "spike" and not np.any(lately["excess"][lately["weight"] > 0])
        return memory.ratio(signal, deviation.window) < deviation.fades_at

    def _compare_rivals(self, deviation: Deviation) -> None:
        """A close call between sensors is taken again as evidence comes in, and the finding follows it."""
        excluded, owned, recent = self._lifecycle.excluded, self._lifecycle.owned, self._memory.recent
        excluded[signal := deviation.signal] = False
        best, *others = self._memory.stretch(deviation.start.row, recent.now, excluded).rivals(signal)
        deviation.alternatives = tuple(j for j in (best, *others) if j != signal)
        if best != signal and owned[best] == owned[signal]:
            deviation.alternatives = tuple(others)
            self._lifecycle.pass_on(deviation, best, recent)
            self._inquiry.settle([deviation])
