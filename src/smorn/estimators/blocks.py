"""Held-out rows for data in time order.

Neighbouring rows are near copies of each other, so a model is only tested by rows that are held out in
contiguous blocks.
"""

import numpy as np

from smorn.core.arrays import Integers


def contiguous_blocks(rows: int, blocks: int) -> Integers:
    """Each row's block, from 0 to ``blocks - 1``."""
    return np.arange(rows) * blocks // rows
