"""How a flow extends along the cameras' rays: as a slab, as a body of revolution, or as a volume."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hiddenflow.geometry import Box

Chords = tuple[np.ndarray, np.ndarray]


class Extent(ABC):
    """The index is a function of the flow's own coordinates: (x, y), (radius, y) or (x, y, z)."""

    dim: ClassVar[int] = 2

    @abstractmethod
    def chords(self, start: np.ndarray, steps: np.ndarray) -> Chords:
        """After how many `steps` each ray from `start` enters the flow, and leaves it; equal if it misses."""

    @abstractmethod
    def describe(self) -> str: ...

    def own(self, points: np.ndarray) -> np.ndarray:
        """The flow's coordinates of points in space."""
        return points[..., : self.dim]

    def places(self, positions: np.ndarray) -> list[np.ndarray]:
        """The points in space at which a camera may see each of the flow's own positions."""
        return [np.pad(positions, [(0, 0), (0, 3 - self.dim)])]

    def lengths(self, chords: Chords) -> np.ndarray:
        """What the index is multiplied by, to give its sum along each ray."""
        return chords[1] - chords[0]


@dataclass
class Slab(Extent):
    """A 2-D flow, centred on z = 0."""

    depth: float

    def chords(self, start: np.ndarray, steps: np.ndarray) -> Chords:
        ends = np.sort([(side * self.depth / 2 - start[2]) / steps[:, 2] for side in (-1, 1)], axis=0)
        return ends[0], ends[1]

    def describe(self) -> str:
        return f"a 2-D flow {self.depth:g} m deep"


@dataclass
class Sheet(Slab):
    """A flow of unknown shape near z = 0, of which only the sum along the rays is sought."""

    depth: float = 0.0

    def lengths(self, chords: Chords) -> np.ndarray:
        return np.ones_like(chords[0])

    def describe(self) -> str:
        return "a sum along the line of sight"


@dataclass
class Column(Extent):
    """A round flow about the y axis, which is ambient beyond `radius`."""

    radius: float

    def chords(self, start: np.ndarray, steps: np.ndarray) -> Chords:
        start, steps = start[::2], steps[:, ::2]
        square = (steps**2).sum(axis=1)
        middle = -(steps @ start) / square
        half = np.sqrt((middle**2 - (start @ start - self.radius**2) / square).clip(0))
        return middle - half, middle + half

    def own(self, points: np.ndarray) -> np.ndarray:
        return np.stack([np.hypot(points[..., 0], points[..., 2]), points[..., 1]], axis=-1)

    def places(self, positions: np.ndarray) -> list[np.ndarray]:
        radius, y = positions.T
        return [np.column_stack([side * radius, y, 0 * y]) for side in (1, -1)]

    def describe(self) -> str:
        return "a round flow"


@dataclass
class Volume(Extent):
    """Ambient outside `box`, except along the axes `through`: no camera looks along those, and the flow goes on."""

    dim: ClassVar[int] = 3
    box: Box
    through: np.ndarray

    def chords(self, start: np.ndarray, steps: np.ndarray) -> Chords:
        with np.errstate(divide="ignore", invalid="ignore"):
            faces = np.sort([(face - start) / steps for face in (self.box.lower, self.box.upper)], axis=0)
        near, far = faces[0][:, ~self.through].max(axis=1), faces[1][:, ~self.through].min(axis=1)
        middle = (self.box.lower + self.box.upper) / 2 - start
        passing = steps @ middle / (steps**2).sum(axis=1)
        return np.where(far > near, near, passing), np.where(far > near, far, passing)

    def describe(self) -> str:
        return "a volume"
