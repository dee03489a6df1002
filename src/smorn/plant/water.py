"""Water and steam by IAPWS-IF97."""

from typing import NamedTuple

import seuif97

from smorn.core.errors import SmornError


class Saturation(NamedTuple):
    """Both phases at one pressure. Volumes are in m³/kg."""

    temperature: float
    liquid_enthalpy: float
    vapour_enthalpy: float
    liquid_volume: float
    vapour_volume: float


def saturation(pressure: float) -> Saturation:
    return Saturation(
        saturation_temperature(pressure),
        seuif97.px2h(pressure, 0.0),
        seuif97.px2h(pressure, 1.0),
        seuif97.px2v(pressure, 0.0),
        seuif97.px2v(pressure, 1.0),
    )


def saturation_temperature(pressure: float) -> float:
    return _checked(seuif97.px2t(pressure, 0.0))


def saturation_pressure(temperature: float) -> float:
    return _checked(seuif97.tx2p(temperature, 0.0))


def temperature(pressure: float, enthalpy: float) -> float:
    return _checked(seuif97.ph2t(pressure, enthalpy))


def enthalpy(pressure: float, temperature: float) -> float:
    return _checked(seuif97.pt2h(pressure, temperature))


def density(pressure: float, temperature: float) -> float:
    return 1 / _checked(seuif97.pt2v(pressure, temperature))


def isentropic_drop(pressure: float, enthalpy: float, exhaust_pressure: float) -> float:
    entropy = _checked(seuif97.ph2s(pressure, enthalpy))
    return enthalpy - _checked(seuif97.ps2h(exhaust_pressure, entropy))


def _checked(value: float) -> float:
    if not value > 0:  # seuif97 reports a state outside its tables as a negative number
        raise SmornError("The simulated plant left the range of the steam tables. Use a smaller fault.")
    return value
