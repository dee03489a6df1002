"""Each signal's distribution given the others, under a mixture of Student's t distributions.

For a component with precision matrix P, let ``e = x - mean``, ``u = P e`` and ``d² = e·u``. Given the other signals,
signal j then has::

    residual = u_j / P_jj        distance without j = d² - u_j² / P_jj
    variance = (ν + distance without j) / (ν + signals - 1) / P_jj

and the component's weight is its density of the other signals. Sweeping a signal out of P leaves the precision of
the rest, and in its own row the regression on them, so one product ``P e`` also serves signals that are left out.
Components run along the last axis, so that the inner loops are vectorised.
"""

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.core.compiled import compiled


@compiled
def condition(rows: Floats, means: Floats, precisions: Floats, log_weights: Floats, degrees: int, out: Floats) -> None:
    """Fill ``out`` (5 x rows x signals) with the fields of an Estimate. Component 0 is the linear model."""
    signals, components = means.shape
    swept, handicaps = np.empty_like(precisions), np.empty((signals + 1, components))  # the last is for all signals
    variances, gains = np.empty_like(means), np.empty_like(means)
    products, work, distances = np.empty_like(means), np.empty((5, components)), np.empty(components)
    left_out, present = np.zeros(signals, np.bool_), 0
    for t in range(len(rows)):
        changed = t == 0
        for j in range(signals):
            changed |= left_out[j] != np.isnan(rows[t, j])
            left_out[j] = np.isnan(rows[t, j])
        if changed:
            present = _prepare(precisions, log_weights, degrees, left_out, swept, handicaps, variances, gains)
        _multiply(rows, t, means, swept, products, distances, work)
        for k in range(components):
            work[2, k] = (degrees + max(distances[k], 0.0)) * handicaps[signals, k]
        total = _weigh(work, degrees + present)
        for k in range(components):
            work[4, k] = work[3, k] / total  # given the whole row: scores are judged in the state that it is in
        for j in range(signals):
            used, reading = not left_out[j], rows[t, j]
            order = degrees + present - used
            for k in range(components):
                residual = products[j, k] * variances[j, k]
                work[0, k] = reading - residual if used else means[j, k] - products[j, k]
                work[1, k] = degrees + max(distances[k] - used * products[j, k] * residual, 0.0)
                work[2, k] = work[1, k] * handicaps[j, k]
            total = _weigh(work, order)
            shift = spread = score = kept = 0.0
            for k in range(components):
                weight, apart = work[3, k], work[0, k] - work[0, 0]
                shift += weight * apart
                spread += weight * (apart * apart + work[1, k] * variances[j, k] / order)
                score += work[4, k] * products[j, k] * gains[j, k]
                kept += weight * gains[j, k] ** 2 / variances[j, k]
            shift /= total
            out[0, t, j] = work[0, 0] + shift
            out[1, t, j] = max(spread / total - shift * shift, 1e-12)
            out[2, t, j] = used * score
            out[3, t, j] = kept / total
            out[4, t, j] = work[0, 0]


@compiled
def _multiply(
    rows: Floats, t: int, means: Floats, swept: Floats, products: Floats, distances: Floats, work: Floats
) -> None:
    signals, components = means.shape
    for k in range(components):
        distances[k] = 0.0
    for j in range(signals):
        for k in range(components):
            products[j, k] = 0.0
    for i in range(signals):
        reading = rows[t, i]
        if not np.isnan(reading):
            for k in range(components):
                work[0, k] = reading - means[i, k]
            if components == 1:  # an inner loop of one would not be vectorised
                apart = work[0, 0]
                for j in range(signals):
                    products[j, 0] += swept[i, j, 0] * apart
                continue
            for j in range(signals):
                for k in range(components):
                    products[j, k] += swept[i, j, k] * work[0, k]
    for i in range(signals):
        reading = rows[t, i]
        if not np.isnan(reading):
            for k in range(components):
                distances[k] += products[i, k] * (reading - means[i, k])


@compiled
def _weigh(work: Floats, order: int) -> float:
    """``work[3] = (least / work[2]) ** (order / 2)``, and its sum. Repeated squaring is far cheaper than logs."""
    components, least, total = work.shape[1], np.inf, 0.0
    for k in range(components):
        least = min(least, work[2, k])
    for k in range(components):
        work[2, k] = np.sqrt(max(least / work[2, k], 1e-4))  # the bound keeps clear of slow subnormal numbers
        work[3, k] = work[2, k] if order & 1 else 1.0
    while order > 1:
        order >>= 1
        for k in range(components):
            work[2, k] *= work[2, k]
            work[3, k] *= work[2, k] if order & 1 else 1.0
    for k in range(components):
        total += work[3, k]
    return total


@compiled
def _prepare(
    precisions: Floats,
    log_weights: Floats,
    degrees: int,
    left_out: Flags,
    swept: Floats,
    handicaps: Floats,
    variances: Floats,
    gains: Floats,
) -> int:
    """Work out all that depends only on which signals are left out, and return how many are not."""
    signals, _, components = precisions.shape
    logs, present = log_weights.copy(), signals
    for i in range(signals):
        for j in range(signals):
            for k in range(components):
                swept[i, j, k] = precisions[i, j, k]
    for m in range(signals):
        if left_out[m]:
            present -= 1
            for k in range(components):
                logs[k] -= np.log(swept[m, m, k]) / 2
            _sweep(swept, m)
    for j in range(signals):
        power = -2 / (degrees + present - (not left_out[j]))
        for k in range(components):
            variances[j, k] = -swept[j, j, k] if left_out[j] else 1 / swept[j, j, k]
            handicaps[j, k] = np.exp(power * (logs[k] + (0.0 if left_out[j] else np.log(variances[j, k]) / 2)))
            gains[j, k] = 1 / np.sqrt(precisions[j, j, k])
    for k in range(components):
        handicaps[signals, k] = np.exp(-2 / (degrees + present) * logs[k])
    return present


@compiled
def _sweep(matrices: Floats, m: int) -> None:
    signals, _, components = matrices.shape
    for i in range(signals):
        for j in range(signals):
            if i != m and j != m:
                for k in range(components):
                    matrices[i, j, k] -= matrices[i, m, k] * matrices[m, j, k] / matrices[m, m, k]
    for k in range(components):
        pivot = matrices[m, m, k]
        for i in range(signals):
            matrices[i, m, k] = matrices[m, i, k] = matrices[i, m, k] / pivot
        matrices[m, m, k] = -1 / pivot
