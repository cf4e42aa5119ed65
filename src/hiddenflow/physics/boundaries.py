"""The faces and solids that have conditions, with points and normals on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.settings import GeometrySettings
from hiddenflow.geometry import Cylinder, Domain
from hiddenflow.physics.conditions import CONDITIONS, Surface
from hiddenflow.physics.system import System

_POINTS = 4096  # on each surface; more would only take longer to find


@dataclass
class Boundary:
    """`conditions` are in the fit's symbols and those of the normal. `label` is what the user stated."""

    name: str
    label: str
    conditions: System
    positions: np.ndarray
    normals: np.ndarray

    def fixes_level_of(self, field: str) -> bool:
        return field in self.conditions.symbols


def faces_of(space: list[str]) -> dict[str, tuple[int, bool]]:
    """The box's faces by name: the number of the axis, and whether it is the upper one."""
    return {f"{axis}_{end}": (i, end == "max") for i, axis in enumerate(space) for end in ("min", "max")}


def build_boundaries(
    faces: dict[str, Any], geometry: GeometrySettings, domain: Domain, surface: Surface
) -> list[Boundary]:
    """`faces` is the setting `boundaries`, without its pressure."""
    rng, boundaries = np.random.default_rng(0), []
    known = faces_of(surface.system.space)
    for key, names in (("geometry.walls", geometry.walls), ("boundaries", faces)):
        if unknown := set(names) - set(known):
            raise HiddenflowError(f"{key}: {min(unknown)} is not one of {', '.join(known)}")
    for name in dict.fromkeys([*geometry.walls, *faces]):
        if stated := _stated(f"boundaries.{name}", faces.get(name) or {}, is_wall=name in geometry.walls):
            found = domain.sample_face(*known[name], _POINTS, rng)
            boundaries.append(_boundary(name, f"boundaries.{name}", stated, surface, *found))
    for number, (solid, entry) in enumerate(zip(domain.solids, geometry.solids, strict=True)):
        key, own = f"geometry.solids[{number}]", {name: entry[name] for name in CONDITIONS if name in entry}
        if stated := _stated(key, own, is_wall=entry.get("no_slip")):
            turning = replace(surface, center=solid.center, axis=solid.axis) if isinstance(solid, Cylinder) else surface
            positions = domain.sample_surface(solid, _POINTS, rng)
            boundary = _boundary(f"solid{number}", key, stated, turning, positions, np.zeros_like(positions))
            if not set(boundary.conditions.symbols).isdisjoint(map(str, surface.normal.values())):
                boundary.normals = domain.normals(solid, positions)
            boundaries.append(boundary)
    return boundaries


def _stated(key: str, entry: Any, is_wall: bool) -> dict[str, Any]:
    if not isinstance(entry, dict) or not set(entry) <= set(CONDITIONS):
        raise HiddenflowError(f"{key} may have {', '.join(CONDITIONS)}")
    stated = {name: value for name, value in entry.items() if value is not None}
    subjects = [CONDITIONS[name][1] for name in stated] + (["velocity"] if is_wall else [])
    if repeated := {subject for subject in subjects if subjects.count(subject) > 1}:
        raise HiddenflowError(f"{key} has two conditions on its {min(repeated)}")
    return ({"velocity": "no_slip"} if is_wall else {}) | stated


def _boundary(
    name: str, key: str, stated: dict[str, Any], surface: Surface, positions: np.ndarray, normals: np.ndarray
) -> Boundary:
    if not len(positions):
        raise HiddenflowError(f"{key}: the surface does not touch the fluid; check its position and units")
    residuals: dict[str, sympy.Expr] = {}
    for setting, value in stated.items():
        with naming(f"{key}.{setting}"):
            residuals |= CONDITIONS[setting][0](value, surface)
    conditions = replace(surface.system, equations={label: sympy.sympify(each) for label, each in residuals.items()})
    label = ", ".join(f"{setting} {value}" for setting, value in stated.items())
    return Boundary(name, label, conditions, positions, normals)
