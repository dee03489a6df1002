"""Zero shift, span shift and trend, from a regression of the deviation on the operating point and on time."""

import numpy as np
from scipy.special import stdtrit

from smorn.calibration.assessment import Shift
from smorn.calibration.bound import FEWEST, PLAIN_TREND
from smorn.calibration.history import History
from smorn.calibration.limits import Channel
from smorn.calibration.regression import Regression, regress
from smorn.core.arrays import Floats

LEAST_EXERCISED = 0.1
"""It takes this share of the span to tell a span shift from a zero shift."""
_CLEAR = 0.99  # The confidence of a shift's margins.


def exercised(history: History, channel: Channel) -> Floats:
    """The 1% and 99% quantiles of the operating point, as shares of the span."""
    return np.clip((np.quantile(history.points, [0.01, 0.99]) - channel.low) / channel.width, 0, 1)


def shift_and_trend(whole: History, recent: History, channel: Channel) -> tuple[Shift | None, float | None, float]:
    """The shift as it stands now, the trend if it is plain, and the time for which that trend was seen.

    The whole history gives the shift unless the recent part contradicts it, since it has seen more of the span.
    """
    shift, trend = _fit(whole, channel)
    lately, late_trend = _fit(recent, channel)
    if shift and lately and abs(lately.span - shift.span) > lately.span_margin + shift.span_margin:
        shift = lately
    return shift, late_trend or trend, float(np.ptp((recent if late_trend else whole).days))


def _fit(history: History, channel: Channel) -> tuple[Shift | None, float | None]:
    """Both are fitted together, so that neither is taken for the other."""
    if len(history) <= FEWEST:
        return None, None
    ages, shares = history.days - history.days[-1], (history.points - channel.low) / channel.width
    moved = np.ptp(exercised(history, channel)) >= LEAST_EXERCISED
    columns = [shares, ages] if moved else [ages]
    fit = regress(history.deviations, *columns)
    trend, margin = fit.slope(-1, PLAIN_TREND)
    if abs(trend) > margin:
        return _shift(fit, history, columns) if moved else None, trend
    # A load that only falls or only rises looks like time, which would hide a span shift if time stayed in the fit.
    return _shift(regress(history.deviations, shares), history, [shares]) if moved else None, None


def _shift(fit: Regression, history: History, columns: list[Floats]) -> Shift:
    centres = np.array([each.mean() for each in columns])
    zero = history.deviations.mean() - fit.weights @ fit.slopes @ centres
    variance = fit.weights @ ((fit.mean_variances + fit.slope_variances @ centres**2) * fit.squares) / fit.freedom
    margin = stdtrit(fit.freedom, (1 + _CLEAR) / 2) * np.sqrt(variance)
    return Shift(float(zero), float(margin), *fit.slope(0, _CLEAR))
