"""The force of the fluid on a body, from the momentum balance around it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.equations.expressions import thickening
from hiddenflow.geometry import Box
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.results.analysis.figures import Figures
from hiddenflow.results.analysis.quadrature import at_time, midpoints, sampling_times
from hiddenflow.results.analysis.stream import Stream, require_positive
from hiddenflow.results.derived import LocalFlow
from hiddenflow.results.run import Run

_CELLS = {2: 96, 3: 32}  # across the shell; they leave about 0.1 % and 1 %
_INNER, _OUTER = 1.3, 4.0  # the shell's radii, in radii of the body
_LEAST_COVERAGE = 0.98  # of the shell


class _Body(NamedTuple):
    """A ball that holds the body, and the centres of equal cells of `size` that fill its part of the view."""

    center: np.ndarray
    radius: float
    cells: np.ndarray
    size: np.ndarray


def body_force(
    run: Run,
    solid: int = 0,
    circle: Sequence[float] | None = None,
    times: ArrayLike | None = None,
    speed: float | None = None,
    area: float | None = None,
) -> Figures:
    """Series of `force_x`, `force_y` and `force_z`, and of the coefficients `cd` and `cl`, each with its `_std`.

    In 2-D, and in a plane of a 3-D flow, forces are per unit depth. A round flow has `force_y` and `cd` alone, on the
    whole body. The coefficients refer to the free stream's `speed`, and to the frontal `area`, which in 2-D is a width.

    The body is `geometry.solids[solid]`, or the `circle` (x, y, [z,] radius). The momentum equation is weighted by a
    function that falls from 1 to 0 across a shell around it. That needs no stress at the wall, where a fit is poorest.
    """
    if "p" not in run.system.fields or "nu" not in run.coefficients or run.physics.scope.approximate:
        raise HiddenflowError("a force needs a pressure from the full equations, which this run lacks")
    require_positive(area=area)
    run = run.trained
    body, when = _body(run, solid, circle), sampling_times(run, times)
    stream, (positions, volumes, weights, slopes) = Stream.of(run, when, speed), _shells(run, body, solid, circle)
    estimates, doubts = [], []
    for time in when:
        flow = run.local_flow(at_time(run, time, positions))
        rate, stress = _momentum(run, flow)
        estimates.append(
            -np.einsum("in,sn->si", rate, weights * volumes) - np.einsum("ijn,sjn->si", stress, slopes * volumes)
        )
        doubts.append(np.median(flow.fields.get("p_std", 0.0)))
    whole, near, far = np.swapaxes(estimates, 0, 1)

    def along(direction: np.ndarray, name: str, unit: float = 1.0) -> dict[str, np.ndarray]:
        """An exact flow gives every shell the same force. The pressure may err on the front and on the back."""
        deviation = np.hypot((near - far) @ direction, 2**0.5 * np.array(doubts) * _frontal(run, body, direction))
        return {name: whole @ direction / unit, f"{name}_std": deviation / unit}

    found, axes = (
        {"t": when} if len(run.times) else {},
        dict(zip(run.system.space, np.eye(run.domain.dim), strict=True)),
    )
    for axis in ["y"] if run.domain.is_round else axes:
        found |= along(axes[axis], f"force_{axis}")
    is_whole = run.domain.dim == 3 or run.domain.is_round
    if np.isfinite(stream.direction).all():
        area = area or _frontal(run, body, stream.direction)
        found |= along(stream.direction, "cd", stream.head * area)
        found |= {} if run.domain.is_round else along(_across(stream.direction), "cl", stream.head * area)
        found |= {"speed": np.array(stream.speed), "area": np.array(area)}
    units = {f"force_{axis}": "N" if is_whole else "N/m" for axis in axes}
    return Figures(run, found, units | {"speed": run.unit("u"), "area": "m^2" if is_whole else "m"})


def _shells(run: Run, body: _Body, solid: int, circle: Sequence[float] | None) -> tuple[np.ndarray, ...]:
    """Positions and their volumes, then the weights and their gradients of the whole shell and of its two halves."""
    center, radius, box = body.center, body.radius, run.domain.box
    is_on_axis = run.domain.is_round and box.lower[0] == 0  # the shell ends there, and needs no fluid beyond
    inner = _INNER * radius
    outer = min(_OUTER * radius, *(center - box.lower)[int(is_on_axis) :], *(box.upper - center))
    if outer < 1.2 * inner:
        raise HiddenflowError("the measured fluid must surround the body, to 1.6 times its radius")
    positions, volume = midpoints(np.maximum(center - outer, box.lower), center + outer, _CELLS[run.domain.dim])
    distance = np.linalg.norm(positions - center, axis=1)
    in_body = distance < radius if circle is not None else run.domain.solids[solid].contains(positions)
    positions, distance = (each[(distance < outer) & ~in_body] for each in (positions, distance))
    if run.domain.contains(positions[distance > inner]).mean() < _LEAST_COVERAGE:
        raise HiddenflowError("the fluid around the body was not all measured, or another body is near it")
    middle = (inner + outer) / 2
    starts, widths = np.array([[inner, inner, middle], [outer - inner, middle - inner, outer - middle]])[..., None]
    phase = np.pi * np.clip((distance - starts) / widths, 0, 1)
    outwards = (positions - center).T / np.maximum(distance, inner)
    slopes = (-np.pi / 2 * np.sin(phase) / widths)[:, None] * outwards
    return positions, volume * run.system.coordinates.volume(positions), (1 + np.cos(phase)) / 2, slopes


def _frontal(run: Run, body: _Body, direction: np.ndarray) -> float:
    """The body's shadow along the axis that is nearest to `direction`."""
    if not len(body.cells):
        return np.pi * body.radius**2 if run.domain.dim == 3 or run.domain.is_round else 2 * body.radius
    others = np.arange(run.domain.dim) != np.abs(direction).argmax()
    shadow = body.cells[np.unique(body.cells[:, others], axis=0, return_index=True)[1]]
    return float(body.size[others].prod() * run.system.coordinates.volume(shadow).sum())


def _across(direction: np.ndarray) -> np.ndarray:
    """The direction of lift: towards +y, or towards +x in a stream that runs along y."""
    axis = 0 if np.abs(direction).argmax() == 1 else 1
    across = np.eye(len(direction))[axis] - direction[axis] * direction
    return across / np.linalg.norm(across)


def _body(run: Run, solid: int, circle: Sequence[float] | None) -> _Body:
    dim = run.domain.dim
    if circle is not None:
        if len(circle) != dim + 1 or not circle[-1] > 0:
            raise HiddenflowError(f"a circle is {', '.join(run.system.space)} and a radius")
        return _Body(np.array(circle[:-1], float), circle[-1], np.empty((0, dim)), np.zeros(dim))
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
    radius = float(np.linalg.norm(positions - center, axis=1).max())
    return _Body(center, radius, positions, (within.upper - within.lower) / _CELLS[dim])


def _momentum(run: Run, flow: LocalFlow) -> tuple[np.ndarray, np.ndarray]:
    """What the fluid gains at each point, and the stress with the momentum that it carries."""
    rho, names = run.coefficients["rho"], run.system.velocity
    velocity, strain = flow.velocity[: len(names)], flow.shear[: len(names), : len(names)]
    transport = velocity[:, None] * velocity
    if "uu" in flow.fields:
        transport = transport + [[flow.fields["".join(sorted(a + b))] for b in names] for a in names]
    friction = 2 * run.coefficients["nu"] * thickening(flow.expansion) * strain
    stress = rho * (friction - transport / flow.expansion) - np.eye(len(names))[..., None] * flow.fields["p"]
    rate = flow.unsteadiness[: len(names)]
    if run.system.coordinates.is_slab:  # what spreads in the plane came through it
        rate = rate + flow.crossing - velocity * np.trace(flow.gradient)
    if run.system.has_variable_density and len(run.times):
        rate = rate - velocity * run.coefficients["beta"] * flow.derivative("T", "t") / flow.expansion
    if buoyancy := buoyancy_per_kelvin(run.coefficients):
        rate = rate - np.outer(buoyancy, flow.fields["T"] - run.coefficients["ambient"])
    return rho / flow.expansion * rate, stress
