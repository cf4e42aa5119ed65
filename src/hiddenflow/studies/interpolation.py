"""Measurements interpolated frame by frame: the papers' spline baseline, and the reference between its own points."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.interpolate import CloughTocher2DInterpolator, NearestNDInterpolator, RegularGridInterpolator

from hiddenflow.data import Record

Predictor = Callable[[np.ndarray], dict[str, np.ndarray]]


@dataclass
class Interpolant:
    """A `Predictor` at rows of ([t,] x, y[, z]), from the nearest frame: cubic in a plane, and linear in a volume."""

    record: Record
    frames: dict[int, tuple[list[str], Callable]] = field(default_factory=dict)

    def __call__(self, points: np.ndarray) -> dict[str, np.ndarray]:
        times = self.record.times
        frame = np.searchsorted((times[1:] + times[:-1]) / 2, points[:, 0])
        found: dict[str, np.ndarray] = {}
        for number in np.unique(frame).tolist():
            if number not in self.frames:
                self.frames[number] = self._build(times[number : number + 1])
            names, interpolate = self.frames[number]
            for name, values in zip(names, interpolate(points[frame == number, bool(len(times)) :]).T, strict=True):
                found.setdefault(name, np.empty(len(points)))[frame == number] = values
        return found

    def _build(self, time: np.ndarray) -> tuple[list[str], Callable]:
        data = self.record.select(time)
        if data.gridded and len(data.space) == 3:
            values = np.stack([a.reshape(data.shape[-3:]).T for a in data.fields.values()], axis=-1).astype(float)
            axes = [data.coords[axis] for axis in data.space]
            return list(data.fields), RegularGridInterpolator(axes, values, bounds_error=False, fill_value=None)
        index = np.flatnonzero(np.isfinite(data.values(np.arange(data.size))).all(axis=1))
        positions, values = data.points(index)[:, -len(data.space) :], data.values(index)
        nearest = NearestNDInterpolator(positions, values)
        cubic = CloughTocher2DInterpolator(positions, values) if len(data.space) == 2 else nearest
        return list(data.fields), lambda at: np.where(np.isnan(inside := cubic(at)), nearest(at), inside)
