"""Runs of consecutive rows."""

import numpy as np

from smorn.core.arrays import Flags, Integers


def runs(flags: Flags) -> list[range]:
    """The stretches in which ``flags`` is true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def longest_runs(flags: Flags) -> Integers:
    """The length of each column's longest stretch."""
    return np.array([max(map(len, runs(column)), default=0) for column in flags.T], int)
