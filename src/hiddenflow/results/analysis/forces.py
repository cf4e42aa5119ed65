"""The force of the fluid on a body, from the momentum balance around it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.equations.expressions import thickening
from hiddenflow.geometry import Box
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.results.analysis.quadrature import at_time, midpoints, sampling_times
from hiddenflow.results.run import Run

_CELLS = {2: 96, 3: 32}  # across the shell; they leave about 0.1 % and 1 %
_INNER, _OUTER = 1.3, 4.0  # the shell's radii, in radii of the body
_LEAST_COVERAGE = 0.98  # of the shell


def body_force(
    run: Run, solid: int = 0, circle: Sequence[float] | None = None, times: ArrayLike | None = None
) -> dict[str, np.ndarray]:
    """Series of `force_x`, `force_y` and `force_z`: in a stream along +x, drag and lift. In 2-D, per unit depth.
    A round flow has `force_y` alone, on the whole body.

    The body is `geometry.solids[solid]`, or the `circle` (x, y, [z,] radius). The momentum equation is weighted by a
    function that falls from 1 to 0 across a shell around it. That needs no stress at the wall, where a fit is poorest.
    """
    if "p" not in run.system.fields or "nu" not in run.coefficients or run.physics.scope.approximate:
        raise HiddenflowError("a force needs a pressure from the full equations, which this run lacks")
    dim, box = run.domain.dim, run.domain.box
    center, radius = _extent(run, solid, circle)
    is_on_axis = run.domain.is_round and box.lower[0] == 0  # the shell ends there, and needs no fluid beyond
    inner, outer = (
        _INNER * radius,
        min(_OUTER * radius, *(center - box.lower)[int(is_on_axis) :], *(box.upper - center)),
    )
    if outer < 1.2 * inner:
        raise HiddenflowError("the measured fluid must surround the body, to 1.6 times its radius")
    positions, volume = midpoints(np.maximum(center - outer, box.lower), center + outer, _CELLS[dim])
    distance = np.linalg.norm(positions - center, axis=1)
    in_body = distance < radius if circle is not None else run.domain.solids[solid].contains(positions)
    positions, distance = (each[(distance < outer) & ~in_body] for each in (positions, distance))
    if run.domain.contains(positions[distance > inner]).mean() < _LEAST_COVERAGE:
        raise HiddenflowError("the fluid around the body was not all measured, or another body is near it")
    phase = np.pi * np.clip((distance - inner) / (outer - inner), 0, 1)
    weight = (1 + np.cos(phase)) / 2
    slope = -np.pi / 2 * np.sin(phase) / (outer - inner) * (positions - center).T / np.maximum(distance, inner)
    when, volumes = sampling_times(run, times), volume * run.system.coordinates.volume(positions)
    forces = np.array([-_imbalance(run, at_time(run, time, positions), weight, slope) @ volumes for time in when])
    named = {f"force_{axis}": series for axis, series in zip(run.system.space, forces.T, strict=True)}
    if run.domain.is_round:
        del named["force_x"]
    return ({"t": when} if len(run.times) else {}) | named


def _extent(run: Run, solid: int, circle: Sequence[float] | None) -> tuple[np.ndarray, float]:
    """The centre and radius of a ball that holds the body."""
    dim = run.domain.dim
    if circle is not None:
        if len(circle) != dim + 1 or not circle[-1] > 0:
            raise HiddenflowError(f"a circle is {', '.join(run.system.space)} and a radius")
        return np.array(circle[:-1], float), circle[-1]
    if not 0 <= solid < len(run.domain.solids):
        raise HiddenflowError(f"the run has {len(run.domain.solids)} solids; give the body's centre and radius instead")
    body, box = run.domain.solids[solid], run.domain.box
    bounds = body.bounds(dim)
    within = Box(np.maximum(bounds.lower, box.lower), np.minimum(bounds.upper, box.upper))
    positions = midpoints(within.lower, within.upper, _CELLS[dim])[0]
    if not len(positions := positions[body.contains(positions)]):
        raise HiddenflowError("the solid lies outside the view")
    center = (positions.min(axis=0) + positions.max(axis=0)) / 2
    if run.domain.is_round and within.lower[0] == 0:
        center[0] = 0
    return center, float(np.linalg.norm(positions - center, axis=1).max())


def _imbalance(run: Run, points: np.ndarray, weight: np.ndarray, slope: np.ndarray) -> np.ndarray:
    flow, rho, names = run.local_flow(points), run.coefficients["rho"], run.system.velocity
    velocity, strain = flow.velocity[: len(names)], flow.shear[: len(names), : len(names)]
    transport = velocity[:, None] * velocity
    if "uu" in flow.fields:
        transport = transport + [[flow.fields["".join(sorted(a + b))] for b in names] for a in names]
    friction = 2 * run.coefficients["nu"] * thickening(flow.expansion) * strain
    stress = rho * (friction - transport / flow.expansion) - np.eye(len(names))[..., None] * flow.fields["p"]
    rate = flow.unsteadiness[: len(names)]
    if run.system.has_variable_density and len(run.times):
        rate = rate - velocity * run.coefficients["beta"] * flow.derivative("T", "t") / flow.expansion
    if buoyancy := buoyancy_per_kelvin(run.coefficients):
        rate = rate - np.outer(buoyancy, flow.fields["T"] - run.coefficients["ambient"])
    return rho / flow.expansion * rate * weight + np.einsum("ijn,jn->in", stress, slope)
