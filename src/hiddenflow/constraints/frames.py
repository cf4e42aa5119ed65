"""Prepare the measured frames of a transported scalar for comparison along particle paths."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.interpolate import make_interp_spline

from hiddenflow.measurements.noise import denoised_twins, noise_spectrum
from hiddenflow.measurements.texture import fill_gaps, steepness
from hiddenflow.problem import Problem

MIN_NODES = 12
NEGLIGIBLE_NOISE = 1e-3
MAX_STRIDE = 4
_LONGEST_PATH = 0.16  # in the network's time; the expansion of a path about its middle fails beyond it
_GAP_MARGIN = 2
_STRETCH, _REACH = 256, 32


@dataclass
class Frames:
    """A scalar on an even grid (t, [z,] y, x), in the network's units. Steady data is one frame.

    `copies` holds the values and their Laplacian: once for clean data, and for each denoised twin otherwise.
    `steepness` is the squared gradient, and infinite where the values are not to be used.
    `leftover_variance` is the noise that denoising left, and `stride` the number of frames that a path spans.
    """

    times: np.ndarray
    axes: list[np.ndarray]
    copies: list[tuple[np.ndarray, np.ndarray]]
    steepness: np.ndarray
    leftover_variance: float
    stride: int

    @property
    def noisy(self) -> bool:
        return len(self.copies) > 1


def prepare_frames(problem: Problem, name: str, rng: np.random.Generator) -> Frames:
    data, scales = problem.data, problem.scales
    scaled = {axis: scales.to_network([axis], data.coords[axis]) for axis in data.grid_axes}
    times = scaled.pop("t", np.zeros(1))
    axes = list(scaled.values())
    values = ((data.fields[name] - scales.offset[name]) / scales.unit[name]).astype(np.float32)
    values = values.reshape(len(times), *map(len, axes))
    nodes = np.stack(np.meshgrid(*(data.coords[axis] for axis in data.space), indexing="ij"), axis=-1)
    in_fluid = problem.domain.contains(nodes.reshape(-1, len(axes))).reshape(nodes.shape[:-1]).T
    values[:, ~in_fluid] = np.nan

    spectrum = noise_spectrum(values)
    noise = float(np.sqrt(np.mean(spectrum**2)))
    noisy = noise > NEGLIGIBLE_NOISE
    copies = denoised_twins(fill_gaps(values), spectrum, rng) if noisy else [fill_gaps(values)]
    usable = _away_from_edges(np.isfinite(values), 2 if noisy else 1)

    even = [np.linspace(axis[0], axis[-1], len(axis)) for axis in axes]
    for dimension, (old, new) in enumerate(zip(axes, even, strict=True), 1):
        if np.abs(old - new).max() > 1e-4 * (new[1] - new[0]):
            copies = [_resampled(copy, dimension, old, new) for copy in copies]
            usable = usable.take(np.rint(np.interp(new, old, np.arange(len(old)))).astype(int), dimension)
    slopes = np.where(usable, steepness(np.mean(copies, axis=0), even), np.inf).astype(np.float32)
    leftover = float(np.var(copies[0] - copies[-1])) / 4
    return Frames(times, even, [(c, _laplacian(c, even)) for c in copies], slopes, leftover, _stride(times, noise))


def _away_from_edges(measured: np.ndarray, margin: int) -> np.ndarray:
    """Leave out the nodes near gaps and the grid's faces, where a Laplacian is mostly extrapolation."""
    space = range(1, measured.ndim)
    inner = (slice(None), *[slice(margin, -margin)] * len(space))
    usable = np.zeros_like(measured)
    usable[inner] = True if measured.all() else ndimage.minimum_filter(measured, 2 * _GAP_MARGIN + 1, axes=space)[inner]
    return usable


def _stride(times: np.ndarray, noise: float) -> int:
    """Noisier frames are compared further apart, as the motion grows with the interval and the noise does not."""
    if len(times) < 2:
        return 0
    limits = (np.ceil(noise / NEGLIGIBLE_NOISE / 2), _LONGEST_PATH / np.median(np.diff(times)), len(times) / 4)
    return max(1, int(min(MAX_STRIDE, *limits)))


def _laplacian(frames: np.ndarray, axes: list[np.ndarray]) -> np.ndarray:
    return np.add.reduce([_resampled(frames, i, axis, axis, order=2) for i, axis in enumerate(axes, 1)])


def _resampled(array: np.ndarray, dimension: int, nodes: np.ndarray, points: np.ndarray, order: int = 0) -> np.ndarray:
    """A derivative of the quintic spline through `array`, at `points`.

    A matrix product is far quicker than a spline for each line. A node's influence dies out within `_REACH` nodes,
    so each stretch of a long axis has its own small matrix.
    """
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
