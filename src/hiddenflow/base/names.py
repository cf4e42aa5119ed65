"""The names that axes and fields go by everywhere."""

SPACE = ("x", "y", "z")
AXES = ("t", *SPACE)
GRID_ORDER = ("t", "z", "y", "x")
VELOCITY = ("u", "v", "w")
ACCELERATION = ("ax", "ay", "az")
STEP_ENDS = tuple(f"{axis}_{end}" for end in ("before", "after") for axis in AXES)
FLOW_FIELDS = (*VELOCITY, "p", "T")
STRESSES = ("uu", "uv", "uw", "vv", "vw", "ww")
OPTICAL = ("n", "dn", "opd", "density")

SI = {"time": "s", "length": "m", "velocity": "m/s", "pressure": "Pa", "temperature": "K", "density": "kg/m^3"}
SI |= {"acceleration": "m/s^2"}
_QUANTITIES = {"t": "time", "p": "pressure", "T": "temperature", "density": "density"}
_QUANTITIES |= dict.fromkeys(ACCELERATION, "acceleration")
IN_PIXELS = ("dx", "dy")  # a camera's displacements
_QUANTITIES |= dict.fromkeys((*SPACE, "opd"), "length") | dict.fromkeys((*VELOCITY, *STRESSES), "velocity")


def in_order(fields: set[str]) -> list[str]:
    """The flow's own fields in their usual order, then any others alphabetically."""
    return [name for name in FLOW_FIELDS if name in fields] + sorted(fields - set(FLOW_FIELDS))


def position_label(value: float) -> str:
    """A time or a coordinate, with six digits beyond those of its whole part, since a clock may start at 1.7e9."""
    whole = len(f"{abs(value):.0f}") - 1
    return f"{value:.{min(6 + whole * (whole > 2), 16)}g}"


def quantity(name: str) -> str | None:
    """The key in `SI` of an axis, a field or its `_std`. A Reynolds stress is its quantity squared."""
    return _QUANTITIES.get(name.removesuffix("_std"))


def unit_label(name: str, units: dict[str, str]) -> str:
    """The unit of an axis or field, given those of the quantities; empty if it is not known."""
    if name in IN_PIXELS:
        return "px"
    unit = units.get(quantity(name) or "", "")
    return f"({unit})^2" if unit and name.removesuffix("_std") in STRESSES else unit
