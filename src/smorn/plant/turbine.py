"""The steam side: governor, steam dump, turbine, feed heating and condenser."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

from smorn.plant import water
from smorn.plant.loop import RATED_STEAM_FLOW

RATED_FLOW = 2 * RATED_STEAM_FLOW
_RATED_PRESSURE, _FIRST_STAGE_PRESSURE = 6.0, 4.4
_LINE_LOSS = 0.25  # MPa from the steam generators to the header at rated flow
_DUMP_PER_MPA = 400.0
_EFFICIENCY, _GENERATOR_EFFICIENCY, _FRICTION = 0.81, 0.985, 4_000.0
_FEED_PRESSURE, _DEAERATOR_PRESSURE = 8.0, 0.2
_COOLING_CAPACITY = 88_000.0  # kW/K of the cooling water
_CONDENSER_EFFECTIVENESS = 0.65

STANDBY = [0.0, 120.0, 15.0]  # valve opening, feed temperature, condensate temperature
TOLERANCES = [1e-4, 0.02, 0.01]


class Turbine(NamedTuple):
    generator_power: float
    valve: float
    flow: float
    drawn_flow: float  # all the steam that leaves the steam generators: turbine, dump and any leak
    dump_flow: float
    header_pressure: float
    first_stage_pressure: float
    feed_temperature: float
    feed_enthalpy: float
    condenser_pressure: float
    condensate_temperature: float
    cooling_inlet: float
    cooling_outlet: float


class Surroundings(NamedTuple):
    """What the rest of the plant and the weather impose on the steam side."""

    steam_pressure: float
    load: float  # the steam flow wanted, as a share of rated
    dump_temperature: float  # the dump opens above the pressure at which water boils at this
    cooling_inlet: float
    condenser_cleanliness: float
    heater_capacity: float
    leak: float  # a share of rated flow


def respond(state: Sequence[float], around: Surroundings) -> tuple[Turbine, list[float]]:
    """The steam side, and the rates of change of its state.

    The flow through the valve and the first-stage pressure are proportional (Stodola's law at a low
    exhaust pressure). Steam for feed heating is bled half-way through the expansion.
    """
    valve, feed_temperature, condensate = state
    share = max(valve, 0.0) * around.steam_pressure / _RATED_PRESSURE
    flow = RATED_FLOW * share
    excess = around.steam_pressure - water.saturation_pressure(around.dump_temperature)
    dump = _DUMP_PER_MPA * _positive_part(excess, 0.01)
    drawn = flow + dump + around.leak * RATED_FLOW * around.steam_pressure / _RATED_PRESSURE

    steam = water.saturation(around.steam_pressure).vapour_enthalpy
    condenser_pressure = water.saturation_pressure(condensate)
    first_stage = hypot(_FIRST_STAGE_PRESSURE * share, condenser_pressure)
    drop = _EFFICIENCY * water.isentropic_drop(first_stage, steam, condenser_pressure)
    feed, drained = water.enthalpy(_FEED_PRESSURE, feed_temperature), water.enthalpy(0.1, condensate)
    bled = (feed - drained) / (steam - drop / 2 - drained)
    work = flow * drop * (1 - bled / 2)
    rejected = (flow + dump) * (steam - feed) - work

    heated = water.saturation_temperature(hypot(0.58 * first_stage, _DEAERATOR_PRESSURE))
    approach = _COOLING_CAPACITY * _CONDENSER_EFFECTIVENESS * around.condenser_cleanliness
    rates = [
        (around.load - share) / 20,
        (condensate + around.heater_capacity * (heated - condensate) - feed_temperature) / 120,
        (around.cooling_inlet + rejected / approach - condensate) / 60,
    ]
    turbine = Turbine(
        generator_power=_GENERATOR_EFFICIENCY * max(work - _FRICTION, 0.0),
        valve=valve,
        flow=flow,
        drawn_flow=drawn,
        dump_flow=dump,
        header_pressure=around.steam_pressure - _LINE_LOSS * (drawn / RATED_FLOW) ** 2,
        first_stage_pressure=first_stage,
        feed_temperature=feed_temperature,
        feed_enthalpy=feed,
        condenser_pressure=condenser_pressure,
        condensate_temperature=condensate,
        cooling_inlet=around.cooling_inlet,
        cooling_outlet=around.cooling_inlet + rejected / _COOLING_CAPACITY,
    )
    return turbine, rates


def _positive_part(value: float, rounding: float) -> float:
    """``max(value, 0)`` with the corner rounded, which spares the integrator many short steps."""
    return (value + hypot(value, rounding)) / 2
