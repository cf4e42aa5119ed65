"""An even grid whose points are made on demand."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass
class Lattice:
    """`counts` nodes from `lower` to `upper` along (x, y[, z]). Nodes are numbered with x fastest, as VTK does."""

    lower: np.ndarray
    upper: np.ndarray
    counts: list[int]

    @property
    def size(self) -> int:
        return math.prod(self.counts)

    @property
    def spacing(self) -> np.ndarray:
        return (self.upper - self.lower) / np.maximum(np.array(self.counts) - 1, 1)

    @property
    def axes(self) -> list[np.ndarray]:
        return [low + step * np.arange(n) for low, step, n in zip(self.lower, self.spacing, self.counts, strict=True)]

    def positions(self, start: int, stop: int) -> np.ndarray:
        nodes = np.unravel_index(np.arange(start, min(stop, self.size)), self.counts, order="F")
        return np.array([axis[node] for axis, node in zip(self.axes, nodes, strict=True)]).T
