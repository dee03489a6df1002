"""A file, played as if it were happening."""

import math
import time
from threading import Event

import numpy as np

from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.live.inputs import Inputs
from smorn.live.samples import Batch, Parser
from smorn.live.sources.source import Source
from smorn.live.station import Station

_MOST_READINGS_AT_ONCE = 20_000


class Replay(Source):
    def __init__(self, record: Record, inputs: Inputs, speed: float, head_start: int = 0) -> None:
        """``speed`` is plant time over wall time. The first ``head_start`` rows come at once."""
        if record.times is None:
            raise InputError(f"{record.source} has no times, so it cannot be replayed. 'smorn check' judges it.")
        if not speed > 0:
            raise InputError(f"The speed must be more than 0, not {speed:g}.")
        order = np.argsort(record.times, kind="stable")
        self.name, self._record, self._times = (
            f"Replay of {record.source}",
            record.take(order),
            record.times[order].astype("M8[ms]"),
        )
        self._columns = {name: record.column(name) for name in inputs.names if name not in record.blank}
        self._blank = dict.fromkeys(name for name in inputs.names if name in record.blank)
        self._parser, self._speed, self._head_start = Parser(inputs, {}), speed, head_start

    def run(self, station: Station, stop: Event) -> None:
        """It goes on from where an earlier run ended."""
        times, most = self._times.astype(np.int64), max(_MOST_READINGS_AT_ONCE // len(self._columns), 1)
        with station.reading():
            done = int(
                np.searchsorted(times, max(station.rows.waiting, default=station.rows.closed.last_sample), "right")
            )
        first, began = times[min(max(done, self._head_start), len(times) - 1)], time.monotonic()
        due = (times - first) / 1000 / self._speed
        self.report(station, "")
        while done < len(times):
            if stop.wait(min(max(due[done] - (time.monotonic() - began), 0), 3600)):
                return
            until = min(int(np.searchsorted(due, time.monotonic() - began, "right")), done + most)
            if not self.deliver(station, self._batch(range(done, until)), stop):
                return
            done = max(done, until)
        if self.deliver(station, Batch(is_last=True), stop):
            self.report(station, "it has ended")

    def _batch(self, rows: range) -> Batch:
        record, items = self._record, []
        for row in rows:
            values: dict[str, object] = {**self._blank}
            for name, column in self._columns.items():
                if record.held is None or not record.held[row, column]:
                    value, labels = float(record.values[row, column]), record.states.get(name)
                    values[name] = None if math.isnan(value) else labels[int(value)] if labels else value
            items.append({"time": self._times[row].item(), "values": values})
        return self._parser.parse(items)
