"""Regions of space. Points are rows of (x, y) or (x, y, z) in the user's units."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np


class Shape(ABC):
    """A region. Shapes are dataclasses of plain arrays, so they can be saved without pickling."""

    @abstractmethod
    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies inside."""

    @abstractmethod
    def bounds(self, dim: int) -> "Box":
        """A box around the shape."""

    def grain(self, dim: int) -> float:
        """The distance over which its surface is rough; 0 if it is smooth."""
        return 0.0


@dataclass
class Box(Shape):
    """An axis-aligned box, faces included."""

    lower: np.ndarray
    upper: np.ndarray

    def contains(self, points: np.ndarray) -> np.ndarray:
        slack = 1e-6 * (self.upper - self.lower)  # single-precision coordinates of a face count as on it
        return ((points >= self.lower - slack) & (points <= self.upper + slack)).all(axis=1)

    def bounds(self, dim: int) -> "Box":
        return self

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.lower, self.upper, (count, len(self.lower)))


@dataclass
class Cylinder(Shape):
    """A disc in 2-D; in 3-D a cylinder of `length` along the unit vector `axis`, with its middle at `center`."""

    center: np.ndarray
    radius: float
    axis: np.ndarray
    length: float = np.inf

    def contains(self, points: np.ndarray) -> np.ndarray:
        offset = points - self.center
        along = offset @ self.axis[: len(self.center)]
        return ((offset**2).sum(axis=1) - along**2 < self.radius**2) & (np.abs(along) < self.length / 2)

    def bounds(self, dim: int) -> Box:
        reach = self.radius + np.abs(self.axis[:dim]) * min(self.length, 1e30) / 2
        return Box(self.center - reach, self.center + reach)


@dataclass
class Mask(Shape):
    """Voxels: `inside[i, j, ...]` holds for the points nearest to (x[i], y[j], ...).

    `nodes` is the ascending axes joined end to end. The outermost voxels reach outwards without limit.
    """

    nodes: np.ndarray
    inside: np.ndarray

    @property
    def axes(self) -> list[np.ndarray]:
        return np.split(self.nodes, np.cumsum(self.inside.shape)[:-1])

    def contains(self, points: np.ndarray) -> np.ndarray:
        if self.inside.all():
            return np.ones(len(points), bool)
        edges = [(axis[1:] + axis[:-1]) / 2 for axis in self.axes]
        return self.inside[tuple(np.searchsorted(*pair) for pair in zip(edges, points.T, strict=True))]

    def bounds(self, dim: int) -> Box:
        return Box(np.array([axis[0] for axis in self.axes]), np.array([axis[-1] for axis in self.axes]))

    def grain(self, dim: int) -> float:
        return 3 * max(float(np.diff(axis).max(initial=0)) for axis in self.axes)


@dataclass
class Mesh(Shape):
    """The inside of a closed triangle surface. A 2-D flow meets its section at z = 0."""

    vertices: np.ndarray
    faces: np.ndarray

    @classmethod
    def from_stl(cls, path: Path, scale: float = 1.0) -> "Mesh":
        import trimesh

        with path.open("rb") as file:
            surface = trimesh.load_mesh(file, file_type="stl")
        if not len(surface.faces) or not surface.is_watertight:
            raise ValueError("not a closed STL surface, so it has no inside")
        return cls(scale * np.asarray(surface.vertices), np.asarray(surface.faces))

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Count the triangles that a ray along +z crosses from each point: an odd number is inside."""
        points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
        near = np.flatnonzero(self.bounds(3).contains(points))
        near = near[np.argsort(points[near, 0])]
        # An irrational nudge keeps rays from grid points off the triangles' edges.
        x, y, z = (points[near] + 1e-9 * np.sqrt([2, 3, 5]) * np.ptp(self.vertices, axis=0)).T
        crossed = np.zeros(len(near), bool)
        triangles = self.vertices[self.faces]
        spans = np.searchsorted(x, np.sort(triangles[:, :, 0])[:, [0, 2]])
        for corners, (first, last) in zip(triangles, spans, strict=True):
            dx, dy, dz = (corners[:, [i]] - along[first:last] for i, along in enumerate((x, y, z)))
            areas = dx[[1, 2, 0]] * dy[[2, 0, 1]] - dy[[1, 2, 0]] * dx[[2, 0, 1]]
            pierced = (areas > 0).all(axis=0) | (areas < 0).all(axis=0)
            crossed[first:last] ^= pierced & ((areas * dz).sum(axis=0) * areas[0] > 0)
        inside = np.zeros(len(points), bool)
        inside[near] = crossed
        return inside

    def bounds(self, dim: int) -> Box:
        return Box(self.vertices.min(axis=0)[:dim], self.vertices.max(axis=0)[:dim])
