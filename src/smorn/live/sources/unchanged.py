"""OPC UA reports only changes, where a historian's export repeats the value in every row.

A model that learned from such rows expects a reading in each, and knows from them how long a signal may stand still.
So an unchanged value is repeated while other tags go on reporting. If all fall silent, nothing is made up.
"""

from collections import deque
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

SETTLING_MS = 2000
"""How long to wait for the rest of a scan."""


class Change(NamedTuple):
    time: int
    tag: str
    value: Any


class Unchanged:
    def __init__(self, regular: Collection[str], step_ms: int) -> None:
        """``regular`` are the tags that had a reading in every training row."""
        self._regular, self._step = regular, step_ms
        self._latest: dict[str, Change] = {}
        self._scans: deque[tuple[int, int]] = deque()  # a time at which tags reported, and when that arrived
        self._last_scan = 0

    def opening(self, changes: list[Change]) -> list[Change]:
        """A new subscription gives each value with the time of its last change, but it still holds."""
        newest = max(change.time for change in changes)
        news = [change for change in changes if change != self._latest.get(change.tag)]
        return [change._replace(time=newest) if change.time < newest - self._step / 2 else change for change in news]

    def with_repeats(self, changes: list[Change], now_ms: int) -> Iterator[Change]:
        for change in sorted(changes, key=lambda each: each.time):
            while self._scans and change.time >= self._scans[0][0] + self._step:
                yield from self._repeats()
            if abs(change.time - self._last_scan) >= self._step / 2:
                self._scans.append((change.time, now_ms))
                self._last_scan = change.time
            self._latest[change.tag] = change
            yield change
        while self._scans and now_ms >= self._scans[0][1] + SETTLING_MS:
            yield from self._repeats()

    def _repeats(self) -> Iterator[Change]:
        time, _ = self._scans.popleft()
        for tag, last in self._latest.items():
            if tag in self._regular and last.time <= time - self._step / 2:
                yield Change(time, tag, last.value)
