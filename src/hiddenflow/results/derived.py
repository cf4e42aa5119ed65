"""Quantities that follow from the fields and their exact derivatives at a point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hiddenflow.base.names import VELOCITY
from hiddenflow.equations.expressions import expansion, thickening
from hiddenflow.fields import Channels
from hiddenflow.fitting.formulas import Formula
from hiddenflow.physics.physics import Physics

Arrays = dict[str, np.ndarray]


@dataclass
class LocalFlow:
    """The flow at some points, in the user's units; `points` and `jets` are in the network's.

    Vectors are shaped (component, point), with a component for each direction in which the flow may vary. For a
    slab, those are the two of its plane.
    """

    physics: Physics
    fields: Arrays
    points: np.ndarray
    jets: np.ndarray
    channels: Channels

    def __post_init__(self) -> None:
        self.system, self.fluid = self.physics.system, self.physics.fluid
        coordinates, space = self.system.coordinates, self.system.space
        self.directions = space if coordinates.is_slab else coordinates.directions(space)
        self.components = VELOCITY[: len(self.directions)]

    def derivative(self, name: str, *along: str) -> np.ndarray:
        """A Cartesian derivative, through the run's coordinates."""
        expression = self.system.coordinates.derivative(name, *along)
        values: Any = {symbol.name: self._value(symbol.name) for symbol in expression.free_symbols}
        return np.broadcast_to(Formula(expression)(values), len(self.points))

    def _value(self, symbol: str) -> np.ndarray:
        system, scales = self.system, self.physics.scales
        if symbol in system.axes:
            return scales.offset[symbol] + scales.unit[symbol] * self.points[:, system.axes.index(symbol)]
        if symbol in self.fields:
            return self.fields[symbol]
        jets = self.jets[self.channels.index(system.axes)[system.along(symbol)]]
        parts = (
            share * jets[:, system.outputs.index(name)].astype(float) for name, share in system.shares(symbol).items()
        )
        return scales.offset.get(symbol, 0.0) + scales.unit_of(symbol) * np.add.reduce(list(parts))

    @cached_property
    def expansion(self) -> Any:
        """The ambient density over the local one."""
        if not self.system.has_variable_density:
            return 1.0
        return expansion(self.fields["T"], self.fluid["beta"], self.fluid["ambient"]).clip(1e-3)

    @cached_property
    def velocity(self) -> np.ndarray:
        return np.array([self.derivative(name) for name in self.components])

    @cached_property
    def shear(self) -> np.ndarray:
        """The strain that viscosity resists, which leaves out a hot gas's expansion."""
        growth = np.trace(self.strain) / 3 if self.system.has_variable_density else 0.0
        return self.strain - np.eye(len(self.strain))[..., None] * growth

    @cached_property
    def gradient(self) -> np.ndarray:
        """Of the velocity: [i, j] is the derivative of component i along direction j."""
        return np.array([[self.derivative(u, x) for x in self.directions] for u in self.components])

    @cached_property
    def strain(self) -> np.ndarray:
        return (self.gradient + self.gradient.swapaxes(0, 1)) / 2

    @cached_property
    def unsteadiness(self) -> np.ndarray:
        if "t" not in self.system.axes:
            return np.zeros_like(self.velocity)
        return np.array([self.derivative(name, "t") for name in self.components])

    @cached_property
    def crossing(self) -> np.ndarray:
        """The acceleration of fluid that comes through the plane of a slab."""
        if not self.system.coordinates.is_slab:
            return np.zeros_like(self.velocity)
        return self.derivative("w") * np.array([self.derivative(name, "z") for name in self.components])

    def vector(self, name: str, components: np.ndarray) -> Arrays:
        """Without the component of a direction in which the fluid cannot move."""
        named = zip(self.directions, self.components, components, strict=True)
        return {f"{name}_{axis}": values for axis, u, values in named if u in self.system.fields}


def vorticity(flow: LocalFlow) -> Arrays:
    is_spatial = "w" in flow.components and "w" in flow.fields
    planes = {"x": (1, 2), "y": (2, 0), "z": (0, 1)} if is_spatial else {"z": (0, 1)}
    return {f"vorticity_{axis}": flow.gradient[b, a] - flow.gradient[a, b] for axis, (a, b) in planes.items()}


def q_criterion(flow: LocalFlow) -> Arrays:
    return {"q_criterion": -np.einsum("ijn,jin->n", flow.gradient, flow.gradient) / 2}


def strain_rate(flow: LocalFlow) -> Arrays:
    return {"strain_rate": np.sqrt(2 * (flow.strain**2).sum(axis=(0, 1)))}


def dissipation(flow: LocalFlow) -> Arrays:
    viscosity = flow.fluid["nu"] * flow.expansion * thickening(flow.expansion)
    return {"dissipation": 2 * viscosity * (flow.shear * flow.strain).sum(axis=(0, 1))}


def acceleration(flow: LocalFlow) -> Arrays:
    carried = np.einsum("ijn,jn->in", flow.gradient, flow.velocity) + flow.crossing
    return flow.vector("acceleration", flow.unsteadiness + carried)


def _temperature_flux(flow: LocalFlow) -> np.ndarray:
    """The flux of heat, over the ambient fluid's heat capacity for each volume."""
    slopes = np.array([flow.derivative("T", axis) for axis in flow.directions])
    carried = (flow.fields["T"] - flow.fluid["ambient"]) * flow.velocity / flow.expansion
    return carried - flow.fluid["alpha"] * thickening(flow.expansion) * slopes


def temperature_flux(flow: LocalFlow) -> Arrays:
    return flow.vector("temperature_flux", _temperature_flux(flow))


def heat_flux(flow: LocalFlow) -> Arrays:
    return flow.vector("heat_flux", flow.fluid["rho"] * flow.fluid["heat_capacity"] * _temperature_flux(flow))


@dataclass(frozen=True)
class Quantity:
    """`needs` are fields, fluid properties, or "time" for a run whose time is physical. `unit` is the SI one."""

    compute: Callable[[LocalFlow], Arrays]
    unit: str
    needs: tuple[str, ...] = ()


QUANTITIES = {
    "vorticity": Quantity(vorticity, "1/s"),
    "q_criterion": Quantity(q_criterion, "1/s^2"),
    "strain_rate": Quantity(strain_rate, "1/s"),
    "dissipation": Quantity(dissipation, "W/kg", ("nu", "time")),
    "acceleration": Quantity(acceleration, "m/s^2", ("time",)),
    "temperature_flux": Quantity(temperature_flux, "K*m/s", ("T", "alpha", "ambient")),
    "heat_flux": Quantity(heat_flux, "W/m^2", ("T", "alpha", "ambient", "rho", "heat_capacity")),
}
