"""Prepare the measured frames of a transported scalar for comparison along particle paths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy
from scipy import ndimage

from hiddenflow.data.texture import fill_gaps, steepness
from hiddenflow.fields.splines import resampled
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.denoising import denoised_twins
from hiddenflow.instruments.noise import NEGLIGIBLE_NOISE, rms
from hiddenflow.physics.coordinates import Coordinates
from hiddenflow.physics.physics import Physics

MIN_NODES = 12  # along each axis; fewer leave too little inside the margins
MAX_STRIDE = 4  # frames; further apart, noise matters less and the path's curvature more
USEFUL_SLOPE = 0.1  # in the network's units; a gentler gradient shows little motion
FOCUS_SHARE = 0.8  # of the points go to such gradients; the rest hold the equations in the still fluid
_LONGEST_PATH = 0.16  # in the network's time; the expansion of a path about its middle fails beyond it
_GAP_MARGIN = 2  # nodes; nearer to a gap, a Laplacian is mostly that of the filling


@dataclass
class Frames:
    """A scalar on an even grid (t, [z,] y, x), in the network's units. Steady data is one frame.

    `copies` holds the values, their spreading, and with a blur their Laplacian and its own: once for clean data, and
    for each denoised twin otherwise. `steepness` is the squared gradient, and infinite where the values are not to be
    used. `leftover_variance` is the noise that denoising left, and `stride` the number of frames that a path spans.
    `smooth_variance` is that of a reconstruction's noise at each node, which no filter could tell from the flow.
    """

    times: np.ndarray
    axes: list[np.ndarray]
    copies: list[list[np.ndarray]]
    steepness: np.ndarray
    leftover_variance: float
    stride: int
    smooth_variance: np.ndarray | None = None

    @property
    def noisy(self) -> bool:
        return len(self.copies) > 1 or self.smooth_variance is not None

    @cached_property
    def interest(self) -> np.ndarray:
        """How often to sample each node: partly evenly, and partly where the gradient can show motion."""
        slopes = np.where(np.isfinite(self.steepness), self.steepness, 0)
        slopes = ndimage.gaussian_filter(slopes, 1, axes=range(1, slopes.ndim))
        signal = slopes / (slopes + USEFUL_SLOPE**2 + np.quantile(slopes[:, ::2, ::2], 0.1) * 10)
        return 1 - FOCUS_SHARE + FOCUS_SHARE * signal / (signal.mean() or 1)


def why_not_followed(instrument: Instrument, name: str) -> str:
    """Why a scalar's frames cannot be compared along paths; empty if they can."""
    data = instrument.data
    if not data.gridded:
        return "it is not on a grid"
    if min(len(data.coords[axis]) for axis in data.space) < MIN_NODES:
        return f"its grid has under {MIN_NODES} nodes along an axis"
    return "most of its grid is empty" if np.isfinite(data.fields[name]).mean() <= 0.1 else ""


def prepare_frames(instrument: Instrument, name: str, physics: Physics, rng: np.random.Generator) -> Frames:
    data, coordinates = instrument.data, physics.system.coordinates
    scaled = {axis: physics.scales.to_network([axis], data.coords[axis]) for axis in data.grid_axes}
    times = scaled.pop("t", np.zeros(1))
    axes, values = list(scaled.values()), instrument.frames(name, physics)
    spectrum = np.zeros(1) if instrument.is_reconstructed else instrument.noise_spectrum(name, physics)
    noisy = (noise := rms(spectrum)) > NEGLIGIBLE_NOISE
    copies = denoised_twins(fill_gaps(values), spectrum, rng) if noisy else [fill_gaps(values)]
    usable = _away_from_edges(np.isfinite(values), 2 if noisy else 1)

    even = [np.linspace(axis[0], axis[-1], len(axis)) for axis in axes]
    for dimension, (old, new) in enumerate(zip(axes, even, strict=True), 1):
        if np.abs(old - new).max() > 1e-4 * (new[1] - new[0]):
            copies = [resampled(copy, dimension, old, new) for copy in copies]
            usable = usable.take(np.rint(np.interp(new, old, np.arange(len(old)))).astype(int), dimension)
    slopes = np.where(usable, steepness(np.mean(copies, axis=0), even), np.inf).astype(np.float32)
    leftover = float(np.var(copies[0] - copies[-1])) / 4
    tables = []
    for copy in copies:
        laplacian = _laplacian(copy, even, coordinates)
        tables.append([copy, _spreading(copy, laplacian, even, name, physics)])
        if instrument.blurs:
            tables[-1] += [laplacian, _laplacian(laplacian, even, coordinates)]
    variance = None
    if instrument.is_reconstructed:
        variance = np.nan_to_num(data.std[name].reshape(values.shape) / physics.scales.unit[name]) ** 2
    return Frames(times, even, tables, slopes, leftover, _stride(times, noise), variance)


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


def _spreading(
    frames: np.ndarray, laplacian: np.ndarray, axes: list[np.ndarray], name: str, physics: Physics
) -> np.ndarray:
    transport, scales = physics.system.transported[name], physics.scales
    if (transport.by_laplacian, transport.by_steepness) == (1, 0):
        return laplacian
    factors = [each.subs(physics.coefficients) for each in (transport.by_laplacian, transport.by_steepness)]
    by_laplacian, by_steepness = sympy.lambdify(name, factors)(scales.to_user([name], frames))
    slopes = sum(resampled(frames, i, axis, axis, order=1) ** 2 for i, axis in enumerate(axes, 1))
    return np.nan_to_num(by_laplacian * laplacian + by_steepness * scales.unit[name] * slopes).astype(np.float32)


def _laplacian(frames: np.ndarray, axes: list[np.ndarray], coordinates: Coordinates) -> np.ndarray:
    curvatures = [resampled(frames, i, axis, axis, order=2) for i, axis in enumerate(axes, 1)]
    x = axes[-1]
    around = coordinates.curvature_around(x, lambda: resampled(frames, len(axes), x, x, order=1), curvatures[-1])
    return np.add.reduce(curvatures) + around
