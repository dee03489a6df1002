"""Loops that run row by row, compiled on first use and cached on disk.

They give the same bits however the rows are cut into pieces, which matrix products do not.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])
_VECTORISED = {"reassoc", "contract", "arcp", "nsz"}  # not the flags that assume there is no NaN


def compiled(function: _Function) -> _Function:
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath=_VECTORISED, error_model="numpy")(function))
