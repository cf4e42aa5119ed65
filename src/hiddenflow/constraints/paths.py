"""Transport of a measured scalar, judged between its own frames along the fitted flow's particle paths.

A particle that passes a point midway between two frames starts in the first and ends in the second. The scalar
changes between those ends by diffusion alone. This ties the velocity to the measurements directly, takes no
derivative in time, and so holds when the pattern moves many pixels a frame.
"""

import itertools

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from hiddenflow.constraints.base import Constraint, resample
from hiddenflow.constraints.frames import Frames
from hiddenflow.model.formulas import Formula
from hiddenflow.model.residuals import Residuals
from hiddenflow.problem import Problem

WEIGHT = 400.0
SLOPE_FLOOR = 0.01
NOISE_GAIN = 60.0
OUTLIER = 1e-3  # a squared velocity error above which the loss grows only linearly
_PAD = 3


class PathConstraint(Constraint):
    """The transport residual as a velocity error: its square is divided by the scalar's squared gradient.

    With noisy data the square is the product of two denoised twins' residuals. Their errors are independent, so the
    product has no bias towards a flow that holds the leftover noise still.
    A row is a point, the frames before and after it, and the interval between them.
    """

    table: Tensor
    steepness: Tensor
    taps: Tensor
    strides: Tensor
    origin: Tensor
    spacing: Tensor
    last_node: Tensor
    velocity_offset: Tensor
    velocity_unit: Tensor
    diffusivity_unit: Tensor
    slope_floor: Tensor

    def __init__(
        self, problem: Problem, name: str, frames: Frames, residuals: Residuals, rows: np.ndarray, batch: int
    ) -> None:
        super().__init__([f"paths_{name}"], rows, batch)
        system, scales = problem.system, problem.scales
        self.residuals = residuals
        self.velocity = [system.fields.index(component) for component in system.velocity]
        self.unsteady = "t" in system.axes
        self.diffusivity = Formula(system.transported()[name][1])

        padding = [(0, 0)] + [(_PAD, _PAD)] * len(frames.axes)
        steepness = np.pad(frames.steepness, padding, "edge")
        table = np.stack([_spline_coefficients(part, padding) for copy in frames.copies for part in copy], axis=-1)
        strides = np.array([np.prod(steepness.shape[i + 1 :], dtype=int) for i in range(steepness.ndim)])
        strides[1:] = strides[:0:-1].copy()  # to (t, x, y[, z]), the order of a point's columns
        taps = np.array(list(itertools.product(range(-1, 3), repeat=len(frames.axes)))) @ strides[1:]
        self.register_buffer("strides", torch.as_tensor(strides))
        self.register_buffer("taps", torch.as_tensor(taps))

        axes = frames.axes[::-1]
        crossing = scales.unit.get("t", scales.length / scales.velocity) / scales.length
        self.hold(
            table=table.reshape(-1, table.shape[-1]),
            steepness=steepness.ravel(),
            origin=[axis[0] for axis in axes],
            spacing=[axis[1] - axis[0] for axis in axes],
            last_node=[len(axis) - 1 for axis in axes],
            velocity_offset=[scales.offset[component] * crossing for component in system.velocity],
            velocity_unit=scales.unit["u"] * crossing,
            diffusivity_unit=crossing / scales.length,
            slope_floor=SLOPE_FLOOR + NOISE_GAIN * frames.leftover_variance / np.median(rows[:, -1]) ** 2,
        )

    def forward(self, rows: Tensor, jets: Tensor) -> Tensor:
        mismatch, steepness = self._mismatch(rows, jets)
        square = mismatch[:, 0] * mismatch[:, -1] / (self.slope_floor + steepness)
        return WEIGHT * (square * torch.rsqrt(1 + square.detach().abs() / OUTLIER)).mean()[None]

    def _mismatch(self, rows: Tensor, jets: Tensor) -> tuple[Tensor, Tensor]:
        """Each copy's transport residual, and the mean squared gradient at the two ends."""
        dim = len(self.velocity)
        position, frames, interval = rows[:, -3 - dim : -3], rows[:, -3:-1].long(), rows[:, -1:]
        flow = self.velocity_unit * torch.stack([jets[:, :, column] for column in self.velocity], dim=-1)
        velocity = self.velocity_offset + flow[0]
        acceleration = sum(velocity[:, i, None] * flow[1 + self.unsteady + i] for i in range(dim))
        if self.unsteady:
            acceleration = acceleration + flow[1]
        middle, half_step = position + acceleration * interval**2 / 8, velocity * interval / 2
        samples, steepness = self._sample(frames.T.flatten(), torch.cat([middle - half_step, middle + half_step]))
        start, end = samples.chunk(2)
        diffusivity = self.diffusivity_unit * self.diffusivity(self.residuals.coefficients())
        mismatch = (end - start)[:, ::2] / interval - diffusivity * (end + start)[:, 1::2] / 2
        return mismatch, steepness.view(2, -1).mean(dim=0)

    def _sample(self, frame: Tensor, position: Tensor) -> tuple[Tensor, Tensor]:
        """The table by cubic B-spline, and the steepness at the nearest node, which is infinite off the grid."""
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
        steepness = self.steepness[self._flat(frame, index.detach().round())]
        return samples, torch.where((index == free).all(dim=1), steepness, torch.inf)

    def _flat(self, frame: Tensor, node: Tensor) -> Tensor:
        return frame * self.strides[0] + ((node.long() + _PAD) * self.strides[1:]).sum(dim=1)


def path_rows(frames: Frames, interest: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows for `PathConstraint`, around the grid nodes in proportion to `interest`."""
    steady = not frames.stride
    between = interest if steady else interest[frames.stride :] + interest[: -frames.stride]
    before, *nodes = np.unravel_index(resample(between, count, rng), between.shape)
    positions = [
        np.clip(axis[node] + (axis[1] - axis[0]) * rng.uniform(-1, 1, count), axis[0], axis[-1])
        for axis, node in zip(frames.axes[::-1], nodes[::-1], strict=True)
    ]
    if steady:  # a path of about one cell within the one frame
        return np.column_stack([*positions, before, before, np.full(count, min(a[1] - a[0] for a in frames.axes) / 2)])
    start, end = frames.times[before], frames.times[before + frames.stride]
    return np.column_stack([(start + end) / 2, *positions, before, before + frames.stride, end - start])


def _spline_coefficients(frames: np.ndarray, padding: list[tuple[int, int]]) -> np.ndarray:
    coefficients = np.pad(frames, padding, "reflect", reflect_type="odd")
    for dimension in range(1, frames.ndim):
        ndimage.spline_filter1d(coefficients, axis=dimension, output=coefficients)
    return coefficients
