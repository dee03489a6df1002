"""What time it is in the plant, as its samples tell."""

from collections.abc import Sequence
from statistics import median_low

from smorn.live.samples import Sample


class PlantClock:
    """Each signal's latest sample sets a clock that runs on from its arrival, and the median of those counts.

    So history may come at any speed, and a few devices with a wrong clock do not close rows for the others.
    """

    def __init__(self, signals: int, patience_ms: int) -> None:
        """A signal that is silent for ``patience_ms`` longer than the rest has no say."""
        self._signals, self._patience_ms = signals, patience_ms
        self._heard: dict[str, tuple[int, int]] = {}

    def hear(self, samples: Sequence[Sample], now_ms: int) -> None:
        """The samples are in time order."""
        latest: dict[str, tuple[int, int]] = {}
        for moment, readings in reversed(samples):
            latest |= dict.fromkeys(readings.keys() - latest.keys(), (now_ms, moment - now_ms))
            if len(latest) == self._signals:
                break
        self._heard |= latest

    def read(self, now_ms: int) -> int | None:
        if not self._heard:
            return None
        lately = max(self._heard.values())[0] - self._patience_ms
        offsets = [offset for arrival, offset in self._heard.values() if arrival >= lately]
        silent = min(median_low(offsets), 0)  # it takes most signals to put the plant ahead of the wall clock
        return now_ms + median_low(offsets + [silent] * (self._signals - len(offsets)))
