"""The core: point kinetics with temperature feedback, xenon, decay heat, and control by rods and boron."""

from collections.abc import Sequence
from math import gamma, log, pi, sin, tanh
from typing import NamedTuple

RATED_POWER = 1_500_000.0
NO_LOAD_TEMPERATURE = 291.0
FUEL_HEAT_CAPACITY = 16_000.0  # kJ/K
_FUEL_CONDUCTANCE = RATED_POWER / 400  # kW/K

# Delayed neutrons from thermal fission of U-235, in six groups: yields in pcm, decay constants in 1/s.
_DELAYED_YIELDS = (21.5, 142.4, 127.4, 256.8, 74.8, 27.3)
_DELAYED_RATES = (0.0124, 0.0305, 0.111, 0.301, 1.14, 3.01)
_BETA = sum(_DELAYED_YIELDS)
_SOURCE = 1e-4  # keeps the shut-down core at a few 1e-8 of rated flux

# The Way-Wigner law for decay heat, 0.066 t^-0.2, is an integral over exponentials: one is kept per decade.
_DECAY_RATES = tuple(0.3 * 10.0**-decade for decade in range(9))
_DECAY_SHARES = tuple(0.066 * log(10) / gamma(0.2) * rate**0.2 for rate in _DECAY_RATES)
_PROMPT_SHARE = 1 - sum(_DECAY_SHARES)

_IODINE_RATE, _XENON_RATE, _XENON_BURN_RATE = 2.93e-5, 2.11e-5, 7e-5  # 1/s; the last at rated flux
_XENON_DIRECT_SHARE = 0.04
_XENON_WORTH, _ROD_WORTH, _BORON_WORTH_PER_PPM = 2700.0, 4000.0, 8.0
_DOPPLER_PER_K = 2.5
_FRESH_EXCESS, _BURN_UP_PER_DAY = 13_600.0, 29.0
_ROD_BITE = 0.8  # where boration and dilution keep the rods, as a share of full withdrawal
_ROD_SPEED, _BORON_SPEED_PPM = 1 / 600, 0.05

#        fuel, rods, boron ppm, iodine, xenon, full-power days, precursors, decay-heat groups
FRESH = [NO_LOAD_TEMPERATURE, 0.0, 1650.0, 0.0, 0.0, 0.0, *[5e-8] * 6, *[0.0] * 9]
TOLERANCES = [0.1, 2e-4, 0.1, 1e-4, 1e-4, 1e-2, *[1e-9] * 6, *[1e-3] * 9]


class Reactor(NamedTuple):
    flux: float  # a share of rated
    power: float  # released in the fuel, decay heat included
    heat_to_coolant: float
    fuel_temperature: float
    rod_position: float
    boron_ppm: float


def respond(state: Sequence[float], coolant: float, wanted_flux: float) -> tuple[Reactor, list[float]]:
    """The core and the rates of change of its state, at this mean coolant temperature.

    Precursors, iodine, xenon and decay heat are counted in units of their full-power equilibrium. The
    prompt neutrons follow at once (the prompt-jump approximation): ``n = (Σ β_i c_i + S) / (β - ρ)``.
    """
    fuel, rods, boron_ppm, iodine, xenon, days = state[:6]
    precursors, decay = state[6:12], state[12:]
    moderator_per_k = 55 - 0.03 * boron_ppm  # dissolved boron expands with the water
    unrodded = (
        _FRESH_EXCESS
        - _BURN_UP_PER_DAY * days
        - _BORON_WORTH_PER_PPM * boron_ppm
        - _XENON_WORTH * xenon
        - _DOPPLER_PER_K * (fuel - NO_LOAD_TEMPERATURE)
        - moderator_per_k * (coolant - NO_LOAD_TEMPERATURE)
    )
    reactivity = unrodded - _rod_worth(rods)
    delayed = sum([share * level for share, level in zip(_DELAYED_YIELDS, precursors, strict=True)])
    flux = max(delayed + _SOURCE, _SOURCE) / max(_BETA - reactivity, 1.0)
    decay_heat = sum([share * level for share, level in zip(_DECAY_SHARES, decay, strict=True)])
    power = RATED_POWER * (_PROMPT_SHARE * flux + decay_heat)
    to_coolant = _FUEL_CONDUCTANCE * (fuel - coolant)
    xenon_source = _XENON_DIRECT_SHARE * flux + (1 - _XENON_DIRECT_SHARE) * iodine
    rates = [
        (power - to_coolant) / FUEL_HEAT_CAPACITY,
        _rod_speed(rods, reactivity, log((wanted_flux + 1e-12) / flux)),
        _limited(_BORON_SPEED_PPM * tanh((unrodded - _rod_worth(_ROD_BITE)) / 600), boron_ppm / 20, 1e9),
        _IODINE_RATE * (flux - iodine),
        (_XENON_RATE + _XENON_BURN_RATE) * xenon_source - (_XENON_RATE + _XENON_BURN_RATE * flux) * xenon,
        flux / 86_400,
        *[rate * (flux - level) for rate, level in zip(_DELAYED_RATES, precursors, strict=True)],
        *[rate * (flux - level) for rate, level in zip(_DECAY_RATES, decay, strict=True)],
    ]
    return Reactor(flux, power, to_coolant, fuel, rods, boron_ppm), rates


def _rod_worth(position: float) -> float:
    """What the rods hold down. They are worth most at mid-height, where the flux is highest."""
    return _ROD_WORTH * (1 - position + 0.7 * sin(2 * pi * position) / (2 * pi))


def _rod_speed(position: float, reactivity: float, shortfall: float) -> float:
    """Steer the reactivity to a value that closes the logarithmic shortfall on a safe period."""
    wanted = 100 * tanh(2 * shortfall) if shortfall > 0 else 200 * shortfall
    return _limited(_ROD_SPEED * tanh((wanted - reactivity) / 150), position / 0.02, (1 - position) / 0.02)


def _limited(speed: float, room_below: float, room_above: float) -> float:
    """Slow a movement to rest as it nears its end stop."""
    return speed * tanh(room_above if speed > 0 else room_below)
