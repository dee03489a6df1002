"""From a false-alarm rate to limits on the evidence.

Limits come from the held-out blocks, but never lie below what Gaussian evidence would need, since a short history
has shown few of its extremes. Nor do they lie far above that, so that a history with a few unhealthy days does not
leave the monitor deaf.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from smorn.core.arrays import Floats
from smorn.monitoring.panel import TAIL_SHARES, Calibration
from smorn.monitoring.signals import Role, Signal
from smorn.monitoring.watching.evidence import WINDOWS, Limits

Test = Literal["windows", "sprt"]
FALSE_ALARMS = 0.01
GAUSSIAN_90 = 1.645
# Residuals grow after the training period. The short windows only have to catch large faults soon, and get more.
_DRIFT_MARGINS = np.array([1.5, 1.25, 1.05])
_SHARED_WIDENING, _OWN_MARGIN, _FEWEST_DEGREES = 1.5, 1.1, 3
_PROCESS_MARGIN, _RARE_MARGIN = 2.25, 1.6
_LEAST_NOISE, _LEAST_SPIKE = 1.6, 7.0  # the first is the square root of a ratio of standard deviations
# In standard deviations of one residual. An estimate that follows a moving plant has about this much bias of its own,
# which no averaging takes out.
_LEAST_DRIFT = 0.4
_SPRT_MISS_RATE = 0.1


def limits_for(calibration: Calibration, signals: Sequence[Signal], false_alarms: float, test: Test) -> Limits:
    """``false_alarms`` is the share of healthy rows in alarm that this panel may spend."""
    count = max(sum(signal.can_drift for signal in signals), 1)
    chance = false_alarms / 4 / count
    # Far out, evidence is not Gaussian: an estimate is biased in states that training saw little of. Alarms then fall
    # only with about the root of the chance, so a share under the default counts twice.
    gaussian = -ndtri(chance * min(false_alarms / FALSE_ALARMS, 1)) / GAUSSIAN_90
    shared = np.clip(_tail(calibration.drift_tails, false_alarms), gaussian, _SHARED_WIDENING * gaussian)
    student = -stdtrit(max(calibration.independent_rows - 1, _FEWEST_DEGREES), chance) / GAUSSIAN_90
    own = _OWN_MARGIN * _tail(calibration.own_drift_tails, false_alarms / 10)
    drift = np.maximum((_DRIFT_MARGINS * np.maximum(shared, student))[:, None], own) * calibration.drift_scales
    bias = _LEAST_DRIFT * calibration.explained * calibration.interval / 1.96
    drift = np.maximum(drift, np.sqrt(WINDOWS)[:, None] * bias)
    drift[2 * np.array(WINDOWS) > calibration.rows] = np.inf  # the history cannot vouch for so long a window

    centres, rare = calibration.noise_centres, false_alarms / 10
    noise = centres + np.maximum(
        _RARE_MARGIN * (_tail(calibration.noise_tails, rare) - centres), (_LEAST_NOISE - 1) * centres
    )
    spike = np.maximum(_RARE_MARGIN * _tail(calibration.spike_tails, rare), _LEAST_SPIKE * calibration.interval / 1.96)
    correlation = (calibration.drift_scales[:2].max(axis=0) / GAUSSIAN_90) ** 2

    sprt = np.full((2, len(signals)), np.inf)
    if test == "sprt":
        false = false_alarms / (2 * count * WINDOWS[-1])  # per decision, of which each signal makes many
        sprt[0], sprt[1] = np.log(_SPRT_MISS_RATE / (1 - false)), np.log((1 - _SPRT_MISS_RATE) / false)
        drift[:] = np.inf
    cannot_drift, context = [not each.can_drift for each in signals], [each.role is Role.CONTEXT for each in signals]
    drift[:, cannot_drift] = sprt[:, cannot_drift] = noise[context] = spike[context] = np.inf
    scale = _PROCESS_MARGIN * float(_tail(calibration.process_tails, false_alarms))
    stands_alone = np.array(context, float)
    return Limits(drift, centres, noise, spike, correlation, sprt, calibration.process_centre, scale, stands_alone)


def no_limits(signals: Sequence[Signal]) -> Limits:
    """For gathering evidence before there is a calibration."""
    never, ones = np.full((len(WINDOWS), len(signals)), np.inf), np.ones(len(signals))
    context = np.array([signal.role is Role.CONTEXT for signal in signals], float)
    return Limits(never, 0.7 * ones, never[0], never[0], ones, never[:2], 0.0, 1.0, context)


def _tail(table: Floats, share: float) -> Floats:
    place = np.interp(np.log(share), np.log(TAIL_SHARES), range(len(TAIL_SHARES)))
    below = min(int(place), len(table) - 2)
    return table[below] + (place - below) * (table[below + 1] - table[below])
