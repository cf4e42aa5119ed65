"""Build the fluid domain and its no-slip points from the data and the geometry settings."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from hiddenflow.errors import HiddenflowError, naming
from hiddenflow.geometry import Box, Cylinder, Domain, Mask, Mesh, Shape, cover_grid, cover_points
from hiddenflow.measurements import Measurements, read
from hiddenflow.settings import GeometrySettings

_POINTS_PER_WALL = 8192


def build_solids(settings: GeometrySettings, space: list[str]) -> list[Shape]:
    solids = []
    for number, entry in enumerate(settings.solids):
        with naming(f"geometry.solids[{number}]"):
            solids.append(_solid(entry, space))
    return solids


def clear_of(solids: list[Shape], data: Measurements) -> Measurements:
    """Without the samples in solids, nor the vectors of a grid next to one, whose windows reach into it."""
    if not solids:
        return data
    count = data.frames(next(iter(data.fields)))[0].size if data.gridded else data.size
    positions = data.points(np.arange(count))[:, -len(data.space) :]
    inside = np.logical_or.reduce([solid.contains(positions) for solid in solids])
    if data.gridded:
        inside = inside.reshape(data.shape[-len(data.space) :])
        inside = ndimage.maximum_filter(inside, 3) if data.velocity else inside
    clear = data.without(inside)
    if not clear.measured.any():
        raise HiddenflowError("geometry: no fluid is left: the solids fill the measured region")
    return clear


def build_domain(data: Measurements, solids: list[Shape], settings: GeometrySettings) -> tuple[Domain, np.ndarray]:
    """The domain, and positions at which the fluid is at rest."""
    rng = np.random.default_rng(0)
    covered = covered_region(data)
    box = _box(covered.bounds(len(data.space)), data.space, vars(settings.bounds))
    domain = Domain(box, covered if settings.region == "data" else box)

    domain.solids = solids
    no_slip = [solid for solid, entry in zip(solids, settings.solids, strict=True) if entry.get("no_slip")]
    with naming("geometry"):
        domain.sample_interior(1, rng)

    faces = {f"{axis}_{end}": (i, end == "max") for i, axis in enumerate(data.space) for end in ("min", "max")}
    if unknown := set(settings.walls) - set(faces):
        raise HiddenflowError(f"geometry.walls: {min(unknown)} is not one of {', '.join(faces)}")
    walls = [domain.sample_face(*faces[name], _POINTS_PER_WALL, rng) for name in settings.walls]
    walls += [domain.sample_surface(solid, _POINTS_PER_WALL, rng) for solid in no_slip]
    if not all(map(len, walls)):
        raise HiddenflowError("geometry: a no-slip surface does not touch the fluid; check its position and units")
    return domain, np.concatenate([np.empty((0, domain.dim)), *walls])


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
    optional = _OPTIONAL.get(kind, set()) | {"no_slip"}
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
