"""Values and slopes of measured vectors, from quadratics through neighbouring samples, on a grid or not."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from hiddenflow.data.container import Measurements
from hiddenflow.data.record import spread_evenly

NEIGHBOURS = 24  # more average the noise, and smooth the gradients away
_OFF_CENTER = 0.2  # of their reach; neighbours that lie further to one side would extrapolate


class Vectors(NamedTuple):
    """The measured velocity of one frame."""

    positions: np.ndarray
    velocity: np.ndarray

    def part(self, rows: np.ndarray | slice) -> "Vectors":
        return Vectors(self.positions[rows], self.velocity[rows])

    def around(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The velocity (center, component) and its slopes (center, axis, component); NaN at the samples' edge."""
        from scipy.spatial import KDTree

        distance, index = KDTree(self.positions, balanced_tree=False).query(centers, NEIGHBOURS)
        reach = np.maximum(distance[:, -1], np.finfo(np.float32).tiny)[:, None, None]
        offsets = (self.positions[index] - centers[:, None]) / reach
        linear = [np.ones(index.shape), *np.moveaxis(offsets, -1, 0)]
        design = np.stack([a * b for a, b in combinations_with_replacement(linear, 2)], axis=-1)
        found = np.linalg.pinv(design)[:, : len(linear)] @ self.velocity[index]
        found[np.linalg.norm(offsets.mean(axis=1), axis=1) >= _OFF_CENTER] = np.nan
        return found[:, 0], found[:, 1:] / reach


def vectors_at(data: Measurements, time: float | None, rng: np.random.Generator) -> Vectors:
    """In random order, with a component along each axis of space. `time` is None if the data has none."""
    if time is None:
        index = np.arange(data.size)
    elif data.gridded:
        per_frame = data.size // len(data.times)
        index = np.searchsorted(data.times, time) * per_frame + np.arange(per_frame)
    else:
        index = np.flatnonzero(data.coords["t"] == time)
    velocity = data.values(index)[:, [list(data.fields).index(name) for name in data.velocity[: len(data.space)]]]
    rows = rng.permutation(np.flatnonzero(np.isfinite(velocity).all(axis=1)))
    return Vectors(data.points(index[rows])[:, -len(data.space) :], velocity[rows].astype(float))


def some_times(data: Measurements, count: int) -> list[float | None]:
    """Spread through the record, for `vectors_at`."""
    return spread_evenly(data.times, count).tolist() or [None]
