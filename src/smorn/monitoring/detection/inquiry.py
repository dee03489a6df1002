"""How deviations begin: when a limit is crossed, the suspects are isolated, dated, and put down to a cause."""

from collections.abc import Sequence

import numpy as np

from smorn.monitoring.detection.deviation import Deviation
from smorn.monitoring.detection.hypotheses import Trace
from smorn.monitoring.detection.isolation import Stretch, Suspect, witnesses_of
from smorn.monitoring.detection.lifecycle import Lifecycle
from smorn.monitoring.detection.memory import Memory
from smorn.monitoring.detection.process import Process
from smorn.monitoring.detection.statistics import ROUGHNESS
from smorn.monitoring.detection.tuning import BLOCKS, COMPANION, FADED, PAUSE, RECENT_ROWS, SENSOR_FIRST
from smorn.monitoring.signals.samples import GROSS, IMPOSSIBLE

_WINDOWS_BACK = 4  # what a short window has only just shown did not begin more than so many of its lengths ago


class Inquiry:
    def __init__(self, memory: Memory, lifecycle: Lifecycle, process: Process) -> None:
        self._memory, self._lifecycle, self._process = memory, lifecycle, process

    def on_implausible(self) -> None:
        """Take up each reading of this row that is less plausible than its signal's last."""
        lifecycle, recent, tracks = self._lifecycle, self._memory.recent, self._lifecycle.tracks
        row = recent.row()
        is_read, is_impossible = ~np.isnan(row["value"]), row["plausibility"] == IMPOSSIBLE
        has_stuck = (row["stuck_rows"] > 0) & ~tracks["is_stuck"] & (tracks["is_excluded"] | is_impossible)
        for j in np.flatnonzero(is_read & ((row["plausibility"] > tracks["plausibility"]) | has_stuck)).tolist():
            if j not in lifecycle.open and is_impossible[j]:
                onset = self._memory.onset_at(recent.now)
                lifecycle.exclude(Deviation(j, "sensor", "spike", onset, RECENT_ROWS, FADED), recent)
            if deviation := lifecycle.open.get(j):
                deviation.cause = "sensor" if is_impossible[j] else deviation.cause
                is_frozen = has_stuck[j] and deviation.cause == "sensor"
                self.settle([lifecycle.freeze(deviation, recent) if is_frozen else deviation])
        if gross := np.flatnonzero(is_read & (row["plausibility"] == GROSS) & ~lifecycle.excluded).tolist():
            stretch = self._memory.stretch(recent.now, recent.now + 1, lifecycle.excluded)
            others = [each for each in stretch.isolate(gross) if each.signal not in gross]
            self._take_up([*(Suspect(j, np.inf) for j in gross), *others], stretch, 1)

    def on_crossing(self, signal: int, test: int, window: int) -> None:
        """A signal's evidence is past its limit in a window of this many rows, or in this row alone."""
        now, schedule = self._memory.recent.now, self._process.schedule
        start, stop = (now, now + 1) if window == 1 else (now - window, now)
        stretch = self._memory.stretch(start, stop, self._lifecycle.excluded, test, window)
        schedule["next_outlier" if window == 1 else "next_inquiry"] = now + (1 if window == 1 else PAUSE)
        if window > 1 and not stretch.still_shows(signal):
            return
        suspects = stretch.isolate([signal])
        if [each.signal for each in suspects] == [signal] and window > 1:  # its window may be longer than the stretch
            suspects = [Suspect(signal, max(suspects[0].ratio, self._process.factor))]
        self._take_up(suspects, stretch, window)

    def on_anomaly(self) -> None:
        """The process statistic is past its limit. That is the process, unless a few signals explain it."""
        memory, process, now = self._memory, self._process, self._memory.recent.now
        process.schedule["next_anomaly"] = now + 1
        start = now - 1 - int(np.cumsum(memory.replayed()[1][::-1] - 0.5).argmax())
        stretch = memory.stretch(max(start, now - 3 * BLOCKS), now, self._lifecycle.excluded)
        residuals = stretch.residuals()
        strengths = np.nansum(residuals["excess"] ** 2 / residuals["variance"], axis=0) * ~stretch.excluded
        if strengths[loudest := int(strengths.argmax())] and self._take_up(stretch.isolate([loudest]), stretch, BLOCKS):
            return
        if not process.is_explained_by([loudest]):
            process.open_anomaly(memory.onset_at(start))
        elif now - start < SENSOR_FIRST:
            process.schedule["next_anomaly"] = now + PAUSE
        elif not self._take_up_as_noisy(loudest):
            process.open_anomaly(memory.onset_at(start))

    def _take_up_as_noisy(self, signal: int) -> bool:
        """The anomaly is evidence too, so a sensor that explains it need not be past its own limit."""
        now, window = self._memory.recent.now, 3 * BLOCKS
        stretch = self._memory.stretch(now - SENSOR_FIRST, now, self._lifecycle.excluded, ROUGHNESS, window)
        is_rough = stretch.evidence(stretch.residuals())[signal] > COMPANION * stretch.limits[signal]
        return bool(is_rough) and self._take_up([Suspect(signal, self._process.factor)], stretch, window)

    def _take_up(self, suspects: list[Suspect], stretch: Stretch, window: int) -> bool:
        """Leave out the suspects that are past their limits, and those that share a process change with them."""
        lifecycle, recent, factor, taken = self._lifecycle, self._memory.recent, self._process.factor, list[Deviation]()
        if not any(each.ratio >= factor for each in suspects):
            return False
        new = dict(zip(suspects, self._deviations(suspects, window), strict=True))
        ratios = dict(suspects)
        for suspect, deviation in sorted(new.items(), key=lambda pair: -pair[0].ratio):
            if suspect.ratio < factor or deviation.signal in lifecycle.open:
                continue
            group = self._concurrent(deviation, [each for each in new.values() if each.signal not in lifecycle.open])
            if self._process.cause_of(group) == "process":
                for each in group:
                    if each.signal not in lifecycle.open:
                        lifecycle.exclude(each, recent)
                    lifecycle.withdraw(each, recent)
                taken += group
            else:
                rivals = stretch.rivals(suspect.signal) if len(suspects) == 1 else []
                rivals += [each.signal for each in group if each in new.values() and ratios[each.signal] < factor]
                deviation.alternatives = tuple(j for j in rivals if j != suspect.signal)
                lifecycle.exclude(deviation, recent)
                taken.append(deviation)
        self.settle(taken, are_new=True)
        return True

    def _deviations(self, suspects: list[Suspect], window: int) -> list[Deviation]:
        """Each with its onset, as it shows without all of them."""
        memory, lifecycle, recent, found = self._memory, self._lifecycle, self._memory.recent, []
        left_out, first = lifecycle.excluded, max(recent.now - max(_WINDOWS_BACK * window, BLOCKS), recent.first)
        left_out[[each.signal for each in suspects]] = True
        samples = recent.samples[recent.rows(first, recent.now + 1)]
        residuals = memory.comparer.compare(samples, left_out).residuals
        for j, ratio in suspects:
            trace, since = (
                Trace.of(samples[:, j], residuals[:, j], first, lifecycle.spreads[j]),
                lifecycle.earliest_start(j),
            )
            trace = trace.without(samples["discarded"][residuals["weight"][:, j] > 0, j]).between(since, recent.now + 1)
            onset = memory.onset_of(j, trace, since)
            found.append(Deviation(j, "sensor", "spike", onset, max(window, RECENT_ROWS), FADED * min(ratio, 1)))
        return found

    def _concurrent(self, deviation: Deviation, candidates: list[Deviation]) -> list[Deviation]:
        """It, and those of the candidates and the open deviations that may have begun when it and each other did."""
        tracks, group = self._lifecycle.tracks, [deviation]
        doubted = [each for each in self._lifecycle.open.values() if tracks[each.signal]["plausibility"] != IMPOSSIBLE]
        for other in sorted([*doubted, *candidates], key=lambda each: abs(each.start.row - deviation.start.row)):
            if other is not deviation and all(other.onset.overlaps(each.onset) for each in group):
                group.append(other)
        return group

    def settle(self, deviations: Sequence[Deviation], *, are_new: bool = False) -> None:
        """Judge their rows again without them, and fit them."""
        lifecycle, memory = self._lifecycle, self._memory
        first = min(
            each.start.row if each.start.row == memory.recent.now else each.onset.earliest for each in deviations
        )
        memory.judge_again(first, lifecycle.excluded, lifecycle.where("process"))
        for deviation in deviations:
            is_new_fault = are_new and deviation.cause == "sensor"
            settled = lifecycle.resume_if_unended(deviation, memory.recent) if is_new_fault else deviation
            settled.witnesses = witnesses_of(memory.comparer, lifecycle.excluded, settled.signal)
            lifecycle.refit(settled, memory.recent)
