"""The 44 sensors: what each measures, and its noise and lag."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Floats
from smorn.plant.reactor import RATED_POWER
from smorn.plant.unit import Unit

_NOISE_SHARE = 0.002  # of the span, as one standard deviation
LAG_BASE_S = 10.0


@dataclass(frozen=True)
class Sensor:
    name: str
    unit: str
    span: float
    lag_s: float
    measure: Callable[[Unit], float]

    @property
    def noise(self) -> float:
        """The standard deviation of a reading, in its unit."""
        return _NOISE_SHARE * self.span


def _copies(
    name: str, marks: str, unit: str, span: float, lag_s: float, measure: Callable[[Unit], float]
) -> list[Sensor]:
    return [Sensor(f"{name}_{mark}", unit, span, lag_s, measure) for mark in marks]


def _loop_sensors(index: int) -> list[Sensor]:
    n = index + 1
    return [
        *_copies(f"cold_leg_{n}", "ab", "°C", 50, 6, lambda u: u.loops[index].cold_leg),
        *_copies(f"hot_leg_{n}", "ab", "°C", 50, 6, lambda u: u.loops[index].hot_leg),
        *_copies(f"steam_pressure_{n}", "ab", "MPa", 8, 1, lambda u: u.loops[index].steam_pressure),
        Sensor(f"coolant_flow_{n}", "kg/s", 5000, 1, lambda u: u.loops[index].flow),
        Sensor(f"steam_flow_{n}", "kg/s", 500, 2, lambda u: u.loops[index].steam_flow),
        Sensor(f"feed_flow_{n}", "kg/s", 500, 2, lambda u: u.loops[index].feed_flow),
        Sensor(f"boiler_level_{n}", "%", 100, 3, lambda u: 100 * u.loops[index].level),
    ]


SENSORS = (
    *_copies("generator_power", "ab", "MW", 600, 1, lambda u: u.turbine.generator_power / 1000),
    *_copies("neutron_flux", "abc", "%", 120, 0.1, lambda u: 100 * u.reactor.flux),
    Sensor("thermal_power", "%", 120, 10, lambda u: 100 * u.reactor.heat_to_coolant / RATED_POWER),
    Sensor("rod_position", "%", 100, 0.1, lambda u: 100 * u.reactor.rod_position),
    Sensor("boron", "ppm", 2000, 10, lambda u: u.reactor.boron_ppm),
    Sensor("core_outlet", "°C", 100, 3, lambda u: u.core_outlet),
    *_loop_sensors(0),
    *_loop_sensors(1),
    Sensor("pressuriser_pressure", "MPa", 5, 1, lambda u: u.pressuriser.pressure),
    Sensor("pressuriser_temperature", "°C", 100, 8, lambda u: u.pressuriser.temperature),
    Sensor("pressuriser_level", "%", 100, 3, lambda u: 100 * u.pressuriser.level),
    Sensor("heater_power", "kW", 800, 1, lambda u: u.pressuriser.heater_power),
    Sensor("charging_flow", "kg/s", 10, 2, lambda u: u.pressuriser.charging_flow),
    Sensor("header_pressure", "MPa", 8, 1, lambda u: u.turbine.header_pressure),
    Sensor("turbine_valve", "%", 100, 1, lambda u: 80 * u.turbine.valve),
    Sensor("first_stage_pressure", "MPa", 5, 1, lambda u: u.turbine.first_stage_pressure),
    Sensor("dump_flow", "kg/s", 300, 2, lambda u: u.turbine.dump_flow),
    *_copies("feed_temperature", "ab", "°C", 200, 8, lambda u: u.turbine.feed_temperature),
    Sensor("condenser_pressure", "kPa", 10, 2, lambda u: 1000 * u.turbine.condenser_pressure),
    Sensor("condensate_temperature", "°C", 60, 8, lambda u: u.turbine.condensate_temperature),
    Sensor("cooling_water_inlet", "°C", 40, 8, lambda u: u.turbine.cooling_inlet),
    Sensor("cooling_water_outlet", "°C", 40, 8, lambda u: u.turbine.cooling_outlet),
)
NAMES = tuple(sensor.name for sensor in SENSORS)
UNITS = tuple(sensor.unit for sensor in SENSORS)
NOISES = np.array([sensor.noise for sensor in SENSORS])


def measure(unit: Unit) -> list[float]:
    """What perfect sensors would read."""
    return [sensor.measure(unit) for sensor in SENSORS]


def read(now: Floats, before: Floats, rng: np.random.Generator) -> Floats:
    """Readings, from the true values now and ``LAG_BASE_S`` earlier. Both are rows x sensors.

    The plant moves slowly beside its sensors, so a first-order lag trails by its time constant.
    """
    lags = np.array([sensor.lag_s for sensor in SENSORS])
    return now - lags * (now - before) / LAG_BASE_S + NOISES * rng.standard_normal(now.shape)
