"""The evidence that rows give with some signals left out, with no decision taken on it."""

from typing import NamedTuple

import numpy as np

from smorn.core.arrays import Flags, Floats
from smorn.estimators.estimate import Estimate
from smorn.monitoring.panel import Knowledge
from smorn.monitoring.watching import evidence as ev


class Replay(NamedTuple):
    estimate: Estimate
    evidence: ev.Evidence
    """As it stands after the last row."""
    trace: Floats
    """Rows x what is traced x signals."""
    distances: Floats
    """Per row, the log distance of the innovations."""
    levels: Floats
    """That, as a share of the process limit."""


def replay(knowledge: Knowledge, limits: ev.Limits, rows: Floats, left_out: Flags, first_row: int = 0) -> Replay:
    return weigh(knowledge, limits, rows, left_out, ev.no_evidence(limits, first_row))


def weigh(knowledge: Knowledge, limits: ev.Limits, rows: Floats, left_out: Flags, evidence: ev.Evidence) -> Replay:
    """Add these rows to ``evidence``."""
    estimate, held = knowledge.estimator.estimate(np.where(left_out, np.nan, rows)), ev.nothing_held(rows.shape[1])
    held[ev.HELD_FOR] = left_out * ev.DRIFT
    per_row, trace = np.empty((3, len(rows))), np.empty((len(rows), ev.TRACED, rows.shape[1]))
    sound, tolerances = np.zeros(rows.shape, np.int8), np.empty_like(rows)
    facts = knowledge.ranges, knowledge.kinship, knowledge.dynamics, limits
    ev.gather(rows, sound, *estimate[:4], *facts, evidence, held, False, tolerances, per_row, trace)
    return Replay(estimate, evidence, trace, per_row[1], per_row[2])
