"""One channel's verdict, from its readings and an estimate of them."""

from dataclasses import replace

import numpy as np

from smorn.calibration.assessment import Assessment, Moment, Shift, Status, sentences
from smorn.calibration.bound import FEWEST, Bound, pooled, tolerance_bound
from smorn.calibration.history import History, noise, steps
from smorn.calibration.limits import Channel
from smorn.calibration.period import Period
from smorn.calibration.readings import Readings
from smorn.calibration.shift import exercised, shift_and_trend
from smorn.core.arrays import Floats
from smorn.monitoring.signals.plausibility import LONGEST_SPIKE

_NO_BOUND = Bound(np.nan, np.inf)
_MOST_BLOCKS = 2000  # A chart shows no more than this.
_HORIZON = 10  # A trend is carried on for at most this many times as long as it was seen.
_MOST_STEPS = 2  # A fault and its repair make two steps. A channel with more is erratic, and all of it is judged.
_LOOSE = 4  # A margin of so many standard deviations is twice what was seen, so it mostly measures what is not known.
_BEYOND_NOISE = 3  # A level is certain up to so many of its standard errors.


def unjudged(readings: Readings, basis: str, reason: str) -> Assessment:
    """The verdict on a channel that cannot be compared with an estimate. Its own state is the first reason."""
    status = Status.INOPERABLE if readings.failure else Status.NOT_ENOUGH_EVIDENCE
    remark = sentences(readings.failure or readings.doubt or reason, readings.remark)
    return Assessment(readings.channel, readings.unit, basis, status, _NO_BOUND, remark)


def judge(readings: Readings, estimates: Floats, basis: str, period: Period) -> Assessment:
    """A channel passes only on plausible readings that were compared up to the end of the period."""
    whole = History.of(readings, estimates, period)
    result = unjudged(readings, basis, "Too few of its recent readings have an estimate to be compared with.")
    if not len(whole):
        return result
    shown = slice((len(whole) - 1) % (stride := 1 + len(whole) // _MOST_BLOCKS), None, stride)
    chart = period.moments(whole.days[shown]), whole.points[shown], whole.deviations[shown]
    result = replace(result, history=chart, exercised=float(np.ptp(exercised(whole, readings.channel))))
    first_recent = int(np.searchsorted(whole.days, period.days[period.first_recent]))
    if readings.failure or len(whole) - first_recent < FEWEST:
        return result
    compared = _compare(replace(result, remark=sentences(readings.doubt, readings.remark)), whole, first_recent, period)
    is_current = not readings.doubt and period.is_current(~np.isnan(readings.values - estimates))
    return compared if is_current or compared.is_off else result


def _compare(result: Assessment, whole: History, first_recent: int, period: Period) -> Assessment:
    channel, found = result.channel, steps(whole, first_recent, result.channel)
    late = [block for block in found if block > first_recent]
    if len(late) > _MOST_STEPS:
        found, late = {}, []
    # A large step is a fault or a repair, after which the earlier shift and trend no longer apply.
    changed = max((block for block, size in found.items() if abs(size) > channel.acceptable), default=0)
    start = max(late, default=first_recent)
    shift, trend, seen = shift_and_trend(whole.since(changed), whole.since(start), channel)
    bound, allowance = _bound(whole, start, list(found), shift, trend, channel)
    # A few blocks give a wide bound, which must not fail a channel that a longer stretch shows to be steady.
    for first in sorted({first_recent, changed}, reverse=True):
        if first < start and bound.worst > channel.acceptable:
            longer = pooled(bound, len(whole) - start, _bound(whole, first, list(found), shift, trend, channel)[0])
            bound = longer if longer.worst <= channel.acceptable else bound
    status = _status(bound, abs(bound.mean) - allowance, _latest_level(whole, start), channel)
    if _excursion(whole, start, period.filter_rows) > channel.allowable:
        status = Status.INOPERABLE
    remark = _remark(status, found[late[-1]] if late else 0.0, allowance > 0)
    reaches = _reaches(bound, trend, _HORIZON * seen, channel, period)
    remark = sentences(remark, result.remark)
    return replace(result, status=status, bound=bound, remark=remark, shift=shift, trend=trend, reaches=reaches)


def _bound(
    whole: History, start: int, cuts: list[int], shift: Shift | None, trend: float | None, channel: Channel
) -> tuple[Bound, float]:
    """The bound on the blocks from ``start``, and the part of its margin that is the doubt about a span shift.

    With a clear span shift, the bound stands at the worse end of all the span that was exercised.
    """
    span, doubt = (shift.span, shift.span_margin) if shift and abs(shift.span) > shift.span_margin else (0.0, 0.0)
    shares = (whole.points - channel.low) / channel.width
    at_zero = whole.deviations - span * shares
    # The earlier blocks only show what kind of noise to expect, so their steps are taken out.
    pieces = np.split(at_zero[:start], [cut for cut in cuts if cut < start])
    earlier = np.concatenate([np.empty(0), *(each[:-2] - each[:-2].mean() for each in pieces if len(each) > 2)])
    bound = tolerance_bound(at_zero[start:], earlier, has_trend=trend is not None)
    end = max(exercised(whole, channel), key=lambda share: abs(bound.mean + span * share))
    allowance = float(doubt * abs(end - shares[start:].mean()))
    return Bound(float(bound.mean + span * end), bound.margin + allowance, bound.scatter), allowance


def _latest_level(whole: History, start: int) -> float:
    """The largest deviation that the last 1, 2, 4, ... blocks show beyond their noise."""
    recent = whole.deviations[start:]
    counts = 2 ** np.arange(len(recent).bit_length())
    means = np.cumsum(recent[::-1])[counts - 1] / counts
    scale = max(noise(whole.deviations), noise(recent) if len(recent) > FEWEST else 0)
    return float(np.max(np.abs(means) - _BEYOND_NOISE * scale / np.sqrt(counts)))


def _excursion(whole: History, start: int, filter_rows: int) -> float:
    """The deviation that a mean would hide: in a step too late to fill a block, or in a quarter of the blocks."""
    rows = whole.unfiltered[-(len(whole) - start) * filter_rows :]
    last, doubt = rows[-(LONGEST_SPIKE + 1) :], _BEYOND_NOISE * max(noise(rows), noise(whole.unfiltered))
    stepped = max(last.min(), -last.max()) - doubt / len(last)
    return float(max(stepped, np.quantile(np.abs(whole.deviations[start:]), 0.75) - doubt / np.sqrt(filter_rows)))


def _status(bound: Bound, mean: float, latest: float, channel: Channel) -> Status:
    """A loose bound can pass a channel, but only the deviation that was seen can then fail it."""
    if max(bound.worst, latest) <= channel.acceptable:
        return Status.ACCEPTABLE
    is_tight = bound.margin < min(channel.acceptable, _LOOSE * bound.scatter)
    deviation = max(bound.worst if is_tight else mean, latest)
    if deviation <= channel.acceptable:
        return Status.NOT_ENOUGH_EVIDENCE
    return Status.INOPERABLE if deviation > channel.allowable else Status.NEEDS_CALIBRATION


def _remark(status: Status, step: float, is_at_worse_end: bool) -> str:
    is_loose = status is Status.NOT_ENOUGH_EVIDENCE
    return sentences(
        f"Its deviation lately stepped by {step:+.3g}." if step else "",
        "The bound stands at the worse end of the span that was exercised." if is_at_worse_end else "",
        "Its deviation scatters or wanders too much to be bounded from this period." if is_loose else "",
    )


def _reaches(
    bound: Bound, trend: float | None, horizon: float, channel: Channel, period: Period
) -> tuple[Moment | None, Moment | None]:
    """The loose part of a margin is left out, as it is from a status: it would bring every date close."""
    margin = np.minimum(bound.margin, _LOOSE * bound.scatter)

    def reaches(limit: float) -> Moment | None:
        if not trend or not abs(bound.mean) + margin <= limit:
            return None
        wait = (limit - margin - np.sign(trend) * bound.mean) / abs(trend)
        return period.moment(period.days[-1] + wait) if wait < horizon else None

    return reaches(channel.acceptable), reaches(channel.allowable)
