"""Long simulated runs, with faults and the truth about them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Floats
from smorn.core.errors import InputError, check_seed
from smorn.core.record import Record
from smorn.plant import instruments
from smorn.plant.faults import SENSOR_KINDS, Fault, in_process, spoil
from smorn.plant.operation import DAY_S, Order, Plant

MOST_DAYS = 300  # the core has fuel for little more
_NEW_CORE = np.datetime64("2000-09-01T00:00:00", "ms")
_DAY_MINUTES = 1440


@dataclass(frozen=True)
class Simulation:
    """A simulated run."""

    record: Record
    """What the 44 sensors read."""
    truth: Record
    """What perfect sensors would have read."""
    faults: tuple[Fault, ...]

    def span(self, fault: Fault) -> tuple[np.datetime64, np.datetime64]:
        """The times of the first and last readings that the fault touches."""
        assert self.record.times is not None
        times = self.record.times
        touched = times[fault.rows((times - times[0]) / np.timedelta64(1, "D"))]
        return touched[0], touched[-1]


def simulate(
    days: float, faults: Sequence[Fault] = (), *, step_minutes: float = 10, shutdowns: int = 0, seed: int = 0
) -> Simulation:
    """Simulate load-following operation. The seed sets the loads, the weather and the noise.

    Args:
        days: The length of the run, up to 300.
        faults: Sensor and process faults to put in.
        step_minutes: The time between readings, from 0.5 to 60.
        shutdowns: How many days, spread over the run, have a shutdown and a start-up.
        seed: The same seed gives the same run.
    """
    if not (0 < days <= MOST_DAYS and 0.5 <= step_minutes <= 60):
        raise InputError(f"A run takes up to {MOST_DAYS} days, in steps of 0.5 to 60 minutes.")
    if not 0 <= shutdowns <= days:
        raise InputError(f"There is room for one shutdown a day, not {shutdowns} in {days:g} days.")
    row_days = np.arange(max(1, round(days * _DAY_MINUTES / step_minutes))) * step_minutes / _DAY_MINUTES
    for fault in faults:  # so that a slip is reported before the long work
        fault.rows(row_days)
        if fault.kind in SENSOR_KINDS:
            as_record(instruments.NAMES, np.zeros(1), np.zeros((1, 44))).column(fault.signal)
    rng = np.random.default_rng(check_seed(seed))
    plant = Plant(rng)
    plant.hold(10 - 1800 / DAY_S, [Order(0, 0), Order(60, 0, 0.03), Order(120, 0, 0.03), Order(1200, 1)])
    orders = _load_following(int(np.ceil(days)), shutdowns, rng)
    readings = plant.run(orders, len(row_days), 60.0 * step_minutes, in_process(faults))
    record = as_record(instruments.NAMES, readings.seconds, readings.measured)
    for fault in faults:
        if fault.kind in SENSOR_KINDS:
            spoil(record, row_days, fault, rng)
    return Simulation(record, as_record(instruments.NAMES, readings.seconds, readings.true), tuple(faults))


def _load_following(days: int, shutdowns: int, rng: np.random.Generator) -> list[Order]:
    """Each day starts and ends at full load, and dips or stops in between."""
    stopped = {int((count + 0.5) * days / shutdowns) for count in range(shutdowns)}
    orders = []
    for day in range(days):
        down = day * _DAY_MINUTES + rng.uniform(30, 180)
        ramp, low = rng.uniform(150, 240), rng.uniform(0.5, 1.0)
        up = down + ramp + rng.uniform(240, 600)
        orders.append(Order(down, 1))
        if day in stopped:
            orders += [Order(down + ramp, 0, 0.03), Order(down + ramp + 20, 0)]
            orders += [Order(up - 60, 0), Order(up - 40, 0, 0.03), Order(up, 0, 0.03)]
        else:
            orders += [Order(down + ramp, low), Order(up, low)]
        orders.append(Order(up + 1.5 * ramp, 1))
    return orders


def as_record(names: Sequence[str], seconds: Floats, values: Floats) -> Record:
    """Readings as a logger would store them: to four decimals."""
    units = dict(zip(instruments.NAMES, instruments.UNITS, strict=True))
    return Record(
        names=tuple(names),
        units=tuple(units.get(name, "") for name in names),
        values=values.round(4),
        times=_NEW_CORE + np.rint(1000 * seconds).astype("m8[ms]"),
        source="the simulated reactor",
        simulated=True,
    )
