"""Which sensors, if any, explain what the recent rows show.

Each suspect is left out in turn, and the recent rows are judged again without it. If one or two suspects leave the
rest calm, they are at fault. If not, the process has changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations, islice

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.monitoring.panel import Knowledge
from smorn.monitoring.watching import evidence as ev
from smorn.monitoring.watching import onsets
from smorn.monitoring.watching.replay import Replay, replay

_RIVALS, _PAIRED = 3, 6  # how many suspects are tried for a fault, and for a pair of faults
_EXPLAINED = 0.7  # a suspect explains another's evidence if it takes it below this share
_SETTLED, _PLAIN = 6, 2.5  # rows that a sudden change is watched for, and the RMS surprise of a sensor that caused it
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
    anomaly: int = ev.CALM
    """The kind of process anomaly that is left if no sensors explain the rows. Without one, it is too early to say."""


@dataclass(frozen=True)
class Inquiry:
    knowledge: Knowledge
    limits: ev.Limits
    rows: Floats
    first_row: int
    held: Flags
    """The signals that are already left out."""
    fresh: Flags
    """Those of them whose fault is new."""

    def without(self, *signals: int) -> Replay:
        left_out = self.held.copy()
        left_out[list(signals)] = True
        return replay(self.knowledge, self.limits, self.rows, left_out, self.first_row)

    def explain(self, evidence: ev.Evidence, room: int) -> Verdict:
        """Blame at most ``room`` sensors."""
        verdict = self._one_by_one(evidence, room)
        if verdict.after is None and evidence.plant[ev.LEVEL] > 1:
            verdict = self._since_the_onset(room)
        if verdict.after is not None and len(verdict.faults) + self.fresh.sum() > 1:
            verdict.joint = self._is_backed(verdict.faults[-1].signal, verdict.after)
        return verdict

    def outliers(self) -> list[Fault]:
        """For an inquiry into one row: the one or two sensors without which it is unremarkable, if any."""
        seen = self.without()
        surprises = np.where(self._blameless, 0, np.abs(np.nan_to_num(seen.trace[0, ev.SURPRISE])))
        for signals in self._suspects(seen):
            after = self.without(*signals)
            wild = np.abs(after.trace[0, ev.SURPRISE]) > self.limits.spike
            if wild[list(signals)].all() and (np.abs(after.estimate.scores[0]) <= self.limits.spike).all():
                if len(signals) + self.fresh.sum() > 1 and self._is_backed(signals[-1], after, _EXPLAINED):
                    break  # one row cannot settle this
                # A rival that shrinks without them was the same disagreement, seen from its other side.
                rivals = (surprises > _INDISTINCT * surprises[signals[0]]) & ~wild & (len(signals) == 1)
                return [Fault(signal, False, tuple(np.flatnonzero(rivals).tolist())) for signal in signals]
        return []

    def best_of(self, suspects: list[int], start: int) -> Fault:
        """Which of these rivals has gained the most evidence of a drift since row ``start``."""
        since = replace(self, rows=self.rows[max(start - self.first_row, 0) :]).without()
        strengths = np.abs(since.evidence.drift[-1, suspects])
        best = suspects[int(strengths.argmax())]
        close = (j for j, strength in zip(suspects, strengths, strict=True) if strength > _INDISTINCT * strengths.max())
        return Fault(best, False, tuple(j for j in close if j != best))

    @property
    def _blameless(self) -> Flags:
        return self.held | np.isinf(self.limits.spike) | np.isnan(self.rows[-1])

    def _one_by_one(self, evidence: ev.Evidence, room: int) -> Verdict:
        verdict = Verdict()
        while True:
            blamed = [fault.signal for fault in verdict.faults]
            strengths, ratios = self._measures(evidence, blamed)
            if self._is_calm(evidence, blamed):
                return verdict
            if len(blamed) >= room or ratios.max() < _NOTABLE:
                return Verdict(anomaly=ev.SLOW if ratios.max() > 1 else ev.CALM)
            fault, verdict.after = self._best_suspect(strengths, ratios, blamed)
            verdict.faults.append(fault)
            evidence = verdict.after.evidence

    def _since_the_onset(self, room: int) -> Verdict:
        """Judge a sudden change by its own rows, in which two large faults do not hide each other."""
        onset = onsets.of_anomaly(self.without())
        if len(self.rows) - onset < _SETTLED:
            return Verdict()
        latest = replace(self, rows=self.rows[onset:][-ev.WINDOWS[1] :])
        for signals in islice(latest._suspects(latest.without()), max(room, 0)):
            after = self.without(*signals)
            surprises = np.nan_to_num(after.trace[onset:, ev.SURPRISE][:, signals])
            sizes = np.sqrt(np.mean(surprises**2, axis=0))
            if self._is_calm(after.evidence, list(signals)) and sizes.min() > _PLAIN:
                noisy = (np.abs(surprises.mean(axis=0)) < 0.7 * sizes).tolist()
                return Verdict([Fault(*fault) for fault in zip(signals, noisy, strict=True)], after)
        return Verdict(anomaly=ev.SUDDEN)

    def _suspects(self, seen: Replay) -> Iterator[tuple[int, ...]]:
        """The most surprising signal, and then the pair that leaves the least misfit."""
        surprises = np.where(self._blameless, 0, np.nansum(seen.trace[:, ev.SURPRISE] ** 2, axis=0))
        suspects = [j for j in np.argsort(-surprises, kind="stable")[:_PAIRED].tolist() if surprises[j]]
        if suspects:
            yield (suspects[0],)
        if pairs := list(combinations(suspects, 2)):
            yield min(pairs, key=lambda pair: self.without(*pair).distances.mean())

    def _is_calm(self, evidence: ev.Evidence, blamed: list[int]) -> bool:
        return bool(max(self._measures(evidence, blamed)[1].max(), *evidence.plant[[ev.LEVEL, ev.QUICK_LEVEL]]) <= 1)

    def _is_backed(self, signal: int, after: Replay, share: float = _BACKED) -> bool:
        """Whether the other new suspects vouch for this one. Two that agree point to the process."""
        onset = onsets.of_drift(after.trace[:, :, signal])
        alone = replace(self, rows=self.rows[onset:], held=self.held & ~self.fresh).without(signal)
        without, together = (np.nansum(seen.trace[-len(alone.trace) :, ev.RESIDUAL, signal]) for seen in (after, alone))
        return bool(abs(together) < share * abs(without))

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

        def is_explained(witness: int, after: Replay) -> bool:
            floor = self.limits.noise_centres[witness] if measure == ev.NOISE else 0
            left = self._measures(after.evidence, blamed)[0][measure, witness]
            return bool(left - floor < _EXPLAINED * (own[witness] - floor))

        def explaining(suspects: list[int], witness: int) -> Iterator[tuple[int, Replay]]:
            if suspects and measure == ev.NOISE and is_explained(witness, self.without(*blamed)):
                return  # its noise is past spikes, which no replay shows, whoever is left out
            for suspect in suspects:
                if is_explained(witness, after := self.without(*blamed, suspect)):
                    yield suspect, after

        ranked = [int(j) for j in np.argsort(-own, kind="stable")[:_RIVALS] if own[j] > 0]
        stronger = [j for j in ranked if own[j] > own[loudest]]
        signal, after = next(explaining(stronger, loudest), None) or (loudest, self.without(*blamed, loudest))
        rivals = [j for j in ranked if j != signal and own[j] > _INDISTINCT * own[signal]]
        return Fault(signal, measure == ev.NOISE, tuple(j for j, _ in explaining(rivals, signal))), after
