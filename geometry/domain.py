"""The fluid domain: a box, less what was never measured, less solids."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from hiddenflow.geometry.shapes import Box, Cylinder, Mask, Mesh, Shape

_SHAPES: dict[str, Any] = {shape.__name__: shape for shape in (Box, Cylinder, Mask, Mesh)}
_BISECTIONS = 16


@dataclass
class Domain:
    box: Box
    covered: Shape
    solids: list[Shape] = field(default_factory=list)

    @property
    def dim(self) -> int:
        return len(self.box.lower)

    def in_solid(self, points: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(points), bool)
        for solid in self.solids:
            inside |= solid.contains(points)
        return inside

    def contains(self, points: np.ndarray) -> np.ndarray:
        return self.box.contains(points) & self.covered.contains(points) & ~self.in_solid(points)

    def sample_interior(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniformly distributed points of the fluid; they repeat where it fills little of the box."""
        points = self.box.sample(max(2 * count, 100_000), rng)
        points = points[self.contains(points)]
        if not len(points):
            raise ValueError("no fluid is left: the solids fill the measured region")
        return np.resize(points, (count, self.dim))

    def sample_face(self, axis: int, upper: bool, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` points on one face of the box."""
        points = self.box.sample(count, rng)
        points[:, axis] = (self.box.upper if upper else self.box.lower)[axis]
        return points[~self.in_solid(points)]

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

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Arrays named `index.Shape.attribute`, for the box, the covered region and the solids in turn."""
        return {
            f"{index}.{type(shape).__name__}.{attribute.name}": np.asarray(getattr(shape, attribute.name))
            for index, shape in enumerate([self.box, self.covered, *self.solids])
            for attribute in fields(shape)  # type: ignore[arg-type]
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Domain":
        attributes: dict[tuple[int, str], dict[str, np.ndarray]] = {}
        for key, value in arrays.items():
            index, kind, name = key.split(".")
            attributes.setdefault((int(index), kind), {})[name] = value
        box, covered, *solids = (_SHAPES[kind](**attributes[index, kind]) for index, kind in sorted(attributes))
        return cls(box, covered, solids)
