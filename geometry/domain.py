"""The fluid domain: a box, less what was never measured, less solids."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import product
from typing import Any

import numpy as np

from hiddenflow.geometry.shapes import Box, Cylinder, Mask, Mesh, Shape

_SHAPES: dict[str, Any] = {shape.__name__: shape for shape in (Box, Cylinder, Mask, Mesh)}
_BISECTIONS = 16  # leave a point within a millionth of a solid's size from its surface
_MARGIN = 0.01  # of the box: how far from the fluid a probe on a wall may seem to be
_DIRECTIONS = 512  # in which a surface is probed; they give its normal to a degree or better


def by_radius(points: np.ndarray) -> np.ndarray:
    """Points on either side of a round flow's axis, moved to the side where x is positive."""
    return np.column_stack([np.abs(points[:, 0]), points[:, 1:]])


@dataclass
class Domain:
    """If `is_round`, x is a radius: the box starts at 0 or more, and the domain is the same at -x."""

    box: Box
    covered: Shape
    solids: list[Shape] = field(default_factory=list)
    is_round: bool = False

    @property
    def dim(self) -> int:
        return len(self.box.lower)

    def in_solid(self, points: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(points), bool)
        for solid in self.solids:
            inside |= solid.contains(self.folded(points))
        return inside

    def contains(self, points: np.ndarray) -> np.ndarray:
        points = self.folded(points)
        return self.box.contains(points) & self.covered.contains(points) & ~self.in_solid(points)

    def touches(self, points: np.ndarray) -> np.ndarray:
        """Whether each point is in the fluid or on its edge."""
        steps = (
            _MARGIN * np.mean(self.box.upper - self.box.lower) * np.array(list(product((0, -1, 1), repeat=self.dim)))
        )
        return np.logical_or.reduce([self.contains(points + step) for step in steps])

    def folded(self, points: np.ndarray) -> np.ndarray:
        return by_radius(points) if self.is_round else points

    def sample_interior(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniformly distributed points of the fluid; they repeat where it fills little of the box."""
        points = self.box.sample(max(2 * count, 100_000), rng)
        points = points[self.contains(points)]
        if not len(points):
            raise ValueError("no fluid is left: the solids fill the measured region")
        return np.resize(points, (count, self.dim))

    def sample_face(
        self, axis: int, upper: bool, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` points on one face of the box, and the normals into the fluid."""
        points = self.box.sample(count, rng)
        points[:, axis] = (self.box.upper if upper else self.box.lower)[axis]
        points = points[~self.in_solid(points)]
        return points, np.tile(np.eye(self.dim)[axis] * (-1 if upper else 1), (len(points), 1))

    def sample_surface(self, solid: Shape, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` points where `solid` meets the fluid, by bisecting short segments that cross its surface."""
        extent = solid.bounds(self.dim)
        lower, upper = np.maximum(extent.lower, self.box.lower), np.minimum(extent.upper, self.box.upper)
        if (lower >= upper).any():
            return np.empty((0, self.dim))
        inner = Box(lower, upper).sample(16 * count, rng)
        outer = inner + 0.05 * (upper - lower) * rng.standard_normal(inner.shape)
        crossing = np.flatnonzero(solid.contains(inner) & ~self.in_solid(outer) & self.box.contains(outer))[:count]
        inner, outer = inner[crossing], outer[crossing]
        for _ in range(_BISECTIONS):
            middle = (inner + outer) / 2
            inside = solid.contains(middle)[:, None]
            inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
        return outer

    def normals(self, solid: Shape, points: np.ndarray) -> np.ndarray:
        """At points of a solid's surface, the mean of the directions in which a short step leaves it."""
        turn = (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS
        angle, height = (
            (2 * np.pi * turn, 0 * turn) if self.dim == 2 else (np.pi * (1 + 5**0.5) * _DIRECTIONS * turn, 1 - 2 * turn)
        )
        ring = np.sqrt(1 - height**2)
        directions = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])[:, : self.dim]
        step = solid.grain(self.dim) or _MARGIN * np.ptp(points, axis=0).max()
        is_outside = ~solid.contains(self.folded((points[:, None] + step * directions).reshape(-1, self.dim)))
        sums = is_outside.reshape(len(points), -1) @ directions
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Arrays named `index.Shape.attribute`, for the box, the covered region and the solids in turn."""
        return {
            f"{index}.{type(shape).__name__}.{attribute.name}": np.asarray(getattr(shape, attribute.name))
            for index, shape in enumerate([self.box, self.covered, *self.solids])
            for attribute in fields(shape)  # type: ignore[arg-type]
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], is_round: bool = False) -> "Domain":
        attributes: dict[tuple[int, str], dict[str, np.ndarray]] = {}
        for key, value in arrays.items():
            index, kind, name = key.split(".")
            attributes.setdefault((int(index), kind), {})[name] = value
        box, covered, *solids = (_SHAPES[kind](**attributes[index, kind]) for index, kind in sorted(attributes))
        return cls(box, covered, solids, is_round)
