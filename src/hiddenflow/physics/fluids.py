"""The properties of air and water at atmospheric pressure, in SI units."""

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import FluidSettings

GRAVITY = 9.8
PROPERTIES = ("nu", "rho", "alpha", "beta", "ambient", "heat_capacity", "gladstone_dale", "dn_dt")
_ROOM = 293.15
_SUTHERLAND = 110.4
_RANGES = {"air": (200.0, 600.0), "water": (273.15, 373.15)}
_WATER_CELSIUS = (0, 5, 10, 20, 30, 40, 50, 60, 80, 100)
_WATER = {  # after IAPWS-95
    "nu": 1e-6 * np.array([1.792, 1.518, 1.306, 1.004, 0.8007, 0.6579, 0.5531, 0.4740, 0.3643, 0.2938]),
    "rho": np.array([999.8, 1000.0, 999.7, 998.2, 995.6, 992.2, 988.0, 983.2, 971.8, 958.4]),
    "alpha": 1e-7 * np.array([1.32, 1.35, 1.38, 1.43, 1.48, 1.52, 1.55, 1.58, 1.64, 1.68]),
    "beta": 1e-4 * np.array([-0.68, 0.16, 0.88, 2.07, 3.03, 3.85, 4.58, 5.23, 6.41, 7.51]),
    "heat_capacity": np.array([4219, 4205, 4195, 4184, 4180, 4179, 4181, 4185, 4197, 4216]),
}
_WATER_INDEX = (1.33434, 1.33427, 1.33408, 1.33336, 1.33230, 1.33095, 1.32937, 1.32757, 1.32342, 1.31861)  # at 589 nm


def air(temperature: float) -> dict[str, float]:
    """The espresso paper's values at 20 degrees Celsius, carried on as an ideal gas with Sutherland's viscosity."""
    ratio = temperature / _ROOM
    diffusion = ratio**2.5 * (_ROOM + _SUTHERLAND) / (temperature + _SUTHERLAND)
    return {
        **{"nu": 1.516e-5 * diffusion, "rho": 1.204 / ratio, "alpha": 2.074e-5 * diffusion, "beta": 3.4e-3 / ratio},
        **{"ambient": temperature, "heat_capacity": 1006.0, "gladstone_dale": 2.268e-4},
    }


def water(temperature: float) -> dict[str, float]:
    from scipy.interpolate import CubicSpline

    table = {name: float(CubicSpline(_WATER_CELSIUS, values)(temperature - 273.15)) for name, values in _WATER.items()}
    index = np.polynomial.Polynomial.fit(np.add(_WATER_CELSIUS, 273.15), _WATER_INDEX, 5)
    optics = {"dn_dt": float(index.deriv()(temperature)), "d2n_dt2": float(index.deriv(2)(temperature))}
    return table | optics | {"ambient": temperature}


def properties(fluid: FluidSettings) -> dict[str, float]:
    """What is known of the fluid: its substance's properties at the ambient temperature, then the user's own."""
    known, temperature = {}, next(value for value in (fluid.temperature, fluid.ambient, _ROOM) if value is not None)
    if fluid.substance:
        if fluid.nu and fluid.rho and fluid.alpha and not fluid.temperature and not is_fluid(fluid, temperature):
            temperature = _ROOM  # the user's own units, in which the preset only fills in
        if not is_fluid(fluid, temperature):
            low, high = _RANGES[fluid.substance]
            key = "fluid.temperature" if fluid.temperature else "fluid.ambient"
            advice = (
                ""
                if fluid.temperature
                else "; data.units.temperature converts T, or fluid.temperature sets the properties apart"
            )
            raise HiddenflowError(
                f"{key} is in kelvin, from {low:g} to {high:g} for {fluid.substance}, not {temperature:g}{advice}"
            )
        known = {"air": air, "water": water}[fluid.substance](temperature)
    if fluid.dn_dt is not None:  # the user's own is a straight line
        known.pop("d2n_dt2", None)
    return known | {name: value for name in PROPERTIES if (value := getattr(fluid, name)) is not None}


def is_fluid(fluid: FluidSettings, temperature: float) -> bool:
    """Whether the preset has the substance's properties at `temperature`."""
    low, high = _RANGES.get(fluid.substance or "", (0.0, 0.0))
    return low <= temperature <= high
