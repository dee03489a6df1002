"""Whether deviations are the faults of sensors, or a change of the process.

Sensors fail one at a time, so a signal that begins to deviate alone is at fault. Signals that begin together have a
common cause. That is the process, unless the rest of the plant still shows what they should read and either they all
jumped to implausible values, as when an input card dies, or they are just two that do not agree with each other.
"""

from collections.abc import Sequence

import numpy as np

from smorn.core.arrays import Flags, Floats, Records
from smorn.monitoring.detection.deviation import Cause, Deviation
from smorn.monitoring.detection.isolation import Stretch
from smorn.monitoring.detection.tuning import BLOCKS, STATE_CHANGE, WITNESSED
from smorn.monitoring.signals.signal import Role, Signal


def cause_of(group: Sequence[Deviation], signals: Sequence[Signal], gross: Flags, stretch: Stretch) -> Cause:
    """Of deviations that began together. ``stretch`` has the rows since then."""
    members = [each.signal for each in group]
    if any(each.cause == "process" or signals[each.signal].role is Role.CONTEXT for each in group):
        return "process"
    if len(group) == 1 and not signals[members[0]].is_switched:
        return "sensor"
    residuals = stretch.residuals(*members)[:, members]
    if len(group) == 1:
        return (
            "process"
            if np.sum(np.abs(residuals["residual"][-BLOCKS:]) > STATE_CHANGE) > min(len(residuals), BLOCKS) / 2
            else "sensor"
        )
    left_out = stretch.excluded.copy()
    left_out[members] = True
    if np.median(stretch.comparer.unexplained(left_out)[members]) > WITNESSED:
        return "process"
    if gross[members].all():
        return "sensor"
    if all((stretch.comparer.twins[j] & ~left_out).any() for j in members):  # a twin of each still reads right
        return "sensor"
    if len(group) > 2 or any(signals[j].is_switched for j in members):
        return "process"
    return "process" if stretch.backs(*members) or stretch.backs(*members[::-1]) else "sensor"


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
