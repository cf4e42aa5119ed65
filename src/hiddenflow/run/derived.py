"""Quantities that follow from the fields and their exact derivatives at a point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiddenflow.model.channels import Channels
from hiddenflow.physics.system import System
from hiddenflow.scales import Scales

Arrays = dict[str, np.ndarray]


@dataclass
class LocalFlow:
    """The flow at some points, in the user's units. Vectors are shaped (component, point)."""

    system: System
    scales: Scales
    fluid: dict[str, float]
    fields: Arrays
    jets: np.ndarray
    channels: Channels

    def slope(self, name: str, axis: str) -> np.ndarray:
        channel = self.channels.index(self.system.axes)[(axis,)]
        return self.scales.unit_of(f"{name}__{axis}") * self.jets[channel, :, self.system.fields.index(name)].astype(
            float
        )

    @cached_property
    def velocity(self) -> np.ndarray:
        return np.array([self.fields[name] for name in self.system.velocity])

    @cached_property
    def gradient(self) -> np.ndarray:
        """Of the velocity: [i, j] is the derivative of component i along axis j."""
        return np.array([[self.slope(u, x) for x in self.system.space] for u in self.system.velocity])

    @cached_property
    def strain(self) -> np.ndarray:
        return (self.gradient + self.gradient.swapaxes(0, 1)) / 2

    @cached_property
    def unsteadiness(self) -> np.ndarray:
        if "t" not in self.system.axes:
            return np.zeros_like(self.velocity)
        return np.array([self.slope(name, "t") for name in self.system.velocity])

    def vector(self, name: str, components: np.ndarray) -> Arrays:
        return {f"{name}_{axis}": values for axis, values in zip(self.system.space, components, strict=True)}


def vorticity(flow: LocalFlow) -> Arrays:
    planes = {"x": (1, 2), "y": (2, 0), "z": (0, 1)} if len(flow.velocity) == 3 else {"z": (0, 1)}
    return {f"vorticity_{axis}": flow.gradient[b, a] - flow.gradient[a, b] for axis, (a, b) in planes.items()}


def q_criterion(flow: LocalFlow) -> Arrays:
    return {"q_criterion": -np.einsum("ijn,jin->n", flow.gradient, flow.gradient) / 2}


def strain_rate(flow: LocalFlow) -> Arrays:
    return {"strain_rate": np.sqrt(2 * (flow.strain**2).sum(axis=(0, 1)))}


def dissipation(flow: LocalFlow) -> Arrays:
    return {"dissipation": 2 * flow.fluid["nu"] * (flow.strain**2).sum(axis=(0, 1))}


def acceleration(flow: LocalFlow) -> Arrays:
    return flow.vector("acceleration", flow.unsteadiness + np.einsum("ijn,jn->in", flow.gradient, flow.velocity))


def temperature_flux(flow: LocalFlow) -> Arrays:
    conducted = -flow.fluid["alpha"] * np.array([flow.slope("T", axis) for axis in flow.system.space])
    return flow.vector("temperature_flux", (flow.fields["T"] - flow.fluid["ambient"]) * flow.velocity + conducted)


def heat_flux(flow: LocalFlow) -> Arrays:
    flux = np.array(list(temperature_flux(flow).values()))
    return flow.vector("heat_flux", flow.fluid["rho"] * flow.fluid["heat_capacity"] * flux)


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
