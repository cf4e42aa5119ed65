"""Build the fluid domain from the data and the geometry settings."""

from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.settings import GeometrySettings
from hiddenflow.data import Measurements, read
from hiddenflow.geometry import Box, Cylinder, Domain, Mask, Mesh, Shape, cover_all, cover_grid, cover_points
from hiddenflow.physics.conditions import CONDITIONS


def build_solids(settings: GeometrySettings, space: list[str]) -> list[Shape]:
    solids = []
    for number, entry in enumerate(settings.solids):
        with naming(f"geometry.solids[{number}]"):
            solids.append(_solid(entry, space))
    return solids


def build_domain(
    covered: Mask, extent: Box, space: list[str], solids: list[Shape], settings: GeometrySettings
) -> Domain:
    """The fluid in the `covered` part of `extent`."""
    if settings.axisymmetric:
        covered, extent = _folded(covered, extent)
    box = _box(extent, space, vars(settings.bounds))
    if settings.axisymmetric and box.lower[0] < 0:
        raise HiddenflowError("geometry.bounds.x is a range of the radius in a round flow, so it starts at 0 or more")
    domain = Domain(box, covered if settings.region == "data" else box, solids, settings.axisymmetric)
    with naming("geometry"):
        domain.sample_interior(1, np.random.default_rng(0))
    return domain


def _folded(covered: Mask, extent: Box) -> tuple[Mask, Box]:
    """What either side of the axis covers, by radius. A view that comes within two nodes of the axis reaches it."""
    (x, *others), (low, high) = covered.axes, (extent.lower[0], extent.upper[0])
    mirrored = Mask(np.concatenate([-x[::-1], *others]), covered.inside[::-1])
    nearest = max(low, -high) if max(low, -high) > 2 * np.diff(x).max(initial=0) else 0.0
    box = Box(np.array([nearest, extent.lower[1]]), np.array([max(high, -low), extent.upper[1]]))
    if low >= 0 or high <= 0:
        return covered if low >= 0 else mirrored, box
    return cover_all([covered, mirrored], box), box


def covered_region(data: Measurements) -> Mask:
    if not data.gridded:
        return cover_points(np.stack([data.coords[axis][data.measured] for axis in data.space], axis=1))
    ever = np.logical_or.reduce(data.measured) if "t" in data.coords else data.measured
    return cover_grid([data.coords[axis] for axis in data.space], ever.T)


def _box(extent: Box, space: list[str], bounds: dict[str, list[float] | None]) -> Box:
    for axis, limits in bounds.items():
        if limits is None:
            continue
        if axis not in space or len(limits) != 2 or not 0 < limits[1] - limits[0] < np.inf:
            raise HiddenflowError(f"geometry.bounds.{axis} must be [lower,upper] along an axis of the data")
        extent.lower[space.index(axis)], extent.upper[space.index(axis)] = limits
    return extent


_REQUIRED = {"box": {"lower", "upper"}, "cylinder": {"center", "radius"}, "stl": {"path"}, "mask": {"path"}}
_OPTIONAL = {"cylinder": {"axis", "length"}, "stl": {"scale"}}


def _solid(entry: Any, space: list[str]) -> Shape:
    if not isinstance(entry, dict) or (kind := str(entry.get("shape"))) not in _REQUIRED:
        raise HiddenflowError(f"shape must be one of {', '.join(_REQUIRED)}")
    optional = _OPTIONAL.get(kind, set()) | {"no_slip", *CONDITIONS}
    if set(entry) - optional - {"shape"} != _REQUIRED[kind]:
        keys = f"needs {' and '.join(sorted(_REQUIRED[kind]))} and may have {', '.join(sorted(optional))}"
        raise HiddenflowError(f"a {kind} {keys}")
    if kind == "box":
        box = Box(_vector(entry, "lower", len(space)), _vector(entry, "upper", len(space)))
        if not (box.lower < box.upper).all():
            raise HiddenflowError("lower must be below upper along every axis")
        return box
    if kind == "cylinder":
        axis = _vector(entry, "axis", 3) if "axis" in entry else np.array([0.0, 0.0, 1.0])
        if not axis.any() or (len(space) == 2 and axis[:2].any()):
            raise HiddenflowError("axis must be a direction, and along z in 2-D")
        radius, length = _positive(entry, "radius"), _positive(entry, "length", np.inf)
        return Cylinder(_vector(entry, "center", len(space)), radius, axis / np.linalg.norm(axis), length)
    if kind == "stl":
        with naming(entry["path"]):
            return Mesh.from_stl(Path(str(entry["path"])), _positive(entry, "scale", 1.0))
    mask = read(str(entry["path"]), ["solid"])
    if not mask.gridded or mask.axes != space:
        raise HiddenflowError(f"{entry['path']} must hold `solid` on a grid of {', '.join(space)}")
    return Mask(np.concatenate([mask.coords[axis] for axis in space]), mask.fields["solid"].T > 0)


def _vector(entry: dict[str, Any], key: str, size: int) -> np.ndarray:
    vector = np.array(entry[key], float)
    if vector.shape != (size,) or not np.isfinite(vector).all():
        raise HiddenflowError(f"{key} needs {size} numbers")
    return vector


def _positive(entry: dict[str, Any], key: str, default: float = 0.0) -> float:
    value = entry.get(key, default)
    if not isinstance(value, int | float) or not value > 0:
        raise HiddenflowError(f"{key} must be a positive number")
    return float(value)
