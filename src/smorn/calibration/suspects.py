"""Which channel to leave out of the others' estimates. A fault in it would show in them, only smaller."""

from collections.abc import Iterable

import numpy as np

from smorn.calibration.assessment import Assessment, Status


def suspects(assessments: Iterable[Assessment]) -> list[str]:
    """The channels that were compared and either did not pass or have a trend, the likeliest culprit first."""
    found = [each for each in assessments if np.isfinite(each.bound.mean)]
    found = [each for each in found if each.status is not Status.ACCEPTABLE or each.trend]
    return [each.channel.name for each in sorted(found, key=_rank, reverse=True)]


def _rank(each: Assessment) -> tuple[bool, float, float]:
    # The deviation that was seen ranks them, because the bound's margin also grows with what is not known.
    seen = abs(each.bound.mean) + 2 * float(np.nan_to_num(each.bound.scatter))
    trend = 0.0 if each.is_off else abs(each.trend or 0)
    return each.is_off, trend / each.channel.acceptable, seen / each.channel.acceptable
