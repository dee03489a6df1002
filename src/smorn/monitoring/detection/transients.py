"""The part of a signal that is due to other signals' recent changes: thermal lags, delays and levels that sum flows.

With its transient taken out, a signal has the value that it would settle at, and its relation to the others has no
memory. The filters take only changes, so a steady bias in a driver moves no transient. A signal's own past is not used,
since it would follow a drift.
"""

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers, Records
from smorn.core.compiled import compiled
from smorn.monitoring.parameters import Lags
from smorn.monitoring.signals.samples import MOST_DRIVERS, PLAUSIBLE


def no_lags(signals: int) -> Lags:
    pairs = np.zeros((signals, MOST_DRIVERS))
    return Lags(0, np.empty(0), np.full(pairs.shape, -1), np.zeros((*pairs.shape, 0)), pairs, pairs)


def fresh_filters(lags: Lags) -> Records:
    """Per signal: its last value and its filters, and the share of each part of its transient that is unknown."""
    fields = [("last", "f8"), ("filters", "f8", (max(lags.weights.shape[2], 1),)), ("unknown", "f8", (MOST_DRIVERS,))]
    state = np.zeros(len(lags.drivers), np.dtype(fields))
    state["last"], state["unknown"] = np.nan, 1
    return state


def mark_transients(samples: Records, left_out: Flags, lags: Lags, state: Records) -> None:
    """Fill the samples' transients, and move ``state`` on. A driver that is left out counts as not changing."""
    if lags.weights.size:
        terms = lags.drivers, lags.weights, lags.spreads, lags.memories
        _mark(samples, left_out, lags.delays, np.exp(-1 / lags.time_constants), *terms, state)


@compiled
def advance(filters: Floats, change: float, delays: int, decays: Floats) -> None:
    for k in range(delays - 1, 0, -1):
        filters[k] = filters[k - 1]
    filters[0] = change
    for k in range(len(decays)):
        filters[delays + k] = decays[k] * filters[delays + k] + change


@compiled
def _mark(
    samples: Records,
    left_out: Flags,
    delays: int,
    decays: Floats,
    drivers: Integers,
    weights: Floats,
    spreads: Floats,
    memories: Floats,
    state: Records,
) -> None:
    is_known, used = np.zeros(len(drivers), np.bool_), np.unique(drivers)
    for t in range(len(samples)):
        for k in used[used >= 0]:
            sample, own = samples[t, k], state[k]
            value = np.nan if left_out[k] or sample["plausibility"] != PLAUSIBLE else sample["value"]
            change, own["last"] = value - own["last"], value
            is_known[k] = sample["follows"] and not np.isnan(change)
            advance(own["filters"], change if is_known[k] else 0.0, delays, decays)
        for j in range(len(drivers)):
            sample, unknown = samples[t, j], state[j]["unknown"]
            for slot in range(MOST_DRIVERS):
                k = drivers[j, slot]
                if k >= 0:
                    kept = memories[j, slot] ** 2 if sample["follows"] else 0.0
                    unknown[slot] = kept * unknown[slot] + (1 - kept) * (not is_known[k])
                    total, filters = 0.0, state[k]["filters"]
                    for i in range(len(filters)):
                        total += weights[j, slot, i] * filters[i]
                    sample["transient"][slot] = total
                    sample["transient_error"][slot] = spreads[j, slot] * np.sqrt(unknown[slot])
