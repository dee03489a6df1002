"""Putting drifts into healthy rows, to see which are named."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from smorn.core.arrays import Floats
from smorn.monitoring.panel import Panel
from smorn.monitoring.signals import Signal
from smorn.monitoring.watching.evidence import MEMORY
from smorn.monitoring.watching.limits import Test, limits_for
from smorn.monitoring.watching.watch import Judged, Watch

EPISODE_ROWS = MEMORY + 50
_MOST_FAULTY = 3
_SMALLEST, _LARGEST = -20, 8  # sizes are 2 ** (step / 2) standard deviations


class Episode:
    """Healthy rows from the middle of a stretch, in a panel's standardised units."""

    def __init__(
        self, panel: Panel, signals: Sequence[Signal], rows: Floats, false_alarms: float, test: Test = "windows"
    ) -> None:
        self._panel, self._signals = panel, signals
        self.limits = limits_for(panel.calibration, signals, false_alarms, test)
        self.rows = rows[max(len(rows) - EPISODE_ROWS, 0) // 2 :][:EPISODE_ROWS]
        alarmed = self._judge(self.rows)
        self.rows = np.where(alarmed.faulty.any(axis=0), np.nan, self.rows)  # these were not healthy after all
        self.is_healthy = alarmed.anomalous.mean() < 0.25 and alarmed.faulty.any(axis=0).sum() <= _MOST_FAULTY
        self.variances = np.median(panel.knowledge.estimator.estimate(self.rows).variance, axis=0)

    def names(self, signal: int, size: float) -> bool:
        """Whether a bias from the first row has this signal, and no other, called faulty by the end."""
        rows = self.rows.copy()
        rows[:, signal] += size
        last = len(rows) // 5
        faulty, present = self._judge(rows).faulty[-last:].sum(axis=0), np.sum(~np.isnan(rows[-last:]), axis=0)
        return np.flatnonzero(2 * faulty > present).tolist() == [signal]

    def _judge(self, rows: Floats) -> Judged:
        watch = Watch(self._panel, self._signals, self.limits, np.zeros(rows.shape[1]))
        return watch.judge(rows, np.zeros(rows.shape, np.int8))


def smallest_named(episodes: Sequence[Episode], signal: int) -> float | None:
    """The smallest bias, in steps of √2, that is named in more than half of the episodes. Its sign alternates."""
    episodes = [episode for episode in episodes if np.isnan(episode.rows[:, signal]).mean() < 0.5]
    episodes = [each for each in episodes if each.is_healthy] or episodes[:1]
    if not episodes:
        return None

    @cache
    def is_named(step: int) -> bool:
        hits = misses = 0
        for number, episode in enumerate(episodes):
            hit = episode.names(signal, (-1) ** number * 2 ** (step / 2))
            hits, misses = hits + hit, misses + (not hit)
            if 2 * hits > len(episodes) or 2 * misses >= len(episodes):
                break
        return 2 * hits > len(episodes)

    guesses = [each.limits.drift[-1, signal] * np.sqrt(each.variances[signal] / MEMORY) for each in episodes]
    step = int(np.clip(np.ceil(2 * np.log2(min(np.median(guesses), 1))), _SMALLEST, _LARGEST))
    while not is_named(step):
        if (step := step + 2) > _LARGEST:
            return None
    while step > _SMALLEST and is_named(step - 1):
        step -= 1
    return float(2 ** (step / 2))
