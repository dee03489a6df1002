"""The pressuriser: its level follows the coolant's expansion, and heaters and spray hold its pressure."""

from collections.abc import Sequence
from math import tanh
from typing import NamedTuple

from smorn.plant import water
from smorn.plant.loop import PRIMARY_PRESSURE
from smorn.plant.reactor import NO_LOAD_TEMPERATURE

_COOLANT_VOLUME = 190.0  # m³
_FULL_MASS = 17_000.0  # kg of water at a level of 100%
_LETDOWN = 4.0
_NO_LOAD_LEVEL, _LEVEL_PER_K = 0.25, 0.022
_COMPRESSION = 4.0  # MPa per unit of level
_STANDBY_MASS = _COOLANT_VOLUME * water.density(PRIMARY_PRESSURE, NO_LOAD_TEMPERATURE)

STANDBY = [0.0, _NO_LOAD_LEVEL, PRIMARY_PRESSURE]  # kg charged, level, pressure
TOLERANCES = [2.0, 2e-4, 1e-3]


class Pressuriser(NamedTuple):
    pressure: float
    temperature: float
    level: float
    heater_power: float
    charging_flow: float


def respond(state: Sequence[float], coolant: float) -> tuple[Pressuriser, list[float]]:
    """The pressuriser and the rates of change of its state, at this mean coolant temperature."""
    charged, level, pressure = state
    displaced = _STANDBY_MASS + charged - _COOLANT_VOLUME * water.density(PRIMARY_PRESSURE, coolant)
    surge = (_NO_LOAD_LEVEL + displaced / _FULL_MASS - level) / 10
    wanted_level = _NO_LOAD_LEVEL + _LEVEL_PER_K * max(coolant - NO_LOAD_TEMPERATURE, 0.0)
    charging = _LETDOWN * (1 + tanh(10 * (wanted_level - level)))
    correction = tanh((PRIMARY_PRESSURE - pressure) / 0.2)  # heaters above zero, spray below
    rates = [charging - _LETDOWN, surge, _COMPRESSION * surge + 0.002 * correction]
    heaters = 200 * (1 + correction) ** 2
    return Pressuriser(pressure, water.saturation_temperature(pressure), level, heaters, charging), rates
