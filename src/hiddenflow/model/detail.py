"""Measured detail that a network leaves out, as a spline on the data's grid."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hiddenflow.model.channels import Channels


@dataclass
class Detail:
    """`values` (..., field) on the grid `axes`, which are the last columns of a point. Beyond it they stay level."""

    axes: list[np.ndarray]
    values: np.ndarray

    def evaluate(self, points: np.ndarray, channels: Channels) -> np.ndarray:
        """Jets, shaped as the network's."""
        skipped = points.shape[1] - len(self.axes)
        inside = np.clip(points[:, skipped:], *np.transpose([axis[[0, -1]] for axis in self.axes]))

        def derivative(*columns: int) -> np.ndarray:
            orders = np.bincount(columns, minlength=points.shape[1]) if columns else np.zeros(points.shape[1], int)
            return self._spline(inside, nu=orders[skipped:]) * (not orders[:skipped].any())

        first = [derivative(column) for column in channels.first]
        second = [sum(derivative(channels.first[i], channels.first[j]) for i, j in pairs) for pairs in channels.second]
        return np.array([derivative(), *first, *second], np.float32)

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import NdBSpline, make_interp_spline

        coefficients, splines = self.values, []
        for dimension, axis in enumerate(self.axes):
            splines.append(make_interp_spline(axis, coefficients, min(3, len(axis) - 1), axis=dimension))
            coefficients = np.moveaxis(splines[-1].c, 0, dimension)
        return NdBSpline(tuple(spline.t for spline in splines), coefficients, tuple(spline.k for spline in splines))
