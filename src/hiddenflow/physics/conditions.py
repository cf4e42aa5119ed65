"""The conditions that a surface may have. Each turns what the user wrote into residuals that vanish there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import VELOCITY
from hiddenflow.base.settings import is_number
from hiddenflow.equations.expressions import expansion, thickening
from hiddenflow.physics.ambient import ZERO_CELSIUS
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System

Residuals = dict[str, sympy.Expr]


@dataclass
class Surface:
    """What a condition may refer to. The symbols `n_x`, `n_y` and `n_z` are the normal, which points into the fluid.

    `center` and `axis` are those of a solid that can turn.
    """

    system: System
    scales: Scales
    fluid: dict[str, float]
    center: np.ndarray | None = None
    axis: np.ndarray | None = None

    @property
    def normal(self) -> dict[str, sympy.Symbol]:
        return {axis: sympy.Symbol(f"n_{axis}") for axis in self.system.space}

    def require(self, *fields: str) -> None:
        if missing := [name for name in fields if name not in self.system.fields]:
            raise HiddenflowError(f"it needs {missing[0]} among the fitted fields")

    def departure(self, field: str, value: Any) -> sympy.Expr:
        """In the network's units, as are all residuals of a condition."""
        return (sympy.Symbol(field) - value) / self.scales.unit[field]

    def slope(self, field: str, value: Any = 0.0) -> sympy.Expr:
        """The departure of the derivative along the normal."""
        slope = sum(n * self.system.coordinates.derivative(field, axis) for axis, n in self.normal.items())
        return (slope - value) * self.scales.length / self.scales.unit[field]


def velocity(value: Any, surface: Surface) -> Residuals:
    surface.require(*surface.system.velocity)
    components = [name for name in VELOCITY if name in surface.system.fields]
    if value == "slip":
        return _slip(surface, components)
    if value == "symmetry":
        others = [name for name in surface.system.fields if name == "p" or name in surface.system.transported]
        return _slip(surface, components) | {name: surface.slope(name) for name in others}
    value = [0.0] * len(components) if value == "no_slip" else value
    if not isinstance(value, list) or len(value) != len(components) or not all(map(is_number, value)):
        raise HiddenflowError(f"it must be no_slip, slip, symmetry, or a vector [{','.join(components)}]")
    return {name: surface.departure(name, part) for name, part in zip(components, value, strict=True)}


def _slip(surface: Surface, components: list[str]) -> Residuals:
    """No flow through the surface, and no shear stress on it."""
    system, scales = surface.system, surface.scales
    derivative, directions = system.coordinates.derivative, system.coordinates.directions(system.space)
    along = dict(zip(components, directions, strict=False))
    normal = {name: surface.normal.get(axis, 0) for name, axis in along.items()}
    traction = {i: sum((derivative(i, along[j]) + derivative(j, along[i])) * normal[j] for j in along) for i in along}
    pressing = sum(traction[i] * normal[i] for i in along)
    shear = {f"shear_{i}": (traction[i] - pressing * normal[i]) * scales.length / scales.unit[i] for i in along}
    return {"through": sum(sympy.Symbol(i) * normal[i] for i in along) / scales.unit["u"]} | shear


def rotation(value: Any, surface: Surface) -> Residuals:
    """A wall that turns, in radians a second: a cylinder about its own axis, or in a round flow about the flow's."""
    system = surface.system
    surface.require(*system.velocity)
    center, axis = surface.center, surface.axis
    if system.coordinates.is_round:
        surface.require("w")
        center, axis = np.zeros(2), np.array([0.0, 1.0, 0.0])
    if center is None or axis is None or not is_number(value):
        raise HiddenflowError("it is a number, for a cylinder or for a surface of a round flow")
    arm = [sympy.Symbol(name) - middle for name, middle in zip(system.space, center.tolist(), strict=True)]
    motion = sympy.Matrix((value * axis).tolist()).cross(sympy.Matrix([*arm, 0][:3]))
    return {u: surface.departure(u, part) for u, part in zip(VELOCITY, motion, strict=True) if u in system.fields}


def temperature(value: Any, surface: Surface) -> Residuals:
    surface.require("T")
    if not is_number(value):
        raise HiddenflowError("it must be a number")
    usual = surface.scales.offset["T"]
    if abs(value + ZERO_CELSIUS - usual) < abs(value - usual):
        raise HiddenflowError(f"{value:g} is far from the fluid's {usual:.5g}; give it in kelvin")
    return {"T": surface.departure("T", value)}


def heat_flux(value: Any, surface: Surface) -> Residuals:
    """Into the fluid, in W/m^2."""
    surface.require("T")
    if not is_number(value):
        raise HiddenflowError("it must be a number")
    if not value:
        return {"heat_flux": surface.slope("T")}
    if missing := [name for name in ("rho", "heat_capacity", "alpha") if name not in surface.fluid]:
        raise HiddenflowError(f"it needs fluid.{missing[0]}")
    alpha = sympy.Symbol("alpha") if "alpha" in surface.system.parameters else surface.fluid["alpha"]
    if surface.system.has_variable_density:
        alpha = alpha * thickening(expansion(sympy.Symbol("T")))
    return {"heat_flux": surface.slope("T", -value / (surface.fluid["rho"] * surface.fluid["heat_capacity"] * alpha))}


# Each setting, with what it is a condition on. A surface may have one condition on each.
CONDITIONS: dict[str, tuple[Callable[[Any, Surface], Residuals], str]] = {
    "velocity": (velocity, "velocity"),
    "rotation": (rotation, "velocity"),
    "temperature": (temperature, "temperature"),
    "heat_flux": (heat_flux, "temperature"),
}
