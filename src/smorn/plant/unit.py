"""The whole unit: its parts coupled into one system of equations, and that system integrated."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from math import exp
from typing import NamedTuple

import numpy as np
from scipy.integrate import odeint

from smorn.core.arrays import Floats
from smorn.core.errors import SmornError
from smorn.plant import loop, pressuriser, reactor, turbine, water

_CORE_WATER_MASS = 25_000.0  # kg, with the upper plenum
_PROGRAMME_RISE = 15.0  # K of mean coolant temperature from no load to full load
_CROSS_FLOW_PER_MPA = 500.0  # the steam generator at the higher pressure sends more steam
_AS_BUILT = ((1.0, 1.0), (0.985, 0.97))  # each loop's pump capacity and cleanliness: no two are alike

_PARTS = (loop.STANDBY[:1], reactor.FRESH, loop.STANDBY, loop.STANDBY, turbine.STANDBY, pressuriser.STANDBY)
_SLICES = [slice(*ends) for ends in pairwise(accumulate(map(len, _PARTS), initial=0))]
_TOLERANCES = np.concatenate(
    [loop.TOLERANCES[:1], reactor.TOLERANCES, loop.TOLERANCES * 2, turbine.TOLERANCES, pressuriser.TOLERANCES]
)
FRESH = np.concatenate(_PARTS)
"""Hot standby with a new core."""


class Conditions(NamedTuple):
    """What the operators, the weather and any process faults impose at one moment."""

    load: float  # turbine steam flow, as a share of rated
    spare_power: float  # reactor power beyond the turbine's needs, as a share of rated
    cooldown: float  # K below the usual temperature programme
    pump_speed: float  # a share of rated
    cooling_water: float
    feed_wander: tuple[float, float] = (0.0, 0.0)
    # Process faults, each as the share that is lost. The first two are in loop 1.
    generator_fouling: float = 0.0
    pump_wear: float = 0.0
    condenser_fouling: float = 0.0
    heater_loss: float = 0.0
    steam_leak: float = 0.0


class Unit(NamedTuple):
    """Everything about the plant at one moment."""

    reactor: reactor.Reactor
    loops: tuple[loop.Loop, loop.Loop]
    turbine: turbine.Turbine
    pressuriser: pressuriser.Pressuriser
    core_outlet: float
    mean_coolant: float


def respond(state: Sequence[float], now: Conditions) -> tuple[Unit, list[float]]:
    """The unit, and the rates of change of its state."""
    (outlet,), core_state, *loop_states, steam_state, pressuriser_state = [state[part] for part in _SLICES]
    pressure = sum(map(loop.steam_pressure, loop_states)) / 2
    no_load = reactor.NO_LOAD_TEMPERATURE - now.cooldown
    steam, steam_rates = turbine.respond(
        steam_state,
        turbine.Surroundings(
            steam_pressure=pressure,
            load=now.load,
            dump_temperature=no_load,
            cooling_inlet=now.cooling_water,
            condenser_cleanliness=1 - now.condenser_fouling,
            heater_capacity=1 - now.heater_loss,
            leak=now.steam_leak,
        ),
    )
    (one, one_rates), (two, two_rates) = [
        loop.respond(own, _around_loop(index, own, outlet, pressure, steam, now))
        for index, own in enumerate(loop_states)
    ]
    core_outlet = water.temperature(loop.PRIMARY_PRESSURE, outlet)
    coolant = (core_outlet + (one.cold_leg + two.cold_leg) / 2) / 2

    # The reactor follows the turbine, trimmed to hold the mean coolant temperature on its programme.
    needed = steam.flow * (one.steam_enthalpy - steam.feed_enthalpy) / reactor.RATED_POWER + now.spare_power
    trim = exp(0.02 * (no_load + _PROGRAMME_RISE * now.load - coolant))
    core, core_rates = reactor.respond(core_state, coolant, needed * trim)
    carried = one.flow * (outlet - one.cold_enthalpy) + two.flow * (outlet - two.cold_enthalpy)
    vessel, vessel_rates = pressuriser.respond(pressuriser_state, coolant)
    outlet_rate = (core.heat_to_coolant - carried) / _CORE_WATER_MASS
    rates = [outlet_rate, *core_rates, *one_rates, *two_rates, *steam_rates, *vessel_rates]
    return Unit(core, (one, two), steam, vessel, core_outlet, coolant), rates


def _around_loop(
    index: int,
    state: Sequence[float],
    outlet: float,
    pressure: float,
    steam: turbine.Turbine,
    now: Conditions,
) -> loop.Surroundings:
    capacity, cleanliness = _AS_BUILT[index]
    if index == 0:
        capacity, cleanliness = capacity * (1 - now.pump_wear), cleanliness * (1 - now.generator_fouling)
    steam_flow = steam.drawn_flow / 2 + _CROSS_FLOW_PER_MPA * (loop.steam_pressure(state) - pressure)
    wander = now.feed_wander[index]
    return loop.Surroundings(outlet, steam_flow, steam.feed_enthalpy, wander, now.pump_speed, capacity, cleanliness)


def stored_energy(state: Sequence[float]) -> float:
    """The kJ in the fuel, the primary water and the steam generators."""
    (outlet,), core_state, one, two, *_ = [state[part] for part in _SLICES]
    core = _CORE_WATER_MASS * outlet + reactor.FUEL_HEAT_CAPACITY * core_state[0]
    return core + loop.stored_energy(one) + loop.stored_energy(two)


def integrate(state: Floats, times: Floats, conditions: Callable[[float], Conditions]) -> Floats:
    """The state at each of ``times``, given that at the first."""

    def rates(time: float, state: Floats) -> list[float]:
        try:
            return respond(state.tolist(), conditions(time))[1]
        except SmornError:  # a trial step left the steam tables: absurd rates make the integrator shorten it
            return [1e6] * len(state)

    states, report = odeint(
        rates,
        state,
        times,
        tfirst=True,
        rtol=np.where(_TOLERANCES < 1e-6, 1e-3, 1e-6),  # precursors span eight decades
        atol=_TOLERANCES,
        h0=1.0,
        hmax=float(np.diff(times).max()),
        mxstep=100_000,
        full_output=True,
    )
    if report["message"] != "Integration successful.":
        raise SmornError(f"The simulation could not go on: {report['message']} Use a smaller fault.")
    return states
