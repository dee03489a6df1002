"""Whether deviations are the faults of sensors, or a change of the process.

Sensors fail one at a time, so a signal that begins to deviate alone is at fault. Signals that begin together have a
common cause. That is the process, unless a twin of each still reads right, or they all jumped to implausible values
that the rest of the plant denies, as when an input card dies, or they are just two that do not agree with each other.
"""

from collections.abc import Sequence

import numpy as np

from smorn.core.arrays import Flags, Floats, Records
from smorn.monitoring.detection.deviation import Cause, Deviation
from smorn.monitoring.detection.isolation import Stretch
from smorn.monitoring.detection.tuning import BACKED, BLOCKS, CONTRADICTED, STATE_CHANGE, WITNESSED
from smorn.monitoring.signals.signal import Role, Signal


def cause_of(group: Sequence[Deviation], signals: Sequence[Signal], gross: Flags, stretch: Stretch) -> Cause:
    """Of deviations that began together. ``stretch`` has the rows since then."""
    members = [each.signal for each in group]
    if any(each.cause == "process" or signals[each.signal].role is Role.CONTEXT for each in group):
        return "process"
    if len(group) == 1:
        return "process" if signals[members[0]].is_switched and _is_a_change_of_state(members[0], stretch) else "sensor"
    left_out = stretch.excluded.copy()
    left_out[members] = True
    is_witnessed = np.median(stretch.comparer.unexplained(left_out)[members]) <= WITNESSED
    have_right_twins = all((stretch.comparer.twins[j] & ~left_out).any() for j in members)
    if have_right_twins or (is_witnessed and gross[members].all()):
        return "sensor"
    if len(group) > 2 or any(signals[j].is_switched for j in members):
        return "process"
    kept = min(stretch.kept_with(*members), stretch.kept_with(*members[::-1]))
    return "sensor" if kept > (BACKED if is_witnessed else CONTRADICTED) else "process"


def _is_a_change_of_state(signal: int, stretch: Stretch) -> bool:
    lately = stretch.residuals(signal)["residual"][-BLOCKS:, signal]
    return bool(np.mean(np.abs(lately) > STATE_CHANGE) > 0.5)


def outvoted(residuals: Records, twins: Flags, scales: Floats, limits: Floats) -> int | None:
    """The one among three or more twins that has left the others, which a change of the process cannot cause.

    ``limits`` are the standardised offsets that count as leaving.
    """
    shifts = residuals["residual"][:, twins] * scales[twins]
    shifts = shifts[~np.isnan(shifts).any(axis=1)]
    if twins.sum() < 3 or len(shifts) < len(residuals) / 2:
        return None
    levels = np.median(shifts - shifts.mean(axis=1, keepdims=True), axis=0)
    apart = np.abs(levels - np.median(levels)) / (limits * scales)[twins]
    farthest, second = np.argsort(-apart)[:2]
    return int(np.flatnonzero(twins)[farthest]) if apart[farthest] > max(1, 4 * apart[second]) else None
