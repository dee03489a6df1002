"""What all sources do alike."""

import logging
from abc import ABC, abstractmethod
from threading import Event

from smorn.live.intake import CrowdedError
from smorn.live.samples import Batch
from smorn.live.station import Station
from smorn.live.store import StoreError

FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 10.0
"""Between attempts to connect. The wait doubles."""


class Source(ABC):
    name: str

    @abstractmethod
    def run(self, station: Station, stop: Event) -> None:
        """Feed the station until told to stop."""

    def deliver(self, station: Station, batch: Batch, stop: Event) -> bool:
        """Wait for a station that cannot take the batch just now. False if told to stop first."""
        while True:
            try:
                station.take(self.name, batch)
            except (StoreError, CrowdedError):
                if stop.wait(1):
                    return False
            else:
                return True

    def report(self, station: Station, trouble: str) -> None:
        """Say why it is not connected or what it cannot deliver, or "" if all is well."""
        if station.troubles.get(self.name) != trouble:
            station.troubles[self.name] = trouble
            logging.getLogger("smorn").info("%s: %s", self.name, trouble or "connected")
