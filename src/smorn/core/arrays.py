"""Array types, and the check that users' arrays pass on their way in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smorn.core.errors import InputError

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Records = Any
"""A structured array, or one of its records. NumPy's types cannot express their fields."""


def as_table(values: ArrayLike, name: str) -> Floats:
    """Return ``values`` as rows x columns of float64. A vector becomes one column."""
    try:
        table = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a table of numbers: {error}") from None
    if table.ndim not in (1, 2):
        raise InputError(f"{name} must be rows x columns, but its shape is {table.shape}.")
    return table[:, None] if table.ndim == 1 else table


def any_in_row(*tables: Flags) -> Flags:
    return np.logical_or.reduce(np.hstack(tables), axis=1)
