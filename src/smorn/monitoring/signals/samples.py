"""Readings as the detector takes them: standardised, and marked with what is known of each on its own."""

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers, Records

# How far a reading can be believed. A gross one jumped out of its range or to zero, as a failed sensor or a tripped
# machine would. An impossible one is a sentinel, is absurdly large, or has been frozen: only a sensor does that.
PLAUSIBLE, GROSS, IMPOSSIBLE = range(3)

# How a reading was recorded, compared with the history.
AS_LEARNED, ROUNDED, HELD, INTERPOLATED = range(4)

MOST_DRIVERS = 2
"""The most signals whose recent changes one signal can lag behind."""

SAMPLE = np.dtype(
    [
        ("value", "f8"),  # standardised, or NaN if there is no new reading
        ("transient", "f8", (MOST_DRIVERS,)),  # the part of the value that is due to each driver's recent changes
        ("transient_error", "f4", (MOST_DRIVERS,)),  # its standard deviation, where those changes are not all known
        ("moment", "i8"),  # the row's time in milliseconds since 1970, or its number if there are no times
        ("stuck_since", "i8"),  # the moment of the first of those equal readings
        ("stuck_rows", "i4"),  # for how many rows the reading has been the same, if a working sensor would have moved
        ("error", "f4"),  # the standardised error that coarser recording than the history's may add
        ("age", "f4"),  # the row's distance from the history, in lengths of that history, up to 1
        ("recorded", "i1"),
        ("plausibility", "i1"),
        ("follows", "?"),  # whether the row comes one time step after the row before
        ("discarded", "?"),  # whether it belongs to a deviation that has ended
    ],
    align=True,
)


def no_samples(rows: int, signals: int) -> Records:
    return np.zeros((rows, signals), SAMPLE)


def columns_of(samples: Records, columns: Integers) -> Records:
    """They are copied as bytes, which is several times as fast as field by field."""
    return samples.view(np.int64).reshape(*samples.shape, -1).take(columns, axis=1).view(SAMPLE)[:, :, 0]


def samples_of(values: Floats, follows: Flags) -> Records:
    """Of standardised rows whose readings are all believed."""
    samples = no_samples(*values.shape)
    samples["value"], samples["follows"] = values, follows[:, None]
    return samples
