"""Which sensors, if any, explain what the recent rows show.

Each suspect is left out in turn, and the recent rows are judged again without it. If one or two suspects leave the
rest calm, they are at fault. If not, the process has changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.monitoring.panel import Knowledge
from smorn.monitoring.watching import evidence as ev
from smorn.monitoring.watching.replay import Replay, replay

_RIVALS = 3  # suspects tried for each fault
_EXPLAINED = 0.7  # a suspect explains another's evidence if it takes it below this share
_BACKED = 0.45  # less than half: two of three twins that drift together still leave each other half
_NOTABLE = 0.5  # the share of its limit that a suspect's own evidence needs if only the process limit was crossed
_INDISTINCT = 0.9  # a rival with this share of the evidence, and which also explains it, cannot be ruled out


@dataclass(frozen=True)
class Fault:
    signal: int
    noisy: bool
    alternatives: tuple[int, ...] = ()


@dataclass
class Verdict:
    faults: list[Fault] = field(default_factory=list)
    after: Replay | None = None
    """The recent rows without the faulty signals, or None if these do not explain them."""
    joint: bool = False
    """Whether the faulty signals agree with each other, so that it is their part of the process that has changed."""
    widespread: bool = False
    """Whether more signals are over their limits than may be blamed."""


@dataclass(frozen=True)
class Inquiry:
    knowledge: Knowledge
    limits: ev.Limits
    rows: Floats
    first_row: int
    held: Flags

    def without(self, *signals: int) -> Replay:
        left_out = self.held.copy()
        left_out[list(signals)] = True
        return replay(self.knowledge, self.limits, self.rows, left_out, self.first_row)

    def explain(self, evidence: ev.Evidence, room: int) -> Verdict:
        """Blame at most ``room`` sensors."""
        verdict = Verdict()
        while True:
            blamed = [fault.signal for fault in verdict.faults]
            strengths, ratios = self._measures(evidence, blamed)
            if blamed and ratios.max() <= 1 and evidence.plant[[ev.LEVEL, ev.QUICK_LEVEL]].max() <= 1:
                return verdict
            if len(blamed) >= room or ratios.max() < _NOTABLE:
                return Verdict(widespread=bool(ratios.max() > 1))
            fault, verdict.after = self._best_suspect(strengths, ratios, blamed)
            verdict.joint |= bool(blamed or self.held.any()) and self.is_backed(fault, verdict.after)
            verdict.faults.append(fault)
            evidence = verdict.after.evidence

    def is_backed(self, fault: Fault, after: Replay) -> bool:
        """Whether the other signals that were left out vouch for this one. Two that agree point to the process."""
        onset = onset_of_drift(after.trace[:, :, fault.signal])
        alone = replay(self.knowledge, self.limits, self.rows[onset:], np.arange(len(self.held)) == fault.signal)
        without, together = (seen.trace[-len(alone.trace) :, ev.RESIDUAL, fault.signal] for seen in (after, alone))
        return bool(abs(np.nansum(together)) < _BACKED * abs(np.nansum(without)))

    def _measures(self, evidence: ev.Evidence, blamed: list[int]) -> tuple[Floats, Floats]:
        """The drift windows and the noise, x signals: as they compare between signals, and over their limits."""
        limits, noise = self.limits, evidence.per_signal[ev.NOISE_LEVEL]
        strengths = np.vstack([np.abs(evidence.drift), noise])
        excess = (noise - limits.noise_centres) / (limits.noise - limits.noise_centres)
        ratios = np.vstack([ev.drift_ratios(evidence, limits), excess])
        blameless = np.vstack([np.isinf(limits.drift) & np.isinf(limits.sprt[1]), np.isinf(limits.noise)]) | self.held
        blameless[:, blamed] = True
        strengths[blameless] = ratios[blameless] = 0
        return strengths, ratios

    def _best_suspect(self, strengths: Floats, ratios: Floats, blamed: list[int]) -> tuple[Fault, Replay]:
        """Of those that explain the loudest signal's evidence, the one with the most of its own."""
        measure, loudest = map(int, np.unravel_index(ratios.argmax(), ratios.shape))
        own = strengths[measure]

        def explaining(suspects: list[int], witness: int) -> Iterator[tuple[int, Replay]]:
            floor = self.limits.noise_centres[witness] if measure == ev.NOISE else 0
            for suspect in suspects:
                after = self.without(*blamed, suspect)
                left = self._measures(after.evidence, [*blamed, suspect])[0][measure, witness]
                if left - floor < _EXPLAINED * (own[witness] - floor):
                    yield suspect, after

        ranked = [int(j) for j in np.argsort(-own, kind="stable")[:_RIVALS] if own[j] > 0]
        stronger = [j for j in ranked if own[j] > own[loudest]]
        signal, after = next(explaining(stronger, loudest), None) or (loudest, self.without(*blamed, loudest))
        rivals = [j for j in ranked if j != signal and own[j] > _INDISTINCT * own[signal]]
        return Fault(signal, measure == ev.NOISE, tuple(j for j, _ in explaining(rivals, signal))), after


def outliers(knowledge: Knowledge, limits: ev.Limits, row: Floats, held: Flags, room: int) -> list[Fault]:
    """The few sensors without which one row is unremarkable, or none if it takes more than ``room``."""
    faults: list[Fault] = []
    left_out = held.copy()
    while True:
        seen = replay(knowledge, limits, row, left_out)
        surprises = np.where(left_out | np.isinf(limits.spike), 0, np.abs(np.nan_to_num(seen.trace[0, ev.SURPRISE])))
        # Where much is wrong, no one residual is surprising. The scores do not make that allowance.
        if faults and (np.abs(seen.estimate.scores[0]) <= limits.spike).all():
            return faults
        if len(faults) >= room or surprises.max() < 3:
            return []
        signal = int(surprises.argmax())
        rivals = np.flatnonzero(surprises > _INDISTINCT * surprises[signal])
        if left_out.any():
            together = replay(knowledge, limits, row, np.zeros_like(held)).trace[0, ev.RESIDUAL, signal]
            if abs(together) < _EXPLAINED * abs(seen.trace[0, ev.RESIDUAL, signal]):  # one row cannot settle this
                return []
        left_out[signal] = True
        if len(rivals) > 1:  # one that shrinks without the first was the same disagreement, seen from its other side
            left = np.abs(replay(knowledge, limits, row, left_out).trace[0, ev.SURPRISE])
            rivals = rivals[left[rivals] < _EXPLAINED * surprises[rivals]]
        faults.append(Fault(signal, False, tuple(int(j) for j in rivals if j != signal)))


def onset_of_drift(trace: Floats) -> int:
    """The row from which one signal's shift is most likely, given its trace (rows x what is traced)."""
    weights = np.nan_to_num(trace[:, ev.WEIGHT] / np.sqrt(1 + np.minimum(trace[:, ev.SURPRISE] ** 2, 1e12) / 1e4))
    pulls = weights * np.nan_to_num(trace[:, ev.RESIDUAL])
    gains = np.cumsum(pulls[::-1]) ** 2 / (np.cumsum(weights[::-1]) + 1e-30)
    return len(gains) - 1 - int(gains.argmax())


def onset_of_excess(excess: Floats) -> int:
    """The row from which ``excess`` adds up to the most."""
    return len(excess) - 1 - int(np.cumsum(np.nan_to_num(excess[::-1])).argmax())
