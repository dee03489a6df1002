"""Splitting a wide plant into panels of related signals."""

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers

MOST_MEMBERS = 64
_MOST_OWNED, _BORROWED = 32, 16


def group(rows: Floats) -> list[tuple[Integers, Flags]]:
    """For standardised rows, each panel's members and which of them it owns.

    Signals are merged by their mean correlation, the closest first. Each group then borrows the outsiders that its
    members correlate with most.
    """
    signals = rows.shape[1]
    if signals <= MOST_MEMBERS:
        return [(np.arange(signals), np.ones(signals, bool))]
    filled = np.nan_to_num(rows[:: 1 + len(rows) // 5000])
    likeness = np.abs(filled.T @ filled) / len(filled)
    panels = []
    for owned in _clusters(likeness):
        appeal = likeness[owned].max(axis=0)
        appeal[owned] = -1
        members = np.sort(np.append(owned, np.argsort(-appeal, kind="stable")[:_BORROWED]))
        panels.append((members, np.isin(members, owned)))
    return panels


def _clusters(likeness: Floats) -> list[list[int]]:
    from scipy.cluster.hierarchy import linkage, to_tree

    distances = np.maximum(1 - likeness[np.triu_indices(len(likeness), 1)], 0)
    branches, clusters = [to_tree(linkage(distances, "average"))], list[list[int]]()
    while branches:
        branch = branches.pop()
        if branch.get_count() > _MOST_OWNED:
            branches += [branch.get_left(), branch.get_right()]
        elif clusters and len(clusters[-1]) + branch.get_count() <= _MOST_OWNED:
            clusters[-1] += branch.pre_order()  # its neighbour in the tree
        else:
            clusters.append(branch.pre_order())
    return clusters
