"""One simulated fuel cycle in the shape of the SMORN-VII data.

The time steps and the totals are the benchmark's. The operations' lengths and what each channel carries
are this project's own: the NEA's are not known.
"""

from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Floats
from smorn.core.errors import check_seed
from smorn.core.record import Record
from smorn.plant import instruments
from smorn.plant.history import as_record
from smorn.plant.operation import Order, Plant, Readings

_OFF, _CRITICAL = (0.0, 0.0), (0.0, 0.03)  # load and spare reactor power


@dataclass(frozen=True)
class Operation:
    name: str
    patterns: int
    step_minutes: int
    days_before: float  # spent unrecorded, on the way to its first order
    orders: tuple[Order, ...]


def _orders(*rows: tuple[float, ...]) -> tuple[Order, ...]:
    return tuple(Order(*row) for row in rows)


def _by_mode(in_transients: str, in_normal_operation: str) -> tuple[str, ...]:
    return (in_transients, in_normal_operation, in_transients) * 2


# fmt: off
OPERATIONS = (
    Operation("I start-up", 140, 10, 0.5, _orders(
        (20, *_OFF), (60, *_CRITICAL), (120, *_CRITICAL), (240, 0.3), (360, 0.3), (540, 0.55), (640, 0.55),
        (860, 0.8), (960, 0.8), (1280, 1.0))),
    Operation("II normal operation", 230, 1, 100, _orders(
        (40, 1.0), (70, 0.85), (120, 0.85), (160, 1.0))),
    Operation("III shutdown", 170, 2, 80, _orders(
        (20, 1.0), (110, 0.6), (130, 0.6), (230, 0.1), (250, *_CRITICAL), (270, *_CRITICAL), (280, *_OFF))),
    Operation("IV start-up", 250, 1, 4, _orders(
        (0, *_OFF), (10, *_CRITICAL), (35, *_CRITICAL), (85, 0.35), (100, 0.35), (170, 0.75), (180, 0.75),
        (240, 0.97))),
    Operation("V normal operation", 152, 1, 90, _orders(
        (30, 0.98), (50, 0.9), (90, 0.9), (115, 0.98))),
    # This one goes where no other does: the pumps are slowed, and the plant is cooled down for refuelling.
    Operation("VI end-of-cycle shutdown", 227, 1, 30, _orders(
        (15, 0.98), (130, 0.1), (140, *_CRITICAL), (150, *_OFF), (170, *_OFF), (172, *_OFF, 0, 0.8),
        (227, *_OFF, 28, 0.8))),
)

# What each channel carries: throughout, or in operations I to VI.
CHANNELS: tuple[str | tuple[str, ...], ...] = (
    "generator_power_a", "generator_power_b", "pressuriser_pressure", "pressuriser_level",
    _by_mode("boron", "heater_power"), "rod_position", "neutron_flux_a", "feed_temperature_a",
    "neutron_flux_b", _by_mode("charging_flow", "neutron_flux_c"), _by_mode("dump_flow", "thermal_power"),
    _by_mode("boiler_level_1", "coolant_flow_2"), _by_mode("boiler_level_2", "steam_pressure_2_b"),
    "cold_leg_1_a", "hot_leg_1_a", "cold_leg_2_a", "hot_leg_2_a", "coolant_flow_1", "steam_pressure_1_a",
    "steam_pressure_2_a", (*["steam_pressure_1_b"] * 5, "pressuriser_temperature"), "hot_leg_1_b",
    ("cold_leg_1_b", "cold_leg_2_b", "hot_leg_2_b") * 2,
    "steam_flow_1", "steam_flow_2", "feed_flow_1", "feed_flow_2", _by_mode("turbine_valve", "header_pressure"),
    "condenser_pressure", "core_outlet", _by_mode("first_stage_pressure", "feed_temperature_b"),
    ("condensate_temperature", "cooling_water_inlet", "cooling_water_outlet") * 2,
)
# fmt: on


def simulate_cycle(seed: int = 0) -> Record:
    """Simulate the cycle's 1169 patterns of 32 channels.

    A channel that carries the same signal throughout has that signal's name, and any other is named
    by its number, as in ``channel_5``.
    """
    plant = Plant(np.random.default_rng(check_seed(seed)))
    last, parts = OPERATIONS[0].orders[0], []
    for operation in OPERATIONS:
        plant.hold(operation.days_before, [last._replace(minute=0), operation.orders[0]._replace(minute=600)])
        parts.append(plant.run(operation.orders, operation.patterns, 60.0 * operation.step_minutes))
        last = operation.orders[-1]
    values = np.vstack([_on_channels(part, index) for index, part in enumerate(parts)])
    names = [held if isinstance(held, str) else f"channel_{n}" for n, held in enumerate(CHANNELS, 1)]
    return as_record(names, np.concatenate([part.seconds for part in parts]), values)


def _on_channels(readings: Readings, operation: int) -> Floats:
    names = [held if isinstance(held, str) else held[operation] for held in CHANNELS]
    return readings.measured[:, [instruments.NAMES.index(name) for name in names]]
