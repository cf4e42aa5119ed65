"""The ray model: the displacements that a camera sees through a refractive index.

A ray near the optical axis moves the pattern by -f ∫ (1 - s / B) ∇n ds, at a distance s of the pattern's B.
Neighbouring rays lie s / f apart for each pixel, so that is also the gradient across the picture of one sum along the
rays, -f² ∫ (1 - s / B) (n - n₀) / s ds. That sum is taken on a lattice as fine as the voxels, by a sparse matrix. Its
slope and the mean over each window are dense matrices along the rows and the columns.
"""

import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.interpolate import make_interp_spline
from torch import Tensor

from hiddenflow.instruments.bos.extents import Extent
from hiddenflow.instruments.bos.lens import Lens
from hiddenflow.instruments.bos.voxels import Voxels

_SAMPLES_AT_ONCE = 2**19


class Rays:
    """One camera's linear map from coefficients ([z,] y, x, frame) to displacements (2, row, column, frame)."""

    def __init__(
        self, lens: Lens, columns: np.ndarray, rows: np.ndarray, window: float, extent: Extent, voxels: Voxels
    ) -> None:
        middle = extent.places(np.array([[axis.mean() for axis in voxels.axes]]))[0]
        pitch = voxels.spacing * lens.focal / lens.distances(middle)
        across, down = (_lattice(axis, window, step) for axis, step in zip((columns, rows), pitch, strict=True))
        self.lattice, self.shape = (len(down), len(across)), voxels.shape
        sums = _sums(lens, lens.rays(across, down), extent, voxels)
        self.sums, self.spread = _as_tensor(sums), _as_tensor(sums.T.tocsr())
        self.mean_x, self.slope_x = _windows(across, columns, window, -(lens.focal[0] ** 2))
        self.mean_y, self.slope_y = _windows(down, rows, window, -(lens.focal[1] ** 2))

    def __call__(self, coefficients: Tensor) -> Tensor:
        frames = coefficients.shape[-1]
        sums = (self.sums @ coefficients.reshape(-1, frames)).view(self.lattice[0], -1)
        pairs = (self.slope_x, self.mean_y), (self.mean_x, self.slope_y)
        return torch.stack([x @ (y @ sums).view(len(y), -1, frames) for x, y in pairs])

    def transposed(self, displacements: Tensor) -> Tensor:
        frames = displacements.shape[-1]
        sums = self.mean_y.T @ (self.slope_x.T @ displacements[0]).flatten(1)
        sums.addmm_(self.slope_y.T, (self.mean_x.T @ displacements[1]).flatten(1))
        return (self.spread @ sums.view(-1, frames)).view(*self.shape, frames)


def _lattice(centers: np.ndarray, window: float, step: float) -> np.ndarray:
    first, last = centers[0] - window / 2, centers[-1] + window / 2
    return np.linspace(first, last, max(6, round((last - first) / step) + 1))


def _windows(lattice: np.ndarray, centers: np.ndarray, window: float, factor: float) -> tuple[Tensor, Tensor]:
    """The matrices that give each window's mean of a spline through the lattice, and `factor` times its mean slope."""
    spline = make_interp_spline(lattice, np.eye(len(lattice)), k=5)
    mean, slope = (
        (f(centers + window / 2) - f(centers - window / 2)) / window for f in (spline.antiderivative(), spline)
    )
    for matrix in (mean, slope):
        matrix[np.abs(matrix) < 1e-9 * np.abs(matrix).max()] = 0  # tiny entries are slow to multiply
    return torch.as_tensor(mean, dtype=torch.float32), torch.as_tensor(factor * slope, dtype=torch.float32)


def _sums(lens: Lens, steps: np.ndarray, extent: Extent, voxels: Voxels) -> Any:
    """By the midpoint rule, with a sample for about each voxel that a ray crosses."""
    start = lens.position
    near, far = chords = extent.chords(start, steps)
    ends = [extent.own(start + each[:, None] * steps) for each in (near, (near + far) / 2, far)]
    crossed = np.linalg.norm(np.diff(ends, axis=0), axis=2).sum(axis=0) / voxels.spacing
    count, lengths, blocks = int(crossed.max()) + 3, extent.lengths(chords), []
    for rays in np.array_split(np.arange(len(steps)), 1 + len(steps) * count // _SAMPLES_AT_ONCE):
        s = near[rays, None] + (far - near)[rays, None] * (np.arange(count) + 0.5) / count
        weights = (1 - s / lens.background) / s * lengths[rays, None] / count
        positions = extent.own(start + s[..., None] * steps[rays, None]).reshape(s.size, -1)
        parts = weights.ravel().astype(np.float32), np.arange(s.size), np.arange(len(rays) + 1) * count
        blocks.append(sparse.csr_array(parts) @ voxels.sampling(positions))
    return sparse.vstack(blocks, format="csr")


def _as_tensor(matrix: Any) -> Tensor:
    matrix.sort_indices()
    starts, columns = (torch.as_tensor(each, dtype=torch.int32) for each in (matrix.indptr, matrix.indices))
    with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
        return torch.sparse_csr_tensor(
            starts, columns, torch.as_tensor(matrix.data), matrix.shape, check_invariants=False
        )
