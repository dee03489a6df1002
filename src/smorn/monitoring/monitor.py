"""A model at work: it takes rows as they come, and remembers what it needs of them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.errors import InputError
from smorn.core.frames import as_record
from smorn.core.progress import Progress, quiet
from smorn.core.record import Record
from smorn.core.threads import in_threads, one_blas_thread
from smorn.monitoring import pace
from smorn.monitoring.checking import Checking
from smorn.monitoring.events import Event, as_they_stand
from smorn.monitoring.journal import Journal
from smorn.monitoring.panel import Panel
from smorn.monitoring.result import Result
from smorn.monitoring.rule import Rule
from smorn.monitoring.signals import Role, Signal, Sources
from smorn.monitoring.watching.cases import Anomaly
from smorn.monitoring.watching.limits import Test, limits_for
from smorn.monitoring.watching.readings import Readings
from smorn.monitoring.watching.watch import Judged, Watch

if TYPE_CHECKING:
    from smorn.monitoring.model import Model

_UNFAMILIAR = 0.25  # standard deviations beyond the training range
_WORTH_THREADS = 100  # rows
_VALUES_AT_ONCE, _FEWEST_ROWS_AT_ONCE = 400_000, 512


class Monitor:
    """Made by ``Model.monitor``. It never adapts to what it is shown: it would learn the drift."""

    def __init__(
        self, model: "Model", false_alarms: float, smallest: Mapping[str, float], test: Test, rule: str | None
    ) -> None:
        if not 1e-6 <= false_alarms <= 0.3:
            raise InputError(f"The false-alarm rate is a share of rows from 0.000001 to 0.3, not {false_alarms}.")
        if test not in ("windows", "sprt"):
            raise InputError(f"The test must be 'windows' or 'sprt', not {test!r}.")
        self._model, signals = model, model.signals
        self._rule = Rule.parse(rule) if rule else None
        self._sources, self._readings, self._journal = Sources(signals), Readings(signals), Journal(signals)
        self._names, self._units = model.names, tuple(signal.unit for signal in signals)
        self._scales = np.array([signal.scale for signal in signals])
        self._spans = np.array([signal.high - signal.low for signal in signals])
        self._constants = np.array([each.centre if each.role is Role.CONSTANT else np.nan for each in signals])
        self._context = np.array([signal.role is Role.CONTEXT for signal in signals])
        self._expected = np.array([signal.role is not Role.UNUSABLE for signal in signals])
        least = _least_sizes(signals, smallest) / self._scales
        self._watches = []
        for panel in model.panels:
            members = [signals[j] for j in panel.members]
            limits = limits_for(panel.calibration, members, false_alarms / len(model.panels), test)
            self._watches.append(Watch(panel, members, limits, least[panel.members]))
        self._rows, self._pace = 0, pace.Pace(model.step_seconds)

    def memory(self) -> dict[str, Any]:
        """All that it remembers of the rows so far, to be stored before the next update.

        ``smorn serve`` keeps this between releases, so a change in its shape needs a migration there.
        """
        return {
            "rows": self._rows,
            "pace": self._pace.past._asdict(),
            "readings": self._readings.memory,
            "journal": self._journal.memory(),
            "watches": [watch.memory() for watch in self._watches],
        }

    def recall(self, memory: Mapping[str, Any]) -> None:
        """Go on from a stored ``memory`` of the same model."""
        self._rows, self._readings.memory = memory["rows"], memory["readings"]
        self._pace.past = pace.Past(**memory["pace"])
        self._journal.recall(memory["journal"])
        for watch, own in zip(self._watches, memory["watches"], strict=True):
            watch.recall(own)

    def update(self, rows: Any, progress: Progress = quiet) -> Result:
        """Judge any number of new rows: a record, a frame, an array in the model's order, or a mapping by name."""
        return self.checking(rows, progress).result()

    def checking(self, rows: Any, progress: Progress = quiet) -> Checking:
        """An ``update`` that has only begun. It must be finished before the next."""
        record = as_record(rows, self._model.columns if isinstance(rows, np.ndarray | list | tuple) else None)
        self._sources.match(record)
        in_service = ~self._rule.holds(record) if self._rule else np.ones(len(record), bool)
        breaks = self._pace.breaks(record, in_service)
        length = max(_VALUES_AT_ONCE // len(self._names), _FEWEST_ROWS_AT_ONCE)

        def window(first: int) -> Result:
            progress("Checking", first, len(record))
            at = slice(first, first + length)
            with one_blas_thread():
                return self._window(record.take(at) if len(record) > length else record, breaks[at], in_service[at])

        return Checking(record, map(window, range(0, max(len(record), 1), length)))

    def _window(self, record: Record, breaks: Integers, in_service: Flags) -> Result:
        values = self._sources.read(record)
        fresh = self._sources.fresh(record, values)
        estimates, half_widths = np.full((2, *values.shape), np.nan)
        faulty, alarm = np.zeros(values.shape, bool), np.zeros(len(record), bool)
        events: list[Event] = []
        for part in self._stretches(breaks, in_service):
            moments = self._rows + np.arange(part.start, part.stop) if record.times is None else record.times[part]
            self._journal.advance(moments)
            events += self._judge(
                values[part], fresh[part], estimates[part], half_widths[part], faulty[part], alarm[part]
            )
        self._rows += len(record)
        tables = values, fresh, estimates, estimates - half_widths, estimates + half_widths, faulty
        return Result(self._names, self._units, record.times, *tables, alarm, in_service, as_they_stand(events))

    def _stretches(self, breaks: Integers, in_service: Flags) -> Iterator[slice]:
        """The unbroken stretches in service. Evidence is dropped at each break."""
        starts = breaks != pace.UNBROKEN
        starts[:1] = True
        starts[1:] |= in_service[1:] != in_service[:-1]
        for start, stop in pairwise([*np.flatnonzero(starts).tolist(), len(breaks)]):
            if in_service[start]:
                if breaks[start] != pace.UNBROKEN:
                    self._readings.skip() if breaks[start] == pace.SPARSE else self._readings.forget()
                    for watch in self._watches:
                        watch.forget() if breaks[start] == pace.LONG_GAP else watch.skip()
                yield slice(start, stop)

    def _judge(
        self, values: Floats, fresh: Floats, estimates: Floats, half_widths: Floats, faulty: Flags, alarm: Flags
    ) -> Iterator[Event]:
        """Fill the last four."""
        standard, verdicts, (origins, ages) = self._readings.take(fresh)
        count = len(self._names)
        flags, anomalies = np.zeros((len(values), 2 * count + 2), bool), []
        unread = (verdicts != 0) & self._context  # context is never blamed, so its bad readings are just missing
        standard[unread], verdicts[unread] = np.nan, 0
        panels = [*zip(self._watches, self._model.panels, strict=True)]

        def judge(pair: tuple[Watch, Panel]) -> Judged:
            return pair[0].judge(standard.take(pair[1].members, axis=1), verdicts.take(pair[1].members, axis=1))

        each_judged = in_threads(judge, panels) if len(values) >= _WORTH_THREADS else map(judge, panels)
        for (watch, panel), judged in zip(panels, each_judged, strict=True):
            own = panel.members[panel.owned]
            estimates[:, own], half_widths[:, own] = (
                judged.estimates[:, panel.owned],
                judged.half_widths[:, panel.owned],
            )
            faulty[:, own] = judged.faulty[:, panel.owned]
            flags[:, -2] |= judged.anomalous
            flags[:, -1] |= judged.excursions > _UNFAMILIAR
            anomalies += [Anomaly(*each[:2], tuple(panel.members[list(each.involved)])) for each in watch.anomalies]
            watch.anomalies.clear()
            yield from self._journal.of_cases(watch.holds.cases, panel.members, panel.owned)
        estimates *= self._scales
        estimates += origins
        half_widths *= self._scales
        np.copyto(half_widths, np.minimum(half_widths * np.sqrt(ages), self._spans + half_widths), where=ages > 1)
        is_constant = ~np.isnan(self._constants)
        estimates[:, is_constant], half_widths[:, is_constant] = self._constants[is_constant], 0
        alarm[:] = flags[:, -2] | faulty.any(axis=1)
        flags[:, :count] = (np.isnan(values) | unread) & self._expected
        flags[:, count:-2] = np.abs(values - self._constants) > 1e-6 * np.abs(self._constants) + 1e-12
        yield from self._journal.of_spells(flags, values, anomalies)


def _least_sizes(signals: Sequence[Signal], smallest: Mapping[str, float]) -> Floats:
    names = tuple(signal.name for signal in signals)
    least = np.array([signal.usual_step for signal in signals])
    lookup = Record(names, names, np.empty((0, len(names))), source="the model")
    for name, size in smallest.items():
        if not size >= 0:
            raise InputError(f"The smallest size to report for {name} must be 0 or more, not {size}.")
        least[lookup.column(name)] = size
    return least
