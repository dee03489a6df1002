"""One coolant loop: hot leg, steam generator with its level control, pump and cold leg."""

from collections.abc import Sequence
from math import exp
from typing import NamedTuple

from smorn.plant import water
from smorn.plant.reactor import NO_LOAD_TEMPERATURE

PRIMARY_PRESSURE = 15.5
RATED_STEAM_FLOW = 410.0
PUMP_HEAT = 4_000.0
NODE_MASSES = (12_000.0, 20_000.0, 30_000.0)  # kg in the hot leg, the tubes, and the cold leg with downcomer
_VOLUME_FLOW = 5.6  # m³/s through the pump
_CONDUCTANCE = 27_000.0  # kW/K of a clean steam generator
_HEAT_CAPACITY = 5.5  # kJ/(kg K) of the primary water, for the exchanger's effectiveness alone
_SHELL_VOLUME = 150.0  # m³
_METAL_HEAT_CAPACITY = 120_000.0  # kJ/K
_LEVEL_AREA, _LEVEL_SPAN, _LEVEL_BASE = 12.0, 4.0, 36.0  # m², m, m³ below the span
_SWELL = 0.15  # the share of the span by which bubbles lift the level at rated steam flow

_STANDBY_ENTHALPY = water.enthalpy(PRIMARY_PRESSURE, NO_LOAD_TEMPERATURE)
#          enthalpies of the three nodes, steam pressure, kg of water and steam, feed flow
STANDBY = [*[_STANDBY_ENTHALPY] * 3, water.saturation_pressure(NO_LOAD_TEMPERATURE), 47_500.0, 0.0]
TOLERANCES = [0.02, 0.02, 0.02, 1e-3, 2.0, 0.05]


class Loop(NamedTuple):
    hot_leg: float
    cold_leg: float
    cold_enthalpy: float
    flow: float
    steam_pressure: float
    steam_enthalpy: float
    steam_flow: float
    feed_flow: float
    level: float  # a share of the span


class Surroundings(NamedTuple):
    """What the rest of the plant imposes on a loop."""

    core_outlet_enthalpy: float
    steam_flow: float
    feed_enthalpy: float
    feed_wander: float  # a share of the flow
    pump_speed: float  # a share of rated
    pump_capacity: float  # a share of a new pump's
    cleanliness: float  # a share of the clean conductance


def steam_pressure(state: Sequence[float]) -> float:
    return state[3]


def respond(state: Sequence[float], around: Surroundings) -> tuple[Loop, list[float]]:
    """The loop, and the rates of change of its state, from the mass and energy balance of each part."""
    hot, tubes, cold, pressure, mass, feed_flow = state
    hot_leg, cold_leg = water.temperature(PRIMARY_PRESSURE, hot), water.temperature(PRIMARY_PRESSURE, cold)
    flow = around.pump_speed * around.pump_capacity * _VOLUME_FLOW * water.density(PRIMARY_PRESSURE, cold_leg)
    boiling = water.saturation(pressure)
    effectiveness = 1 - exp(-around.cleanliness * _CONDUCTANCE / (flow * _HEAT_CAPACITY))
    heat = effectiveness * flow * (hot - water.enthalpy(PRIMARY_PRESSURE, boiling.temperature))

    gained_mass = feed_flow - around.steam_flow
    gained_energy = heat + feed_flow * around.feed_enthalpy - around.steam_flow * boiling.vapour_enthalpy
    energy = _shell_energy(boiling, pressure, mass)
    per_kg = _shell_energy(boiling, pressure, mass + 1) - energy
    per_mpa = (_shell_energy(water.saturation(pressure + 1e-3), pressure + 1e-3, mass) - energy) / 1e-3

    liquid = (mass - _vapour_mass(boiling, mass)) * boiling.liquid_volume
    level = (liquid - _LEVEL_BASE) / (_LEVEL_AREA * _LEVEL_SPAN) + _SWELL * around.steam_flow / RATED_STEAM_FLOW
    wanted_feed = around.steam_flow * (1 + around.feed_wander) + 150 * (0.5 - level)
    rates = [
        flow * (around.core_outlet_enthalpy - hot) / NODE_MASSES[0],
        (flow * (hot - tubes) - heat) / NODE_MASSES[1],
        (flow * (tubes - cold) + PUMP_HEAT * around.pump_speed**3) / NODE_MASSES[2],
        (gained_energy - per_kg * gained_mass) / per_mpa,
        gained_mass,
        (max(wanted_feed, 0.0) - feed_flow) / 15,
    ]
    steam = boiling.vapour_enthalpy
    return Loop(hot_leg, cold_leg, cold, flow, pressure, steam, around.steam_flow, feed_flow, level), rates


def stored_energy(state: Sequence[float]) -> float:
    """The kJ in the loop's water and its steam generator."""
    primary = sum(mass * enthalpy for mass, enthalpy in zip(NODE_MASSES, state[:3], strict=True))
    return primary + _shell_energy(water.saturation(state[3]), state[3], state[4])


def _vapour_mass(boiling: water.Saturation, mass: float) -> float:
    return (_SHELL_VOLUME - mass * boiling.liquid_volume) / (boiling.vapour_volume - boiling.liquid_volume)


def _shell_energy(boiling: water.Saturation, pressure: float, mass: float) -> float:
    latent = boiling.vapour_enthalpy - boiling.liquid_enthalpy
    enthalpy = mass * boiling.liquid_enthalpy + _vapour_mass(boiling, mass) * latent
    return enthalpy - 1000 * pressure * _SHELL_VOLUME + _METAL_HEAT_CAPACITY * boiling.temperature
