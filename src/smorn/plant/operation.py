"""Running the unit to a schedule, in changing weather, and reading its sensors."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from math import cos, pi
from typing import NamedTuple

import numpy as np

from smorn.core.arrays import Floats
from smorn.plant import instruments, unit

DAY_S = 86_400.0
_LEAD_IN_S = 1800.0  # for the controls to take up the disturbances before the first reading
_WAVES = 12


class Order(NamedTuple):
    """Where the operators want the plant at some minute. Between orders it ramps."""

    minute: float
    load: float
    spare_power: float = 0.0
    cooldown: float = 0.0
    pump_speed: float = 1.0


class Readings(NamedTuple):
    """Rows x sensors, and each row's seconds since the core was new."""

    seconds: Floats
    measured: Floats
    true: Floats


ProcessFaults = Callable[[float], dict[str, float]]


class Plant:
    """A unit with its clock, which starts at hot standby with a new core."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.state, self.seconds = unit.FRESH, 0.0

    def hold(self, days: float, orders: Sequence[Order]) -> None:
        """Let time pass undisturbed and unrecorded."""
        start = self.seconds

        def conditions(time: float) -> unit.Conditions:
            return unit.Conditions(*_follow(orders, (time - start) / 60), _season(time))

        ramps = [60 * order.minute for order in orders if 0 < 60 * order.minute < days * DAY_S]
        self._advance(start + np.array([0, *ramps, days * DAY_S]), conditions)

    def run(self, orders: Sequence[Order], rows: int, step_s: float, faults: ProcessFaults | None = None) -> Readings:
        """Follow the orders and read the sensors. Orders and faults are timed from the first reading."""
        first = self.seconds + _LEAD_IN_S
        conditions = self._disturbed(orders, first, step_s, faults)
        seconds = first + step_s * np.arange(rows)
        times = np.column_stack([seconds - instruments.LAG_BASE_S, seconds]).ravel()
        states = self._advance(np.append(self.seconds, times), conditions)[1:]
        true = np.empty((len(times), len(instruments.SENSORS)))
        for row, time in enumerate(times.tolist()):
            true[row] = instruments.measure(unit.respond(states[row].tolist(), conditions(time))[0])
        return Readings(seconds, instruments.read(true[1::2], true[::2], self._rng), true[1::2])

    def _advance(self, times: Floats, conditions: Callable[[float], unit.Conditions]) -> Floats:
        states = unit.integrate(self.state, times, conditions)
        self.state, self.seconds = states[-1], float(times[-1])
        return states

    def _disturbed(
        self, orders: Sequence[Order], first: float, step_s: float, faults: ProcessFaults | None
    ) -> Callable[[float], unit.Conditions]:
        """Grid frequency, two feed valves and the cooling water each wander, as a sum of random waves."""
        periods = step_s * np.exp(self._rng.uniform(np.log(15), np.log(1500), (4, _WAVES)))
        periods[3] = DAY_S * np.append(1, np.exp(self._rng.uniform(np.log(0.3), np.log(20), _WAVES - 1)))
        speeds, phases = 2 * pi / periods, self._rng.uniform(0, 2 * pi, periods.shape)
        sizes = np.array([0.003, 0.004, 0.004, 0.7]) * np.sqrt(2 / _WAVES)

        def conditions(time: float) -> unit.Conditions:
            grid, feed_1, feed_2, weather = (sizes * np.sin(speeds * time + phases).sum(axis=1)).tolist()
            load, spare_power, cooldown, pumps = _follow(orders, (time - first) / 60)
            cooling_water, lost = _season(time) + weather, faults(time - first) if faults else {}
            return unit.Conditions(
                load * (1 + grid), spare_power, cooldown, pumps, cooling_water, (feed_1, feed_2), **lost
            )

        return conditions


def _season(seconds: float) -> float:
    """The cooling water's temperature. The cycle begins in late summer."""
    return 13 + 4 * cos(2 * pi * seconds / (365 * DAY_S))


def _follow(orders: Sequence[Order], minute: float) -> tuple[float, float, float, float]:
    later = bisect_right(orders, minute, key=lambda order: order.minute)
    if later in (0, len(orders)):
        return orders[max(later - 1, 0)][1:]
    start, end = orders[later - 1], orders[later]
    share = (minute - start.minute) / (end.minute - start.minute)
    load, spare, cooldown, pumps = [a + share * (b - a) for a, b in zip(start[1:], end[1:], strict=True)]
    return load, spare, cooldown, pumps
