"""What time it is in the plant, as its samples tell, and which rows have waited long enough."""

from collections import deque
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from smorn.live.inputs import Inputs
from smorn.live.rows import NEVER
from smorn.live.samples import Sample

_JITTER_MS = 2000


class _Heard(NamedTuple):
    arrival: int
    offset: int
    """The sample's time less that of its arrival."""


class PlantClock:
    """Each signal's latest sample sets a clock that runs on from its arrival, and the median of those counts.

    So history may come at any speed, and a few devices with a wrong clock do not close rows for the others.
    """

    def __init__(self, inputs: Inputs, lateness_ms: int, patience_ms: int) -> None:
        """A signal that is silent for ``patience_ms`` longer than the rest has no say."""
        self._inputs, self._lateness_ms, self._patience_ms = inputs, lateness_ms, patience_ms
        self._heard: dict[str, _Heard] = {}
        self._gained: dict[str, int] = {}  # when each signal's clock last leapt ahead, as it does in a backlog
        self._medians: deque[_Heard] = deque()  # back to the last one that is as old as the lateness

    def hear(self, samples: Sequence[Sample], now_ms: int) -> None:
        """The samples are in time order."""
        latest: dict[str, _Heard] = {}
        for moment, readings in reversed(samples):
            latest |= dict.fromkeys(readings.keys() - latest.keys(), _Heard(now_ms, moment - now_ms))
            if len(latest) == len(self._inputs.names):
                break
        if latest:
            leap = max(self._inputs.step_ms // 2, _JITTER_MS)
            gaining = (name for name, new in latest.items() if new.offset > self._heard.get(name, new).offset + leap)
            self._gained |= dict.fromkeys(gaining, now_ms)
            self._heard |= latest
            offsets = [each.offset for each in self._heard.values() if each.arrival >= now_ms - self._patience_ms]
            silent = min(median_low(offsets), 0)  # it takes most signals to put the plant ahead of the wall clock
            offsets += [silent] * (len(self._inputs.names) - len(offsets))
            self._medians.append(_Heard(now_ms, median_low(offsets)))

    def read(self, now_ms: int) -> int | None:
        return now_ms + self._medians[-1].offset if self._medians else None

    def settled(self, now_ms: int) -> int:
        """The time up to which no more samples are waited for.

        That is the lateness before what all the regular signals have reached. A signal that lags is waited for too,
        but only for the lateness by the wall clock, unless it is catching up.
        """
        then, medians = now_ms - self._lateness_ms, self._medians
        while len(medians) > 1 and medians[1].arrival <= then:
            medians.popleft()
        expected = self._inputs.regular or self._inputs.names
        reached = min(self._heard[name].offset if name in self._heard else NEVER for name in expected)
        waited = medians[0].offset if medians and medians[0].arrival <= then else NEVER
        catching_up = (
            self._heard[name].offset for name, arrival in self._gained.items() if arrival > then and name in expected
        )
        return then + max(reached, min([waited, *catching_up]))
