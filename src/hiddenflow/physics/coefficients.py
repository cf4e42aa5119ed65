"""The values of the equations' coefficients, from the settings."""

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import FluidSettings
from hiddenflow.physics.fluids import PROPERTIES, properties
from hiddenflow.physics.system import System


def coefficient_values(system: System, settings: FluidSettings, parameters: dict[str, float]) -> dict[str, float]:
    fluid = dict.fromkeys(PROPERTIES) | properties(settings)
    gravity = [*settings.gravity, 0.0]
    if "g_x" in system.parameters and len(system.space) == 2 and gravity[2]:
        raise HiddenflowError("fluid.gravity has a z component, but the data is 2-D")
    if "g_x" in system.parameters and system.coordinates.is_round and gravity[0]:
        raise HiddenflowError("fluid.gravity must lie along y, the axis of a round flow")
    if unused := set(parameters) - (set(system.parameters) - set(fluid)):
        raise HiddenflowError(f"parameters.{min(unused)} is not a coefficient that your own equations add")
    given = fluid | dict(zip(("g_x", "g_y", "g_z"), gravity, strict=False)) | parameters
    missing = [name for name in system.parameters if given.get(name) is None]
    if missing:
        keys = ", ".join(f"fluid.{name}" if name in fluid else f"+parameters.{name}" for name in missing)
        preset = ", or choose fluid=air or fluid=water" if missing[0] in fluid else ""
        raise HiddenflowError(f"the equations need a value for {keys}{preset}")
    return {name: float(given[name] or 0) for name in system.parameters}


def buoyancy_per_kelvin(coefficients: dict[str, float]) -> list[float]:
    """The acceleration of fluid one degree above ambient, along each axis; empty without buoyancy."""
    gravity = [coefficients[name] for name in ("g_x", "g_y", "g_z") if name in coefficients]
    return [-coefficients.get("beta", 0.0) * component for component in gravity]
