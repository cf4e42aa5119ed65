"""Everything that is known before training, gathered and checked."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.geometry import Domain
from hiddenflow.measurements import Measurements, read
from hiddenflow.names import FLOW_FIELDS, in_order
from hiddenflow.physics.coefficients import coefficient_values
from hiddenflow.physics.determinacy import check_fields, check_inferred
from hiddenflow.physics.system import System
from hiddenflow.physics.trees import plain_name, to_tree
from hiddenflow.region import build_domain
from hiddenflow.scales import Scales, choose_scales
from hiddenflow.settings import Settings


@dataclass
class Problem:
    settings: Settings
    data: Measurements
    system: System
    coefficients: dict[str, float]
    domain: Domain
    walls: np.ndarray
    scales: Scales

    @property
    def hidden(self) -> list[str]:
        return [name for name in self.system.fields if name not in self.data.fields]

    @property
    def velocity_is_hidden(self) -> bool:
        return set(self.system.velocity) <= set(self.hidden)

    @property
    def needs_anchor(self) -> bool:
        """Whether T is known only up to a constant."""
        return "T" in self.hidden

    def at_random_times(self, positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Points in the network's units, at the given positions and at times within the record."""
        if "t" in self.system.axes:
            times = self.data.times
            positions = np.column_stack([rng.uniform(times[0], times[-1], len(positions)), positions])
        return self.scales.to_network(self.system.axes, positions)

    def describe(self) -> list[str]:
        scales = self.scales
        found = f"L = {scales.length:.4g} m, U = {scales.velocity:.4g} m/s"
        found += f", dT = {scales.unit['T']:.4g} K" if "T" in scales.unit else ""
        numbers = "".join(f", {name} = {value:.4g}" for name, value in scales.numbers(self.coefficients).items())
        equations = ", ".join(self.system.equations) or "none"
        hidden = ", ".join(self.hidden) or "none"
        return [*self.data.describe(), f"equations: {equations}; hidden fields: {hidden}", f"scales: {found}{numbers}"]


def pose(settings: Settings, source: Any = None) -> Problem:
    """Read `source`, or else `data.path`, and refuse whatever cannot be fitted."""
    data = _read(settings, source)
    system = System.from_classes(settings.equations, len(data.space), "t" in data.coords)
    if not system.equations:
        system.fields = in_order(set(data.fields))
    data = _observed_part(data, system, settings)
    if not settings.data.steady and "t" not in data.coords:
        unsteady = System.from_classes(settings.equations, len(data.space), time=True)
        if ("t",) in unsteady.derivatives:
            system = unsteady  # which check_fields refuses, as a snapshot
    for name, residual in system.equations.items():
        plain_name(name), to_tree(residual)  # fail now if the run could not be saved
    coefficients = coefficient_values(system, settings)
    check_fields(system, data, coefficients)
    check_inferred(settings.infer, set(data.fields), coefficients)
    domain, walls = build_domain(data, settings.geometry)
    scales = choose_scales(data, domain.box, system, coefficients, settings.scales)
    problem = Problem(settings, data, system, coefficients, domain, walls, scales)
    if len(walls) and not set(system.velocity) <= set(system.fields):
        raise HiddenflowError("geometry: no-slip walls need the velocity among the fitted fields")
    _check_anchor(problem)
    return problem


def _read(settings: Settings, source: Any) -> Measurements:
    if (source is None) == (settings.data.path is None):
        raise HiddenflowError("give the measurements once, as in data.path=temperature.npz")
    own_fields = System.from_classes(settings.equations, 2, time=True).fields
    wanted = settings.data.fields or in_order({*FLOW_FIELDS, *own_fields})
    data = read(settings.data.path if source is None else source, wanted, settings.data.dt)
    if absent := set(settings.data.fields or []) - set(data.fields):
        raise HiddenflowError(f"data.fields names {min(absent)}, which {settings.data.path or 'the data'} lacks")
    return data.without_time() if settings.data.steady else data


def _observed_part(data: Measurements, system: System, settings: Settings) -> Measurements:
    label = settings.data.path or "the data"
    if "w" in data.fields and "z" not in data.coords and system.equations and np.nanmax(np.abs(data.fields["w"])):
        raise HiddenflowError(f"{label} has w in a single plane; if the flow is 2-D, say so with data.fields=[u,v]")
    unused = [name for name in data.fields if name not in system.fields]
    if len(unused) == len(data.fields) or (unused and settings.data.fields):
        hint = "; case=bos uses temperature" if "T" in unused else ""
        raise HiddenflowError(f"{label} has {', '.join(unused)}, which these equations do not involve{hint}")
    fields = {name: data.fields[name] for name in system.fields if name in data.fields}
    std = {name: values for name, values in data.std.items() if name in fields}
    return replace(data, fields=fields, std=std, ignored=(*data.ignored, *unused))


def _check_anchor(problem: Problem) -> None:
    position = problem.settings.anchor.at
    if position is None:
        return
    if not problem.needs_anchor:
        raise HiddenflowError("anchor.at fixes the level of a hidden temperature, and this fit has none")
    if len(position) != problem.domain.dim or not problem.domain.contains(np.array([position]))[0]:
        raise HiddenflowError(f"anchor.at={position} is not a point of the measured fluid")
