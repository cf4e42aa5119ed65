"""Splines through values on a grid: as a field, as derivatives at the nodes, and as a table on the device."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from hiddenflow.fields.field import Field, State, register
from hiddenflow.physics.channels import VALUES, Channels

_STRETCH, _REACH = 256, 32  # nodes that share a matrix, and those beyond which a node's influence is lost in rounding
_PAD = 3  # nodes beyond each face of a table, so that its spline does not flatten there


@register("spline")
@dataclass
class Spline(Field):
    """A cubic through `values` (..., field) on the grid `axes`, which are the last columns of a point.

    Beyond the grid, the values stay level.
    """

    axes: list[np.ndarray]
    values: np.ndarray

    def evaluate(self, points: np.ndarray, channels: Channels = VALUES) -> np.ndarray:
        skipped = points.shape[1] - len(self.axes)
        inside = np.clip(points[:, skipped:], *np.transpose([axis[[0, -1]] for axis in self.axes]))

        def derivative(*columns: int) -> np.ndarray:
            orders = np.bincount(columns, minlength=points.shape[1]) if columns else np.zeros(points.shape[1], int)
            return self._spline(inside, nu=orders[skipped:]) * (not orders[:skipped].any())

        first = [derivative(column) for column in channels.first]
        second = [sum(derivative(channels.first[i], channels.first[j]) for i, j in pairs) for pairs in channels.second]
        return np.array([derivative(), *first, *second])

    def state(self) -> State:
        return {"kind": self.kind, "axes": self.axes, "values": self.values}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["axes"], state["values"])

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import NdBSpline, make_interp_spline

        coefficients, splines = self.values, []
        for dimension, axis in enumerate(self.axes):
            splines.append(make_interp_spline(axis, coefficients, min(3, len(axis) - 1), axis=dimension))
            coefficients = np.moveaxis(splines[-1].c, 0, dimension)
        return NdBSpline(tuple(spline.t for spline in splines), coefficients, tuple(spline.k for spline in splines))


def resampled(array: np.ndarray, dimension: int, nodes: np.ndarray, points: np.ndarray, order: int = 0) -> np.ndarray:
    """A derivative of the quintic spline through `array` along one dimension, at `points`.

    A matrix product is far quicker than a spline for each line. Each stretch of a long axis has its own small matrix.
    """
    from scipy.interpolate import make_interp_spline

    result = np.empty((*array.shape[:dimension], len(points), *array.shape[dimension + 1 :]), np.float32)
    for start in range(0, len(points), _STRETCH):
        stretch = slice(start, start + _STRETCH)
        first, last = np.searchsorted(nodes, points[stretch][[0, -1]])
        near = slice(max(0, first - _REACH), last + _REACH)
        matrix = make_interp_spline(nodes[near], np.eye(len(nodes[near])), k=5)(points[stretch], order)
        matrix[np.abs(matrix) < 1e-12 * np.abs(matrix).max()] = 0  # tiny entries are slow to multiply
        product = np.tensordot(np.moveaxis(array, dimension, -1)[..., near], matrix.astype(np.float32), (-1, 1))
        np.moveaxis(result, dimension, -1)[..., stretch] = product
    return result


class SplineTable(torch.nn.Module):
    """Frames (t, [z,] y, x) on the even grid `axes`, to be sampled at positions (x, y[, z]) with gradients.

    `smooth` are sampled by cubic B-spline. `stepped` is taken from the nearest node, and is infinite off the grid.
    """

    table: Tensor
    stepped: Tensor
    taps: Tensor
    strides: Tensor
    origin: Tensor
    spacing: Tensor
    last_node: Tensor

    def __init__(self, axes: list[np.ndarray], smooth: list[np.ndarray], stepped: np.ndarray) -> None:
        super().__init__()
        padding = [(0, 0)] + [(_PAD, _PAD)] * len(axes)
        stepped = np.pad(stepped, padding, "edge")
        table = np.stack([_coefficients(frames, padding) for frames in smooth], axis=-1)
        strides = np.array([np.prod(stepped.shape[i + 1 :], dtype=int) for i in range(stepped.ndim)])
        strides[1:] = strides[:0:-1].copy()  # to (t, x, y[, z]), the order of a point's columns
        taps = np.array(list(itertools.product(range(-1, 3), repeat=len(axes)))) @ strides[1:]
        self.register_buffer("strides", torch.as_tensor(strides))
        self.register_buffer("taps", torch.as_tensor(taps))
        numbers: dict[str, Any] = {
            "table": table.reshape(-1, table.shape[-1]),
            "stepped": stepped.ravel(),
            "origin": [axis[0] for axis in axes[::-1]],
            "spacing": [axis[1] - axis[0] for axis in axes[::-1]],
            "last_node": [len(axis) - 1 for axis in axes[::-1]],
        }
        for name, values in numbers.items():
            self.register_buffer(name, torch.as_tensor(np.asarray(values), dtype=torch.float32))

    def forward(self, frame: Tensor, position: Tensor) -> tuple[Tensor, Tensor]:
        free = torch.nan_to_num((position - self.origin) / self.spacing)
        index = torch.minimum(free.clamp(min=0), self.last_node)
        corner = index.detach().floor()
        f = index - corner
        basis = torch.stack([(1 - f) ** 3, (3 * f - 6) * f * f + 4, ((3 - 3 * f) * f + 3) * f + 1, f**3], dim=-1) / 6
        weights = basis[:, 0]
        for along in basis.unbind(1)[1:]:
            weights = (weights[:, :, None] * along[:, None]).flatten(1)
        nodes = self._flat(frame, corner)[:, None] + self.taps
        around = self.table.index_select(0, nodes.flatten()).view(*nodes.shape, -1)
        if around.is_cpu:
            samples = torch.bmm(weights[:, None], around)[:, 0]
        else:  # a matrix product might be rounded to TF32
            samples = (weights[:, :, None] * around).sum(dim=1)
        nearest = self.stepped[self._flat(frame, index.detach().round())]
        return samples, torch.where((index == free).all(dim=1), nearest, torch.inf)

    def _flat(self, frame: Tensor, node: Tensor) -> Tensor:
        return frame * self.strides[0] + ((node.long() + _PAD) * self.strides[1:]).sum(dim=1)


def _coefficients(frames: np.ndarray, padding: list[tuple[int, int]]) -> np.ndarray:
    from scipy import ndimage

    coefficients = np.pad(frames, padding, "reflect", reflect_type="odd")
    for dimension in range(1, frames.ndim):
        ndimage.spline_filter1d(coefficients, axis=dimension, output=coefficients)
    return coefficients
