"""Check the fluid's ambient temperature against what was measured."""

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import FluidSettings
from hiddenflow.data import Measurements
from hiddenflow.data.preparation.temperature import far_field_temperature
from hiddenflow.physics.fluids import is_fluid, properties

AMBIENT_TOLERANCE = 0.08  # kelvin; 0.1 K shifts a plume's pressure by several percent
ZERO_CELSIUS = 273.15


def check_kelvin(data: Measurements, fluid: FluidSettings) -> None:
    ambient, low = properties(fluid)["ambient"], float(np.nanmin(data.fields["T"]))
    if abs(low + ZERO_CELSIUS - ambient) < min(abs(low - ambient), ZERO_CELSIUS / 2):
        advice = "if T is in degrees Celsius, say so with data.units.temperature=C"
        raise HiddenflowError(f"{_mismatch(data, ambient)}: {advice}")


def check_ambient(data: Measurements, fluid: FluidSettings) -> None:
    """A preset's ambient must agree with the far field. The user's own stands, and the verdict remarks on it."""
    check_kelvin(data, fluid)
    ambient, values = properties(fluid)["ambient"], data.fields["T"]
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    far = far_field_temperature(data) if fluid.ambient is None else None
    if not low - (high - low) <= ambient <= high + (high - low) and not (far and is_fluid(fluid, far)):
        advice = "check data.units.temperature, and set fluid.ambient to the temperature of the surroundings"
        raise HiddenflowError(f"{_mismatch(data, ambient)}: {advice}")
    if far and abs(far - ambient) > AMBIENT_TOLERANCE:
        raise HiddenflowError(
            f"the data's far field is at {far:.2f} K but the fluid's ambient is {ambient:.2f} K, and 0.1 K shifts the "
            f"pressure by several percent: set fluid.temperature={far:.2f}, or state fluid.ambient"
        )


def _mismatch(data: Measurements, ambient: float) -> str:
    values = data.fields["T"]
    return f"T runs from {np.nanmin(values):.6g} to {np.nanmax(values):.6g} but fluid.ambient is {ambient:.6g}"
