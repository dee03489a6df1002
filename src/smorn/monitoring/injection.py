"""Putting drifts into healthy rows, to see which are named."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from smorn.core.arrays import Records
from smorn.monitoring.detection.detector import NO_PROCESS, Judged, PanelDetector
from smorn.monitoring.detection.limits import Test
from smorn.monitoring.detection.tuning import RECENT_ROWS
from smorn.monitoring.parameters import Panel
from smorn.monitoring.signals.signal import Signal

EPISODE_ROWS = RECENT_ROWS + 72
_MOST_FAULTY = 3
_SMALLEST, _LARGEST = -20, 8  # sizes are 2 ** (step / 2) standard deviations


class Episode:
    """A panel's healthy samples, from the middle of a stretch."""

    def __init__(
        self, panel: Panel, signals: Sequence[Signal], samples: Records, false_alarms: float, test: Test
    ) -> None:
        self._settings = panel, signals, false_alarms, test, np.zeros(len(signals))
        self.samples = samples[max(len(samples) - EPISODE_ROWS, 0) // 2 :][:EPISODE_ROWS].copy()
        judged = self._judge(self.samples.copy())
        self.samples["value"][:, faulty := judged.faulty.any(axis=0)] = np.nan  # these were not healthy after all
        self.is_healthy = np.mean(judged.process_since != NO_PROCESS) < 0.25 and faulty.sum() <= _MOST_FAULTY

    def names(self, signal: int, size: float) -> bool:
        """Whether a bias from the first row has this signal, and no other, called faulty by the end."""
        samples, last = self.samples.copy(), len(self.samples) // 5
        samples["value"][:, signal] += size
        is_read = ~np.isnan(samples["value"][-last:])
        faulty = np.sum(self._judge(samples).faulty[-last:] & is_read, axis=0)
        return np.flatnonzero(2 * faulty > is_read.sum(axis=0)).tolist() == [signal]

    def _judge(self, samples: Records) -> Judged:
        return PanelDetector(*self._settings).judge(samples, np.full(len(samples), -1))


def smallest_named(episodes: Sequence[Episode], signal: int, guess: float) -> float | None:
    """The smallest bias, in steps of √2, that is named in more than half of the episodes. Its sign alternates."""
    episodes = [episode for episode in episodes if np.isnan(episode.samples["value"][:, signal]).mean() < 0.5]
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

    step = int(np.clip(np.ceil(2 * np.log2(min(guess, 1))), _SMALLEST, _LARGEST))
    while not is_named(step):
        if (step := step + 2) > _LARGEST:
            return None
    while step > _SMALLEST and is_named(step - 1):
        step -= 1
    return float(2 ** (step / 2))
