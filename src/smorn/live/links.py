"""When each source was last heard, and the events of those that fall silent."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from msgspec import Struct

from smorn.monitoring.events import Event


class Link(Struct):
    name: str
    heard: int
    """When it last gave a good reading that was taken, or else when it was first waited for."""
    stale: Event | None = None


class Links:
    def __init__(self, names: Iterable[str], heard: dict[str, int], open_events: Iterable[Event], now_ms: int) -> None:
        """``heard`` and ``open_events`` are from before a restart."""
        self.by_name = {name: Link(name, heard.get(name, now_ms)) for name in names}
        self._orphans = []
        for event in open_events:
            if event.kind == "stale" and (link := self.by_name.get(event.involved[0])):
                link.stale = event
            elif event.kind == "stale":
                self._orphans.append(event)

    def hear(self, name: str, now_ms: int) -> Iterator[Event]:
        if link := self.by_name.get(name):
            link.heard, stale, link.stale = now_ms, link.stale, None
            if stale:
                yield replace(stale, end=np.datetime64(now_ms, "ms"))

    def listen(self, now_ms: int, patience_ms: int) -> Iterator[Event]:
        """The events of sources that have fallen silent, or are no longer listened to."""
        now = np.datetime64(now_ms, "ms")
        while self._orphans:
            yield replace(self._orphans.pop(), end=now)
        for link in self.by_name.values():
            if link.stale is None and now_ms - link.heard > patience_ms:
                since = np.datetime64(link.heard, "ms")
                label = f"{now_ms}-stale-{[*self.by_name].index(link.name)}"
                link.stale = Event(label, "stale", None, since, now, involved=(link.name,))
                yield link.stale
