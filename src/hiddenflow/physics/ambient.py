"""Take the fluid's ambient temperature from what was measured, or check it against that."""

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import FluidSettings
from hiddenflow.data import Measurements
from hiddenflow.data.preparation.temperature import far_field_temperature, quiet_end
from hiddenflow.physics.fluids import is_fluid, properties

AMBIENT_TOLERANCE = 0.08  # kelvin; 0.1 K shifts a plume's pressure by several percent
ZERO_CELSIUS = 273.15
_FAINT = 0.03  # of the deviation of T; where no far field is in view, a plume may leave that much warmth everywhere


def check_kelvin(data: Measurements, fluid: FluidSettings) -> None:
    ambient, low = properties(fluid)["ambient"], float(np.nanmin(data.fields["T"]))
    if abs(low + ZERO_CELSIUS - ambient) < min(abs(low - ambient), ZERO_CELSIUS / 2):
        advice = "if T is in degrees Celsius, say so with data.units.temperature=C"
        raise HiddenflowError(f"{_mismatch(data, ambient)}: {advice}")


def shown_ambient(data: Measurements, fluid: FluidSettings) -> float | None:
    """The temperature of the surroundings, if the data shows that it is not the fluid's.

    A stated `fluid.ambient` stands, and the verdict remarks on it. A stated `fluid.temperature` yields to a far field.
    """
    check_kelvin(data, fluid)
    ambient, values = properties(fluid)["ambient"], data.fields["T"]
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    shown, tolerance = far_field_temperature(data) if fluid.ambient is None else None, AMBIENT_TOLERANCE
    is_stated = fluid.ambient is not None or fluid.temperature is not None
    if shown is None and not is_stated:
        shown, tolerance = quiet_end(data), max(tolerance, _FAINT * float(np.nanstd(values)))
    if shown is None:
        slack = high - low if is_stated else tolerance
        if low - slack <= ambient <= high + slack:
            return None
    elif abs(shown - ambient) <= tolerance:
        return None
    elif is_fluid(fluid, shown):
        return round(shown, 2)
    advice = "check data.units.temperature, and set fluid.ambient to the temperature of the surroundings"
    raise HiddenflowError(f"{_mismatch(data, ambient)}: {advice}")


def _mismatch(data: Measurements, ambient: float) -> str:
    values = data.fields["T"]
    return f"T runs from {np.nanmin(values):.6g} to {np.nanmax(values):.6g} but fluid.ambient is {ambient:.6g}"
