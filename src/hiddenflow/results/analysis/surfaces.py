"""Pressure, shear and heat transfer along a body or a wall."""

import numpy as np
from numpy.typing import ArrayLike

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.record import spread_evenly
from hiddenflow.equations.expressions import thickening
from hiddenflow.physics.boundaries import faces_of
from hiddenflow.results.analysis.figures import Figures
from hiddenflow.results.analysis.quadrature import at_time, midpoints, sampling_times
from hiddenflow.results.analysis.stream import Stream, require_positive
from hiddenflow.results.derived import Arrays, LocalFlow
from hiddenflow.results.run import Run

_POINTS = {2: 180, 3: 1024}  # along a surface; more would only take longer
_UNITS = {"cp": "", "nusselt": "", "heat_flux": "W/m^2", **{f"wall_shear_{axis}": "Pa" for axis in "xyz"}}


def surface_loads(
    run: Run,
    surface: int | str = 0,
    times: ArrayLike | None = None,
    speed: float | None = None,
    length: float | None = None,
    difference: float | None = None,
) -> Figures:
    """Means over `times` at points of a solid, by its number, or of a face such as "y_min".

    They are `p` and `cp`, the `wall_shear_x`, ... on the wall, the `heat_flux` into the fluid and the `nusselt` number,
    as far as the run has their fields, each with its `_std`. Cp refers to the free stream's `speed`. The Nusselt number
    refers to a `length`, by default the surface's widest extent, and to a temperature `difference`, by default that
    of the wall from ambient.
    """
    require_positive(length=length, difference=difference)
    run = run.trained
    positions, normals = _on_face(run, surface) if isinstance(surface, str) else _on_solid(run, surface)
    when, step = sampling_times(run, times), float(np.max(run.spacing))
    layers = np.concatenate([positions + count * step * normals for count in range(3)])
    series = [_loads(run.local_flow(at_time(run, time, layers)), np.tile(normals, (3, 1)).T, step) for time in when]
    if not series[0]:
        raise HiddenflowError("loads on a surface need a pressure, a viscosity or a temperature, which this run lacks")
    means = {name: np.mean([each[name] for each in series], axis=0).reshape(3, -1) for name in series[0]}
    found, references = _with_deviations(means), {}
    if "p" in found and run.system.has_velocity and "rho" in run.coefficients:
        stream = Stream.of(run, when, speed)
        level = np.mean([stream.pressure(run, time) for time in when])
        found |= {"cp": (found["p"] - level) / stream.head, "cp_std": 2**0.5 * found["p_std"] / stream.head}
        references["speed"] = stream.speed
    if "cooling" in found:
        references["length"] = length = length or _width(run, positions)
        excess = difference or found["T"].mean() - run.fluid.get("ambient", np.nan)
        found |= _heat_transfer(run, found.pop("cooling"), found.pop("cooling_std"), length / excess)
    place = dict(zip(run.system.space, positions.T, strict=True))
    units = _UNITS | {"speed": run.unit("u"), "length": run.unit("x")}
    return Figures(run, place | found | {name: np.array(value) for name, value in references.items()}, units)


def _on_face(run: Run, name: str) -> tuple[np.ndarray, np.ndarray]:
    domain, faces = run.domain, faces_of(run.system.space)
    if name not in faces:
        raise HiddenflowError(f"a surface is a solid's number or one of {', '.join(faces)}, not {name}")
    (axis, is_upper), lower, upper = faces[name], domain.box.lower.copy(), domain.box.upper.copy()
    lower[axis] = upper[axis] = (upper if is_upper else lower)[axis]
    positions = midpoints(lower, upper, round(_POINTS[domain.dim] ** (1 / (domain.dim - 1))))[0]
    positions = positions[~domain.in_solid(positions)]
    if not len(positions):
        raise HiddenflowError(f"{name} does not touch the fluid")
    return positions, np.tile(np.eye(domain.dim)[axis] * (-1 if is_upper else 1), (len(positions), 1))


def _on_solid(run: Run, number: int) -> tuple[np.ndarray, np.ndarray]:
    """In 2-D, the points run anticlockwise around the middle of the solid."""
    domain = run.domain
    if not 0 <= number < len(domain.solids):
        raise HiddenflowError(f"the run has {len(domain.solids)} solids; fit it with the body in geometry.solids")
    positions = domain.sample_surface(domain.solids[number], 16 * _POINTS[domain.dim], np.random.default_rng(0))
    if not len(positions):
        raise HiddenflowError("the solid lies outside the view")
    x, y = (positions - (positions.min(axis=0) + positions.max(axis=0)) / 2).T[:2]
    positions = spread_evenly(positions[np.argsort(np.arctan2(y, x))], _POINTS[domain.dim])
    return positions, domain.normals(domain.solids[number], positions)


def _loads(flow: LocalFlow, normals: np.ndarray, step: float) -> Arrays:
    """On surfaces that face along `normals`. A field's deviation over `step` stands for that of its slope.

    `cooling` is the temperature's fall along the normal, times the conductivity over its ambient value.
    """
    fields, fluid, stiffening = flow.fields, flow.fluid, thickening(flow.expansion)
    loads: Arrays = {name: fields[name] for name in ("p", "p_std", "T", "T_std") if name in fields}
    if flow.system.has_velocity and {"nu", "rho"} <= set(fluid):
        viscosity = fluid["rho"] * fluid["nu"] * stiffening
        normal = np.pad(normals, [(0, len(flow.directions) - len(normals)), (0, 0)])
        traction = 2 * viscosity * np.einsum("ijn,jn->in", flow.shear, normal)
        loads |= flow.vector("wall_shear", traction - (traction * normal).sum(axis=0) * normal)
        for axis, name in zip(flow.directions, flow.components, strict=True):
            if f"{name}_std" in fields:
                loads[f"wall_shear_{axis}_std"] = viscosity * fields[f"{name}_std"] / step
    if "T" in fields:
        slopes = np.array([flow.derivative("T", axis) for axis in flow.system.space])
        loads["cooling"] = -stiffening * (slopes * normals).sum(axis=0)
        if "T_std" in fields:
            loads["cooling_std"] = stiffening * fields["T_std"] / step
    return loads


def _with_deviations(layers: Arrays) -> Arrays:
    """Each load at the wall, from its values there and at one and two steps off it.

    A fit is carried to the wall from the nearest measurements. So a deviation is how far the load there lies from a
    straight line through the other two, together with any deviation that the run has at the outer one.
    """
    found: Arrays = {}
    for name, (wall, near, far) in layers.items():
        if not name.endswith("_std"):
            own = layers[f"{name}_std"][2] if f"{name}_std" in layers else 0.0
            found |= {name: wall, f"{name}_std": np.hypot(wall - (2 * near - far), own)}
    return found


def _heat_transfer(run: Run, cooling: np.ndarray, deviation: np.ndarray, length_per_kelvin: float) -> Arrays:
    factors = {"nusselt": length_per_kelvin} if np.isfinite(length_per_kelvin) else {}
    if {"rho", "heat_capacity", "alpha"} <= set(run.fluid):
        factors["heat_flux"] = run.fluid["rho"] * run.fluid["heat_capacity"] * run.fluid["alpha"]
    values = {name: factor * cooling for name, factor in factors.items()}
    return values | {f"{name}_std": abs(factor) * deviation for name, factor in factors.items()}


def _width(run: Run, positions: np.ndarray) -> float:
    extents = np.ptp(positions, axis=0)
    return float(max(*extents, 2 * positions[:, 0].max() if run.domain.is_round else 0))
