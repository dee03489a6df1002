"""Evidence, gathered row by row until something calls for a decision.

For a signal with residuals r of variance v, the evidence of a drift over a window is ``Σ w r / sqrt(Σ w)``, with
``w ≈ 1 / v``. Half its square is the log likelihood gained by shifting the signal back by ``Σ w r / Σ w``.
"""

from typing import NamedTuple

import numpy as np

from smorn.core.arrays import Floats, Integers
from smorn.core.compiled import compiled
from smorn.monitoring.plausibility import LONGEST_SPIKE

WINDOWS = (12, 48, 200)
MEMORY = WINDOWS[-1]
NOISE, SURPRISE, RESIDUAL, WEIGHT, TRACED = 3, 4, 5, 6, 7  # what a trace holds per signal, after the windows
PROCESS_RATE, _PROCESS_QUICK_RATE, PROCESS_CAP = 0.1, 0.3, 4.0
_RECOVERED = 0.25  # the share of the limit below which a process anomaly is over
_NOISE_RATE, _QUIET_ROWS, LARGEST_JITTER = 1 / 24, 24, 16.0
_SOFT_LIMIT = 3.0  # in standard deviations: a larger residual adds little more evidence
_EXTRAPOLATION_ERROR = 0.03  # per unit by which the plant is beyond its training range, if it were linear
_AGREEING, _UNSUPPORTED = 4.0, 2.0
SPRT_SHIFT = 2.0  # the shift that Wald's test looks for, in standard deviations
_ENOUGH_DOUBT = 12.0
FADED = 0.9  # a drift is let go when its evidence falls below this share of the limit

# What a signal is held for, and why the gathering stopped.
FREE, SPIKE, DRIFT, NOISY, CONDEMNED = range(5)
DONE, CONDEMN, RELEASE, FADE, SETTLE, REVIEW, REPORT, OUTLIER, SUSPECT, RECOVERED = range(10)
CALM, SUDDEN, SLOW = range(3)  # the kinds of process anomaly

# The rows of `per_signal` and `held`, and the entries of `plant`.
LAST_SURPRISE, NOISE_LEVEL, _LAST_SCORE, _SPRT_UP, _SPRT_DOWN = range(5)
HELD_FOR, SIZE, MASS, KEPT_SIZE, KEPT_MASS, DOUBT, SINCE, LAST_BAD, FADED_AT, REPORT_AT, REVIEW_AT, VERDICT = range(12)
ROW, LEVEL, QUICK_LEVEL, ANOMALY, NEXT_INQUIRY, NEXT_OUTLIER, HAS_LAST = range(7)


class Limits(NamedTuple):
    drift: Floats  # windows x signals
    noise_centres: Floats
    noise: Floats
    spike: Floats
    correlation: Floats  # how many rows hold the evidence of one
    sprt: Floats  # 2 x signals: Wald's bounds, which are infinite if his test is not used
    process_centre: float
    process_scale: float
    stands_alone: Floats  # 1 for a signal that needs no second to show that the plant is in a new state


class Evidence(NamedTuple):
    recent: Floats  # 3 x MEMORY x signals: w r, w and 1 for each reading, in a ring
    sums: Floats  # 3 x windows x signals: the same, summed
    drift: Floats  # windows x signals, with the sign of the drift
    per_signal: Floats
    plant: Floats


def no_evidence(limits: Limits, row: int = 0) -> Evidence:
    signals = len(limits.spike)
    shapes = (3, MEMORY, signals), (3, len(WINDOWS), signals), (len(WINDOWS), signals), (5, signals), (7,)
    evidence = Evidence(*map(np.zeros, shapes))
    evidence.per_signal[LAST_SURPRISE], evidence.per_signal[NOISE_LEVEL] = np.nan, limits.noise_centres
    evidence.plant[ROW] = row
    return evidence


def nothing_held(signals: int) -> Floats:
    return np.zeros((12, signals))


def clear_signal(evidence: Evidence, limits: Limits, signal: int) -> None:
    evidence.recent[..., signal] = evidence.sums[..., signal] = evidence.drift[:, signal] = 0
    evidence.per_signal[[_SPRT_UP, _SPRT_DOWN, NOISE_LEVEL], signal] = 0, 0, limits.noise_centres[signal]


def drift_ratios(evidence: Evidence, limits: Limits) -> Floats:
    """Windows x signals: the evidence as a share of its limit."""
    wald = evidence.per_signal[[_SPRT_UP, _SPRT_DOWN]].max(axis=0) / limits.sprt[1]
    ratios = np.abs(evidence.drift) / limits.drift
    ratios[0] = np.maximum(ratios[0], wald)
    return ratios


@compiled
def gather(
    measured: Floats,
    verdicts: Integers,
    mean: Floats,
    variance: Floats,
    scores: Floats,
    support: Floats,
    ranges: Floats,
    kinship: Floats,
    dynamics: Floats,
    limits: Limits,
    evidence: Evidence,
    held: Floats,
    armed: bool,
    tolerances: Floats,
    per_row: Floats,
    trace: Floats,
) -> tuple[int, int, int]:
    """Take in rows. If ``armed``, stop before the first that needs a decision: return it, why, and the signal.

    Fills ``tolerances`` (what extrapolation may explain), ``per_row`` (the excursion beyond the training range, the
    log distance of the innovations, and that as a share of the process limit) and, if it has any rows, ``trace``.
    """
    recent, sums, drift, own, plant = evidence
    drift_limits, noise_limits, spike_limits, sprt, correlation = (
        limits.drift, limits.noise, limits.spike, limits.sprt, limits.correlation
    )  # fmt: skip
    stands_alone, signals = limits.stands_alone, measured.shape[1]
    residuals, surprises, reaches = np.empty(signals), np.empty(signals), np.empty(signals)
    for t in range(len(measured)):
        # The plant is in a new state if a reading and its estimate are both beyond the training range.
        excursion, agreeing = 0.0, True
        for j in range(signals):
            reaches[j] = 0.0
        for j in range(signals):
            if held[HELD_FOR, j] == FREE and not verdicts[t, j] and not np.isnan(measured[t, j]):
                witness = measured[t, j] if stands_alone[j] else mean[t, j]
                beyond = max(min(measured[t, j], witness) - ranges[1, j], ranges[0, j] - max(measured[t, j], witness))
                if beyond > 0:
                    excursion = max(excursion, beyond)
                    for k in range(signals):
                        reaches[k] = max(reaches[k], beyond * kinship[j, k])
        for j in range(signals):
            # Out there, a parabola is this many times as far from its line as it was in training.
            growth = min(12 * reaches[j], 2.5) + 5 * reaches[j] + reaches[j] ** 2
            tolerance = tolerances[t, j] = _EXTRAPOLATION_ERROR * reaches[j] + growth * ranges[2, j]
            if support[t, j] < 0.5:  # without its partners, a signal's own slow movement would look like a drift
                tolerance += _UNSUPPORTED * np.sqrt(variance[t, j] * (1 - 2 * support[t, j]))
            whole = measured[t, j] - mean[t, j]
            residuals[j] = whole - min(max(whole, -tolerance), tolerance)
            surprises[j] = residuals[j] / np.sqrt(variance[t, j])
            if not stands_alone[j] and abs(scores[t, j] * residuals[j]) > _AGREEING * abs(whole):
                agreeing = False

        if armed:
            suspicious, outlier, slow_calm = -1, -1, True
            for j in range(signals):
                state = held[HELD_FOR, j]
                if verdicts[t, j] and verdicts[t, j] > held[VERDICT, j]:
                    return t, CONDEMN, j
                ratio = 0.0
                for w in range(len(WINDOWS)):
                    ratio = max(ratio, abs(drift[w, j]) / drift_limits[w, j])
                if state == FREE:
                    if abs(surprises[j]) > spike_limits[j] * (3 if plant[ANOMALY] else 1):
                        outlier = j
                    if abs(scores[t, j]) > 3 * spike_limits[j] and not (plant[ANOMALY] or excursion):
                        outlier = j  # two wild readings make each other seem unsurprising
                    slow_calm &= ratio < FADED
                    if (
                        ratio > 1
                        or own[NOISE_LEVEL, j] > noise_limits[j]
                        or max(own[_SPRT_UP, j], own[_SPRT_DOWN, j]) > sprt[1, j]
                    ):
                        suspicious = j
                elif not np.isnan(measured[t, j]):
                    if state == CONDEMNED:
                        over = not verdicts[t, j]
                    elif state == SPIKE:
                        over = abs(surprises[j]) < _SOFT_LIMIT
                    elif state == NOISY:
                        over = plant[ROW] - held[LAST_BAD, j] > _QUIET_ROWS
                    else:
                        over = held[DOUBT, j] > _ENOUGH_DOUBT
                    if over:
                        return t, RELEASE, j
                    if state == DRIFT and ratio < held[FADED_AT, j] and sums[2, -1, j] > FADED * MEMORY:
                        return t, FADE, j
                    if state == SPIKE and plant[ROW] - held[SINCE, j] >= LONGEST_SPIKE:
                        return t, SETTLE, j
                    if 0 < held[REVIEW_AT, j] <= plant[ROW]:
                        return t, REVIEW, j
                    if 0 < held[REPORT_AT, j] <= abs(held[SIZE, j]):
                        return t, REPORT, j
            if outlier >= 0 and plant[ROW] >= plant[NEXT_OUTLIER]:
                return t, OUTLIER, outlier
            if plant[ANOMALY]:
                if plant[QUICK_LEVEL] < _RECOVERED and (slow_calm or plant[ANOMALY] == SUDDEN):
                    return t, RECOVERED, -1
            elif plant[ROW] >= plant[NEXT_INQUIRY] and (suspicious >= 0 or plant[LEVEL] > 1):
                return t, SUSPECT, suspicious

        row = int(plant[ROW])
        slot = row % MEMORY
        for j in range(signals):
            residual, surprise, weight, pull = residuals[j], surprises[j], 0.0, 0.0
            if not np.isnan(surprise):
                if held[HELD_FOR, j] != SPIKE and not verdicts[t, j]:
                    weight = 1 / (variance[t, j] * np.sqrt(1 + (surprise / _SOFT_LIMIT) ** 2))
                    pull = weight * residual
                    for side, sign in (_SPRT_UP, 1), (_SPRT_DOWN, -1):
                        odds = own[side, j] + SPRT_SHIFT * (sign * surprise - SPRT_SHIFT / 2) / correlation[j]
                        own[side, j] = odds if odds > sprt[0, j] else 0.0
                jitter = np.sqrt(min(abs(surprise - own[LAST_SURPRISE, j]), LARGEST_JITTER))
                if not np.isnan(own[LAST_SURPRISE, j]) and not verdicts[t, j]:
                    own[NOISE_LEVEL, j] += _NOISE_RATE * (jitter - own[NOISE_LEVEL, j])
                if armed and held[HELD_FOR, j] != FREE:
                    rough = jitter > 1.15 * noise_limits[j]
                    _follow(held, j, row, measured[t, j] - mean[t, j], residual, variance[t, j], correlation[j], rough)
            own[LAST_SURPRISE, j] = np.nan if verdicts[t, j] else surprise
            for w in range(len(WINDOWS)):
                old = slot - WINDOWS[w]
                sums[0, w, j] += pull - recent[0, old, j]
                sums[1, w, j] += weight - recent[1, old, j]
                sums[2, w, j] += (weight > 0) - recent[2, old, j]
                # Readings that a window lacks count as agreeing: its limit was learned on full windows.
                drift[w, j] = sums[0, w, j] * np.sqrt(sums[2, w, j] / (WINDOWS[w] * max(sums[1, w, j], 1e-9)))
                if len(trace):
                    trace[t, w, j] = drift[w, j]
            recent[0, slot, j], recent[1, slot, j], recent[2, slot, j] = pull, weight, weight > 0
            if len(trace):
                trace[t, NOISE, j], trace[t, SURPRISE, j] = own[NOISE_LEVEL, j], surprise
                trace[t, RESIDUAL, j], trace[t, WEIGHT, j] = measured[t, j] - mean[t, j], 1 / variance[t, j]

        distance = 0.0
        for i in range(len(dynamics)):
            innovation = dynamics[i, -1]
            for j in range(signals):
                last = own[_LAST_SCORE, j] if plant[HAS_LAST] else scores[t, j]
                innovation += dynamics[i, j] * scores[t, j] + dynamics[i, signals + j] * last
            distance += innovation * innovation
        for j in range(signals):
            own[_LAST_SCORE, j] = scores[t, j]
        per_row[0, t], per_row[1, t] = excursion, np.log(distance / max(len(dynamics), 1) + 0.1)
        level = min((per_row[1, t] - limits.process_centre) / limits.process_scale, PROCESS_CAP)
        if excursion > 0 and agreeing:
            level = min(level, 0.0)
        per_row[2, t] = level
        plant[LEVEL] += PROCESS_RATE * (level - plant[LEVEL])
        if plant[ANOMALY] and plant[LEVEL] > 1:
            plant[ANOMALY] = SUDDEN
        plant[QUICK_LEVEL] += _PROCESS_QUICK_RATE * (level - plant[QUICK_LEVEL])
        plant[ROW], plant[HAS_LAST] = row + 1, 1
    return len(measured), DONE, -1


@compiled
def _follow(
    held: Floats, j: int, row: int, whole: float, residual: float, variance: float, correlation: float, rough: bool
) -> None:
    """Track the size of a held signal's fault, and the doubt that it is still there.

    The doubt is a CUSUM of the log likelihood of no fault against one of the size that was last believed in.
    """
    state, size = held[HELD_FOR, j], held[SIZE, j]
    momentary = state in (SPIKE, CONDEMNED)
    if state == SPIKE and abs(whole) < abs(size):
        whole = size  # a spike's size is its peak
    reach = _SOFT_LIMIT * np.sqrt(variance) + abs(size) / 4
    if momentary:
        held[SIZE, j], held[MASS, j] = whole, 1 / variance
    else:
        # A large fault is measured well by few rows, and may be growing.
        memory = min(max(1000 * correlation * variance / (size * size + 1e-30), 16.0), MEMORY)
        held[MASS, j] = held[MASS, j] * (1 - 1 / memory) + 1 / variance
        share = 1 / (variance * held[MASS, j])
        if state == NOISY:
            held[SIZE, j] = np.sqrt(size * size + share * (whole * whole - size * size))
        else:
            held[SIZE, j] += share * min(max(whole - size, -reach), reach)
    if state == DRIFT:
        plain = 2 * _SOFT_LIMIT * np.sqrt(variance * max(correlation / 4, 1.0))  # half of it is still a fault
        kept = min(max(held[KEPT_SIZE, j], -plain), plain)
        against = kept * (kept / 2 - residual) / (variance * correlation)
        held[DOUBT, j] = max(held[DOUBT, j] + min(max(against, -_ENOUGH_DOUBT), _ENOUGH_DOUBT / 2.5), 0.0)
    if (state == NOISY and rough) or (state == DRIFT and not held[DOUBT, j]) or momentary:
        held[KEPT_SIZE, j], held[KEPT_MASS, j], held[LAST_BAD, j] = held[SIZE, j], held[MASS, j], row
