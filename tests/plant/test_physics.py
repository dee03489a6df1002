import numpy as np
import pytest
import seuif97
from scipy.integrate import simpson

import smorn
from smorn.plant import instruments, loop, reactor, unit, water
from smorn.plant.operation import Order, Plant


@pytest.fixture(scope="module")
def at_power():
    plant = Plant(np.random.default_rng(0))
    plant.hold(200, [Order(0, 0), Order(60, 0, 0.03), Order(120, 0, 0.03), Order(1200, 1)])
    return plant.state


def shutdown(seconds):
    load = float(np.interp(seconds, [60, 2400], [1, 0]))
    return unit.Conditions(load, 0, float(np.interp(seconds, [2700, 5400], [0, 25])), 1, 15)


def test_energy_balances_through_a_shutdown_and_cooldown(at_power):
    times = np.arange(0, 5401, 5.0)
    states = unit.integrate(at_power, times, shutdown)
    gained = []
    for time, state in zip(times, states, strict=True):
        now = unit.respond(state.tolist(), shutdown(time))[0]
        steam = sum(each.steam_flow * each.steam_enthalpy for each in now.loops)
        feed = sum(each.feed_flow for each in now.loops) * now.turbine.feed_enthalpy
        gained.append(now.reactor.power + 2 * loop.PUMP_HEAT + feed - steam)
    stored = unit.stored_energy(states[-1].tolist()) - unit.stored_energy(states[0].tolist())
    assert stored < -2e7
    assert simpson(gained, x=times) == pytest.approx(stored, rel=2e-3)


def test_the_sensors_show_the_same_heat_at_each_stage():
    truth = smorn.simulate(0.02, step_minutes=1).truth
    mean = dict(zip(truth.names, truth.values.mean(axis=0), strict=True))
    core = mean["thermal_power"] / 100 * reactor.RATED_POWER
    primary = secondary = 0
    for n in "12":
        hot, cold = (seuif97.pt2h(15.5, mean[f"{leg}_leg_{n}_a"]) for leg in ("hot", "cold"))
        primary += mean[f"coolant_flow_{n}"] * (hot - cold)
        rise = seuif97.px2h(mean[f"steam_pressure_{n}_a"], 1) - seuif97.pt2h(8, mean["feed_temperature_a"])
        secondary += mean[f"steam_flow_{n}"] * rise
    rejected = 88_000 * (mean["cooling_water_outlet"] - mean["cooling_water_inlet"])
    assert primary == pytest.approx(core, rel=0.005)
    assert secondary == pytest.approx(core + 2 * loop.PUMP_HEAT, rel=0.005)
    assert 1000 * mean["generator_power_a"] + rejected == pytest.approx(secondary, rel=0.012)
    assert 0.32 < 1000 * mean["generator_power_a"] / core < 0.36


def test_a_colder_core_is_more_reactive(at_power):
    core = at_power[1 : 1 + len(reactor.FRESH)].tolist()
    coolant = unit.respond(at_power.tolist(), shutdown(0))[0].mean_coolant
    assert reactor.respond(core, coolant - 1, 1)[0].flux > 1.02 * reactor.respond(core, coolant, 1)[0].flux
    hotter_fuel = [core[0] + 20, *core[1:]]
    assert reactor.respond(hotter_fuel, coolant, 1)[0].flux < 0.98 * reactor.respond(core, coolant, 1)[0].flux


def test_decay_heat_and_xenon_follow_a_shutdown(at_power):
    def stopping(seconds):
        return unit.Conditions(float(np.interp(seconds, [0, 600], [1, 0])), 0, 0, 1, 15)

    hours = np.arange(0, 49)
    states = unit.integrate(at_power, 3600.0 * hours, stopping)
    after = unit.respond(states[10].tolist(), stopping(36_000))[0].reactor
    assert after.flux < 1e-5
    way_wigner = 0.066 * (36_000**-0.2 - (200 * 86_400) ** -0.2)
    assert after.power / reactor.RATED_POWER == pytest.approx(way_wigner, rel=0.1)
    xenon = states[:, 5]
    assert 6 <= xenon.argmax() <= 11
    assert xenon[-1] < 0.5 < 1.3 < xenon.max()


def test_a_lagging_sensor_trails_a_ramp_by_its_time_constant():
    now = np.zeros((20_000, len(instruments.SENSORS)))
    slope = instruments.NOISES  # per second
    readings = instruments.read(now, now - slope * instruments.LAG_BASE_S, np.random.default_rng(0))
    np.testing.assert_allclose(-readings.mean(axis=0) / slope, [each.lag_s for each in instruments.SENSORS], atol=0.03)
    np.testing.assert_allclose(readings.std(axis=0), instruments.NOISES, rtol=0.03)


def test_leaving_the_steam_tables_is_an_error_and_not_a_number():
    with pytest.raises(smorn.SmornError, match="steam tables"):
        water.saturation(30.0)
