"""Which rows of a long history to learn from, and in what order."""

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers
from smorn.monitoring.fitting.cross_validation import FOLDS

MOST_ROWS, _FEWEST_OF_MANY, _MOST_VALUES = 100_000, 20_000, 40_000_000
_STRETCHES, _RARE_SHARE = 50, 0.25
_SPAN, _GLITCH = 248, 4  # rows are compared in spans; fewer than 4 in a row are no state
_SHORTEST_PIECE, _COMPARED = 12, 1000
_WITNESSES = 3  # what fewer signals show is a sensor's fault
_UNUSUAL = 2.0  # times the distance within which nine spans in ten are of an evenly spaced one


def most_rows(signals: int) -> int:
    return min(max(_MOST_VALUES // signals, _FEWEST_OF_MANY), MOST_ROWS)


def thin(table: Floats, columns: list[int], rows: Integers, most: int) -> tuple[Integers, Integers]:
    """Of too many rows, evenly spaced stretches, and apart from those the spans that are unlike any of them."""
    if len(rows) <= most:
        return rows, rows[:0]
    spans = rows[: len(rows) // _SPAN * _SPAN].reshape(-1, _SPAN)
    length, traits = int((1 - _RARE_SHARE) * most) // _STRETCHES // _SPAN or 1, _traits(table, columns, spans)
    stretches = min(_STRETCHES, int((1 - _RARE_SHARE) * most) // (length * _SPAN))
    even = np.zeros(len(spans), bool)
    even[np.linspace(0, len(spans) - length, stretches).astype(int)[:, None] + np.arange(length)] = True
    room, rare = (most // _SPAN - int(even.sum())) // FOLDS, []
    for part in np.array_split(np.arange(len(spans)), FOLDS):  # a state that returns is then taken several times
        rare += part[_unusual(traits[part], np.flatnonzero(even[part]), room)].tolist()
    return spans[even].ravel(), spans[np.array(sorted(rare), int)].ravel()


def _traits(table: Floats, columns: list[int], spans: Integers) -> Floats:
    """Spans x 4 x signals: the lowest and highest level, and the level of each half, over their usual spread."""
    traits = np.empty((len(spans), 4, len(columns)), np.float32)
    for place, column in enumerate(columns):
        values = table[:, column][spans.ravel()].reshape(-1, _GLITCH).T.copy()
        least, most = (each.reduce(values).reshape(len(spans), -1) for each in (np.fmin, np.fmax))
        halves = least.reshape(len(spans), 2, -1)
        with np.errstate(invalid="ignore"):
            levels = np.nansum(halves, axis=2) / np.sum(~np.isnan(halves), axis=2)
        own = np.column_stack([np.fmin.reduce(most, axis=1), np.fmax.reduce(least, axis=1), levels])
        known = np.isfinite(own)
        low, middle, high = np.quantile(own[known], [0.05, 0.5, 0.95]) if known.any() else (0, 0, 1)
        spread = high - low or 1e-3 * abs(middle) or 1
        traits[:, :, place] = np.where(known, (own - middle) / spread, 0).clip(-1e6, 1e6)
    return traits


def _unusual(traits: Floats, taken: Integers, room: int) -> list[int]:
    """Again and again, the span that is farthest from all those taken."""
    witnesses = min(_WITNESSES, (traits.shape[2] + 1) // 2)

    def distances(span: int) -> Floats:
        return np.partition(np.abs(traits - traits[span]).max(axis=1), -witnesses, axis=1)[:, -witnesses]

    nearest, found = np.minimum.reduce([distances(span) for span in taken.tolist() or [0]]), list[int]()
    limit = _UNUSUAL * np.quantile(nearest, 0.9)
    while len(found) < room and nearest[farthest := int(nearest.argmax())] > limit:
        found.append(farthest)
        nearest = np.minimum(nearest, distances(farthest))
    return found


def interleaved(usual: Integers, special: Integers) -> Integers:
    """The usual rows, with those of rare or new states spread out among them.

    Each part of a history is tested on what the others teach, so a state in just one part would pass for a fault.
    """
    if not len(special):
        return usual
    parts, ordered = 2 * FOLDS, []
    length = np.clip(len(special) // (16 * parts), _SHORTEST_PIECE, _SPAN)
    pieces = np.array_split(special, max(len(special) // length, 1))
    for number, part in enumerate(np.array_split(usual, parts)):
        ordered += [part[: len(part) // 2], *pieces[3 * number % parts :: parts], part[len(part) // 2 :]]
    return np.concatenate(ordered)


def unlike_the_rest(table: Floats, usable: Flags, special: Flags) -> Flags:
    """Those of the special rows that are much farther from the other rows than these are from each other."""
    few, rest, found = np.flatnonzero(usable & special), np.flatnonzero(usable & ~special), np.zeros(len(table), bool)
    if len(few) and len(rest) > 1:
        known, probes = (table[each[:: 1 + len(each) // _COMPARED]] for each in np.array_split(rest, 2))

        def strangeness(rows: Floats) -> Floats:
            return np.min(np.sum(known**2, axis=1) - 2 * rows @ known.T, axis=1) + np.sum(rows**2, axis=1)

        limit = _UNUSUAL * np.quantile(strangeness(probes), 0.95)
        for rows in np.array_split(few, 1 + len(few) // _COMPARED):
            found[rows] = strangeness(table[rows]) > limit
    return found
