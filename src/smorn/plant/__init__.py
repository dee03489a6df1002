"""A simulated two-loop pressurised-water reactor. It is generic: no real plant's data went into it.

Inside this package, time is in s, temperature in °C, pressure in MPa, flow in kg/s, enthalpy in kJ/kg,
power in kW and reactivity in pcm, unless a name says otherwise.
"""
