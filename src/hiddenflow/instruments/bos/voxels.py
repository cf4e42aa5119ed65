"""The grid on which the refractive index is sought."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenflow.geometry import Box


@dataclass
class Voxels:
    """Coefficients of B-splines at the even nodes `axes` (x, y[, z]), held in arrays shaped ([z,] y, x, frame).

    They are mirrored beyond each end, which makes a round flow smooth on its axis. `shown` are the nodes along each
    axis that a result has; the others give the rays at the edge of a view something to pass through.
    """

    axes: list[np.ndarray]
    shown: list[slice]

    @classmethod
    def over(cls, box: Box, spacing: float, margins: np.ndarray) -> "Voxels":
        """With nodes on the faces of `box`, and beyond them as far as `margins`, shaped (axis, end)."""
        axes, shown = [], []
        for low, high, margin in zip(box.lower, box.upper, margins, strict=True):
            cells = max(4, round((high - low) / spacing))
            before, after = np.ceil(margin / (high - low) * cells).astype(int)
            axes.append(low + (high - low) / cells * np.arange(-before, cells + after + 1))
            shown.append(slice(before, before + cells + 1))
        return cls(axes, shown)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes[::-1]))

    @property
    def spacing(self) -> float:
        return float(np.mean([axis[1] - axis[0] for axis in self.axes]))

    @property
    def degree(self) -> int:
        """Cubics would make a volume's rays eight times as dear."""
        return 3 if len(self.axes) == 2 else 1

    def nodes(self) -> np.ndarray:
        """Rows of (x, y[, z]), in the order of the coefficients."""
        return np.stack(np.meshgrid(*self.axes[::-1], indexing="ij")[::-1], axis=-1).reshape(-1, len(self.axes))

    def sampling(self, positions: np.ndarray) -> Any:
        """The sparse matrix from the coefficients to the values at `positions`, which stay level beyond the grid."""
        from scipy.interpolate import NdBSpline
        from scipy.sparse import csr_array

        half = self.degree // 2
        steps = [(positions[:, i] - axis[0]) / (axis[1] - axis[0]) for i, axis in enumerate(self.axes)][::-1]
        inside = np.column_stack([each.clip(0, count - 1) for each, count in zip(steps, self.shape, strict=True)])
        knots = tuple(np.arange(-self.degree, count + self.degree, dtype=float) for count in self.shape)
        matrix = NdBSpline.design_matrix(inside, knots, self.degree)
        mirrored = np.pad(np.arange(np.prod(self.shape), dtype=np.int32).reshape(self.shape), half, "reflect").ravel()
        parts = matrix.data.astype(np.float32), mirrored[matrix.indices], matrix.indptr
        return csr_array(parts, shape=(len(positions), np.prod(self.shape)))

    def values(self, coefficients: np.ndarray) -> np.ndarray:
        """At the nodes, of the smooth function that the splines follow."""
        return along_axes(self._at_nodes, coefficients)

    def coefficients(self, values: np.ndarray) -> np.ndarray:
        return along_axes(list(map(np.linalg.inv, self._at_nodes)), values)

    @property
    def _at_nodes(self) -> list[np.ndarray]:
        """A cubic's own values. Straight lines cut corners, so their coefficients overshoot by half as much."""
        from scipy import ndimage

        side = (self.degree + 1) / 24
        eyes = (np.eye(count, dtype=np.float32) for count in self.shape)
        return [ndimage.convolve1d(eye, [side, 1 - 2 * side, side], 0, mode="mirror") for eye in eyes]


def along_axes(matrices: list[Any], array: Any) -> Any:
    """Each square matrix applied along its dimension of an array or a tensor (..., frame)."""
    shape = array.shape
    for dimension, matrix in enumerate(matrices):
        array = matrix @ array.reshape(-1, shape[dimension], math.prod(shape[dimension + 1 :]))
    return array.reshape(shape)
