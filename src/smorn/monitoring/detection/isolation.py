"""Which signals deviate: the fewest without which the rest agree.

Suspects are left out one by one, the one with the most evidence first, and the same rows are judged again each time.
Then any that reads right without the others is taken back. All signals share one joint density, so their evidence is
comparable: the one at fault has the most.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smorn.core.arrays import Flags, Floats, Records
from smorn.monitoring.detection.residuals import Comparer
from smorn.monitoring.detection.statistics import OFFSET, offset_evidence, root_step, roughness_evidence
from smorn.monitoring.detection.tuning import COMPANION, EXPLAINED, INDISTINCT, MASKED
from smorn.monitoring.signals.samples import PLAUSIBLE

_MOST_AT_ONCE = 12
_MOST_WITNESSES = 5


class Suspect(NamedTuple):
    signal: int
    ratio: float
    """Its evidence over its limit."""


@dataclass(frozen=True)
class Stretch:
    """Some rows, and one test of them."""

    comparer: Comparer
    samples: Records
    excluded: Flags
    test: int
    limits: Floats
    usual_roughness: Floats

    def residuals(self, *signals: int) -> Records:
        """With these signals left out too."""
        left_out = self.excluded.copy()
        left_out[list(signals)] = True
        return self.comparer.compare(self.samples, left_out).residuals

    def evidence(self, residuals: Records) -> Floats:
        """Its size, per signal."""
        weights, rows = np.where(self.samples["discarded"], 0, residuals["weight"]), len(residuals)
        excess = np.where(weights > 0, residuals["excess"], np.nan)
        if self.test == OFFSET:
            sums = np.nansum(weights * excess, axis=0), weights.sum(axis=0), np.sum(weights > 0, axis=0, dtype=float)
            return np.abs(offset_evidence(*sums, rows))
        steps = root_step(np.diff(excess / np.sqrt(residuals["variance"]), axis=0))
        counts = np.sum(~np.isnan(steps), axis=0, dtype=float)
        return roughness_evidence(np.nansum(steps, axis=0), counts, self.usual_roughness, rows)

    def still_shows(self, signal: int) -> bool:
        """Whether the last third of the rows has at least half the evidence of all, so that it is not already over."""
        residuals, start = self.residuals(), 2 * len(self.samples) // 3
        lately = replace(self, samples=self.samples[start:]).evidence(residuals[start:])
        return bool(lately[signal] >= self.evidence(residuals)[signal] / 2)

    def isolate(self, first: list[int]) -> list[Suspect]:
        """The signals that deviate, starting from these. Some may be short of their limits."""
        chosen = list(first)
        while True:
            evidence = self.evidence(residuals := self.residuals(*chosen))
            masked = np.abs(residuals["score"].mean(axis=0)) / MASKED
            is_left = (np.maximum(evidence, masked) > COMPANION * self.limits) & ~self.excluded
            is_left[chosen] = False
            if not is_left.any() or len(chosen) >= _MOST_AT_ONCE or np.sum(~self.excluded) - len(chosen) < 2:
                break
            chosen.append(int(np.argmax(evidence * is_left)))
        kept = [j for j in chosen if evidence[j] > COMPANION * self.limits[j]] if chosen[1:] else chosen
        if kept != chosen:
            evidence = self.evidence(self.residuals(*kept))
        return [Suspect(j, float(evidence[j] / self.limits[j])) for j in kept]

    def rivals(self, signal: int) -> list[int]:
        """The signal and those whose fault would explain these rows about as well, with the most evidence first."""
        evidence, leaks = self.evidence(self.residuals()), np.abs(self.comparer.coupling(self.excluded).leaks[signal])
        close = np.flatnonzero((evidence > INDISTINCT * evidence[signal]) & (leaks > 1 - EXPLAINED) & ~self.excluded)
        explaining = (
            k for k in close.tolist() if k != signal and self.evidence(self.residuals(k))[signal] < evidence[signal] / 2
        )
        ranked = sorted([signal, *explaining], key=lambda k: -evidence[k])
        return [k for k in ranked if evidence[k] >= INDISTINCT * evidence[ranked[0]]]

    def kept_with(self, partner: int, signal: int) -> float:
        """The share of a signal's residual that is left when its partner, which deviates too, is a witness again."""
        with_partner, believed = self.excluded.copy(), self.samples.copy()
        with_partner[[signal, partner]], believed["plausibility"][:, partner] = (True, False), PLAUSIBLE
        together = self.comparer.compare(believed, with_partner).residuals["residual"][:, signal]
        alone = self.residuals(signal, partner)["residual"][:, signal]
        return float(abs(np.nansum(together)) / (abs(np.nansum(alone)) + 1e-30))


def witnesses_of(comparer: Comparer, excluded: Flags, signal: int) -> tuple[int, ...]:
    """The signals that weigh most in the estimate of one that is left out."""
    weights = np.abs(comparer.coupling(excluded).slopes[signal]) * comparer.usual_errors
    weights[signal] = 0
    return tuple(int(k) for k in np.argsort(-weights)[:_MOST_WITNESSES] if weights[k] > weights.max() / 5)
