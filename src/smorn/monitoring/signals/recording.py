"""Rounding and historian compression, and the error that they add when they are coarser than in the history.

The model has learned the history's own recording errors as noise. Later data may be rounded to fewer decimals, held
within a deadband, or joined up by straight lines. Each leaves a mark that is recognised within a few rows.
"""

import numpy as np

from smorn.core.arrays import Flags, Floats, Records
from smorn.core.compiled import compiled
from smorn.core.runs import runs
from smorn.monitoring.signals.samples import AS_LEARNED, HELD, INTERPOLATED, ROUNDED
from smorn.monitoring.signals.signal import Recording
from smorn.monitoring.signals.traits import is_resting

_DIGITS = 9  # significant digits beyond these are taken to be none
_LOST_DIGITS = 4.0  # so many trailing zeros in a row come about by chance once in 10,000 readings
_RATE = 1 / 24  # of the moving shares of repeated and interpolated readings
_MORE_OFTEN = 0.07  # two such readings close together exceed the history's share by this much
_STEPS_KEPT = 4  # the smallest step is that of the last 4 to 8 changes
_LINE_ROWS = 3  # so many readings in a row on one line are no chance
_NO_INFORMATION = 0.5  # an interpolated reading that may be this many standard deviations off counts as missing

RECORDING_STATE = np.dtype(
    [
        ("last", "f8"),
        ("last_step", "f8"),
        ("decimal_place", "f8"),  # to which the readings are rounded now
        ("coarser_place", "f8"),  # a coarser one, to which the last few different readings were rounded
        ("coarser_readings", "f8"),
        ("repeated", "f8"),
        ("smallest_step", "f8"),  # of the changes since the last few were counted
        ("earlier_smallest_step", "f8"),  # of the few before those
        ("changes", "i8"),
        ("interpolated", "f8"),
        ("line_rows", "i8"),
    ]
)


def describe_recording(values: Floats, resting: Flags) -> Recording:
    """From one signal's history, with NaN where it has no reading."""
    present, steps = values[~np.isnan(values)], np.diff(values)
    place, known = _decimal_place(present[present != 0]), steps[~np.isnan(steps)]
    sizes = np.abs(known if len(known) > 10 else np.diff(present))
    changes = np.sort(sizes[sizes > 0]) if sizes.any() else np.array([np.ptp(present)])
    return Recording(
        decimal_place=place,
        smallest_step=float(changes[len(changes) // 100]),
        rms_step=float(np.sqrt(np.mean(np.minimum(sizes, changes[-1 - len(changes) // 200]) ** 2))) or place,
        largest_step=float(changes[-min(5, 1 + len(changes) // 20)]),  # not that of one or two dropouts
        small_bend=float(np.quantile(np.abs(np.diff(known)), 0.1)) if len(known) > 10 else 0.0,
        repeated=float(np.sum((steps == 0) & ~resting[1:]) / max(len(known), 1)),
        interpolated=float(np.sum(on_a_line(values, place)) / max(len(known), 1)),
    )


def resolution_of(values: Floats) -> float:
    """A coarse signal's step, if most of its movement is in frequent steps of one size. Otherwise 0."""
    steps = np.abs(np.diff(values[:5000]))
    if not len(changes := np.sort(steps[steps > 0])):
        return 0.0
    step = changes[np.cumsum(changes).searchsorted(changes.sum() / 2)]
    usual = changes[np.abs(changes / step - 1) < 0.1]
    return float(step) if usual.sum() > 0.6 * changes.sum() and len(usual) > 0.05 * len(steps) else 0.0


def bridged_gaps(values: Floats, recording: Recording) -> Flags:
    """The readings on straight lines far longer than the history's compression makes them."""
    bridged = np.zeros(len(values), bool)
    if recording.interpolated and len(lines := runs(on_a_line(values, recording.decimal_place))) > 0:
        usual = np.median([len(line) for line in lines]) if len(lines) > 20 else 0
        for line in (line for line in lines if len(line) > max(3 * _LINE_ROWS, 20 * usual)):
            bridged[line.start - 1 : line.stop - 1] = True
    return bridged & (bridged.mean() < 0.25)  # a signal that is mostly ramps has no gaps


def _decimal_place(values: Floats) -> float:
    values, largest = values[:: 1 + len(values) // 500], int(np.ceil(np.log10(np.abs(values).max())))
    places = 10.0 ** np.arange(largest, largest - _DIGITS - 1, -1)
    counts = values / places[:, None]
    is_multiple = (np.abs(counts - np.rint(counts)) < 1e-4).mean(axis=1) > 0.98
    return float(places[is_multiple.argmax() if is_multiple.any() else -1])


@compiled
def on_a_line(values: Floats, place: float) -> Flags:
    """Which of one signal's readings continue the straight line through the two before."""
    found = np.zeros(len(values), np.bool_)
    for t in range(2, len(values)):
        found[t] = _continues(values[t] - values[t - 1], values[t - 1] - values[t - 2], place)
    return found


@compiled
def _continues(step: float, last_step: float, place: float) -> bool:
    """A step of only a few units of the last decimal place would equal the one before by chance."""
    tolerance = max(1.01 * place, 1e-4 * abs(step))
    return abs(step - last_step) <= tolerance and abs(step) > 20 * tolerance


def fresh_recording_state(traits: Records) -> Records:
    state = np.zeros(len(traits), RECORDING_STATE)
    state["last"] = state["last_step"] = np.nan
    state["smallest_step"] = state["earlier_smallest_step"] = np.inf
    for name in "decimal_place", "repeated", "interpolated":
        state[name] = traits[name]
    return state


@compiled
def mark_recording(values: Floats, traits: Records, state: Records, samples: Records, resolutions: Floats) -> None:
    """Fill each sample's ``recorded`` and ``error``, and ``resolutions``: the least change that would now show.

    A reading that is interpolated so far that it tells nothing becomes NaN in ``values``.
    """
    for t in range(len(values)):
        _follow_rounding(values, t, traits, state)
        for j in range(len(traits)):
            trait, own, sample, value = traits[j], state[j], samples[t, j], values[t, j]
            if np.isnan(value) or not trait["is_recorded"]:
                continue
            step = value - own["last"]
            deadband, line_error = _deadband(value, step, trait, own), _line_error(step, trait, own)
            rounding = own["decimal_place"] if own["decimal_place"] > 1.5 * trait["smallest_step"] else 0.0
            own["last"], own["last_step"], resolutions[t, j] = value, step, max(rounding, deadband)
            # A reading lies within half a unit of rounding, or within a whole deadband, of the true one.
            error, recorded = rounding / np.sqrt(12), ROUNDED if rounding else AS_LEARNED
            if deadband > 2.5 * rounding:
                error, recorded = deadband / np.sqrt(3), HELD
            if line_error > error:
                error, recorded = line_error, INTERPOLATED
            sample["error"], sample["recorded"] = error / trait["scale"], recorded
            if own["line_rows"] > 3 * _LINE_ROWS and line_error > _NO_INFORMATION * (trait["high"] - trait["low"]) / 4:
                values[t, j] = np.nan


@compiled
def _follow_rounding(values: Floats, t: int, traits: Records, state: Records) -> None:
    """Update the decimal place of each signal. Zero is a multiple of any, and tells nothing.

    One round reading may be a default that stands for a failed sensor. It counts at once only if most of the row's
    readings have lost two digits, since rounding is usually a setting of the whole export.
    """
    changed = shortened = 0
    for j in range(len(traits)):
        own, value = state[j], values[t, j]
        if traits[j]["is_recorded"] and abs(value) > 0 and value != own["last"]:
            place = _place_of(value, own["decimal_place"], traits[j]["decimal_place"])
            changed, shortened = changed + 1, shortened + (place > 50 * own["decimal_place"])
            if place < 2 * own["decimal_place"]:
                own["decimal_place"], own["coarser_readings"] = place, 0
            else:
                own["coarser_place"] = min(place, own["coarser_place"]) if own["coarser_readings"] else place
                own["coarser_readings"] += 1
    is_general = shortened > max(changed // 2, 1)
    for j in range(len(traits)):
        own = state[j]
        if own["coarser_readings"]:
            lost = own["coarser_readings"] * np.log10(own["coarser_place"] / own["decimal_place"])
            if own["coarser_readings"] >= 3 and lost > _LOST_DIGITS - 0.5:
                own["decimal_place"], own["coarser_readings"] = own["coarser_place"], 0
            elif is_general:
                while own["coarser_place"] > max(10 * traits[j]["scale"], 1.0):
                    own["coarser_place"] /= 10
                own["decimal_place"], own["coarser_readings"] = max(own["coarser_place"], own["decimal_place"]), 0


@compiled
def _place_of(value: float, guess: float, finest: float) -> float:
    """The largest power of ten of which the value is a multiple, but at least ``finest``."""
    place = guess
    while place > 2 * finest and not _is_multiple(value, place):
        place /= 10
    while 10 * place <= abs(value) and _is_multiple(value, 10 * place):
        place *= 10
    return place


@compiled
def _is_multiple(value: float, place: float) -> bool:
    return abs(value / place - np.rint(value / place)) < 1e-5


@compiled
def _deadband(value: float, step: float, trait: Records, own: Records) -> float:
    """The smallest of the recent changes, if readings repeat more than they did and small changes have vanished."""
    if step != 0 and not np.isnan(step):
        own["repeated"] *= 1 - _RATE
        own["smallest_step"], own["changes"] = min(own["smallest_step"], abs(step)), own["changes"] + 1
        if own["changes"] % _STEPS_KEPT == 0:
            own["earlier_smallest_step"], own["smallest_step"] = own["smallest_step"], np.inf
    elif step == 0 and own["last_step"] != 0 and not is_resting(value, trait):  # one freeze, however long, counts once
        own["repeated"] += _RATE * (1 - own["repeated"])
    band, usual = min(own["smallest_step"], own["earlier_smallest_step"]), trait["repeated"]
    is_holding = own["repeated"] > usual + _MORE_OFTEN + np.sqrt(usual) * (1 - usual) / 2
    return band if is_holding and own["changes"] > 1 and 2 * trait["smallest_step"] < band < np.inf else 0.0


@compiled
def _line_error(step: float, trait: Records, own: Records) -> float:
    """How far a random walk with the signal's usual steps strays from a chord as long as the recent ones."""
    # Coarser rounding makes the steps of a smooth signal equal too.
    is_telling = own["decimal_place"] < max(2 * trait["decimal_place"], trait["small_bend"] / 3)
    continues = is_telling and _continues(step, own["last_step"], own["decimal_place"])
    own["line_rows"] = own["line_rows"] + 1 if continues else 0
    own["interpolated"] += _RATE * (continues - own["interpolated"])
    usual = trait["interpolated"]
    if own["interpolated"] < usual + _MORE_OFTEN + np.sqrt(usual) * (1 - usual) / 2 and (
        own["line_rows"] < _LINE_ROWS / max(1 - usual, 0.01) ** 2
    ):
        return 0.0
    length = max(own["line_rows"] + 2, 2 / max(1 - own["interpolated"], 0.02))
    return min(trait["rms_step"] * np.sqrt(length / 4), (trait["high"] - trait["low"]) / 4)
