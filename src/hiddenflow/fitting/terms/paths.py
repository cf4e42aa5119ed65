"""Transport of a measured scalar, judged between its own frames along the fitted flow's particle paths.

A particle that passes a point midway between two frames starts in the first and ends in the second. The scalar
changes between those ends by diffusion alone. This ties the velocity to the measurements directly, takes no
derivative in time, and so holds when the pattern moves many pixels a frame.
"""

import numpy as np
import torch
from torch import Tensor

from hiddenflow.fields.splines import SplineTable
from hiddenflow.fitting.formulas import Formula
from hiddenflow.fitting.terms.frames import Frames
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term, batch_of
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.samples import resample

WEIGHT = 400.0  # against momentum's 1; more follows the frames' errors, and less the network's smoothness
SHARE = 0.875  # of the residual points; the equations hold at these too, but the rest reach what the frames do not
SLOPE_FLOOR = 0.01  # a squared gradient below which a point counts for less, as its errors are magnified
NOISE_GAIN = 60.0  # raises that floor with the noise, which fakes gradients
SMOOTH_NOISE_GAIN = 10000.0  # and with noise in patches, which the network would follow and not average
OUTLIER = 1e-3  # a squared velocity error above which the loss grows only linearly, as it marks an unresolved layer


class PathTerm(Term):
    """The transport residual as a velocity error: its square is divided by the scalar's squared gradient.

    With noisy data the square is the product of two denoised twins' residuals. Their errors are independent, so the
    product has no bias towards a flow that holds the leftover noise still.
    """

    needs_derivatives = True
    weight: Tensor
    velocity_offset: Tensor
    velocity_unit: Tensor
    diffusivity_unit: Tensor
    slope_floor: Tensor

    def __init__(self, stage: Stage, instrument: Instrument, name: str, weight: float, batch: int) -> None:
        frames, system, scales = stage.frames[instrument.name, name], stage.physics.system, stage.physics.scales
        points, before, intervals = _paths(frames, stage.pool, stage.rng)
        rows = np.column_stack([system.coordinates.regular(points), before, before + frames.stride, intervals])
        rows = rows[stage.physics.domain.contains(scales.to_user(system.space, points[:, -len(system.space) :]))]
        super().__init__(stage, [f"paths_{instrument.label(name)}"], rows, batch)
        self.residuals, self.sight = stage.residuals, stage.sights[instrument.name]
        self.velocity = [system.fields.index(component) for component in system.velocity]
        self.unsteady, self.copies = "t" in system.axes, len(frames.copies)
        self.column = instrument.recorded.index(name)
        self.diffusivity = Formula(system.transported[name].diffusivity)
        steepness, duration = frames.steepness, float(np.median(rows[:, -1]))
        if frames.smooth_variance is not None:
            steepness = steepness + SMOOTH_NOISE_GAIN * frames.smooth_variance / duration**2
        self.table = SplineTable(frames.axes, [part for copy in frames.copies for part in copy], steepness)
        crossing = scales.unit.get("t", scales.length / scales.velocity) / scales.length
        self.hold(
            weight=weight,
            velocity_offset=[scales.offset[component] * crossing for component in system.velocity],
            velocity_unit=scales.unit["u"] * crossing,
            diffusivity_unit=crossing / scales.length,
            slope_floor=SLOPE_FLOOR + NOISE_GAIN * frames.leftover_variance / duration**2,
        )

    def forward(self, rows: Tensor, jets: Tensor) -> Tensor:
        mismatch, steepness = self.mismatch(rows, jets)
        square = mismatch[:, 0] * mismatch[:, -1] / (self.slope_floor + steepness)
        return self.weight * (square * torch.rsqrt(1 + square.detach().abs() / OUTLIER))[None]

    def mismatch(self, rows: Tensor, jets: Tensor) -> tuple[Tensor, Tensor]:
        """Each copy's transport residual, and the mean squared gradient at the two ends."""
        dim = len(self.velocity)
        points, frames, interval = rows.split([self.unsteady + dim, 2, 1], dim=1)
        flow = self.velocity_unit * torch.stack([jets[:, :, column] for column in self.velocity], dim=-1)
        velocity = self.velocity_offset + flow[0]
        acceleration = sum(velocity[:, i, None] * flow[1 + self.unsteady + i] for i in range(dim))
        if self.unsteady:
            acceleration = acceleration + flow[1]
        middle, half_step = points[:, -dim:] + acceleration * interval**2 / 8, velocity * interval / 2
        values, spreading, steepness = self._ends(
            frames.long().T.flatten(), torch.cat([middle - half_step, middle + half_step])
        )
        diffusivity = self.diffusivity_unit * self.diffusivity(self.residuals.coefficients())
        mismatch = (values[1] - values[0]) / interval - diffusivity * (spreading[1] + spreading[0]) / 2
        return mismatch, steepness.view(2, -1).mean(dim=0)

    def _ends(self, frames: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scalar and its spreading, shaped (end, path, copy), with the instrument's blur and offsets undone."""
        samples, steepness = self.table(frames, positions)
        values, spreading, *blurred = samples.view(len(frames), self.copies, -1).unbind(-1)
        if blurred:  # a blur is diffusion for half its variance, which a series runs backwards
            half, (laplacian, twice) = self.sight.variance() / 2, blurred
            values, spreading = values - half * (laplacian - half / 2 * twice), spreading - half * twice
        if self.sight.shifts:
            values = values - self.sight.offsets(frames)[:, self.column, None]
        return values.view(2, -1, self.copies), spreading.view(2, -1, self.copies), steepness


def path_terms(stage: Stage) -> list[Term]:
    """An instrument that shows part of the flow has that part of the points and of the weight."""
    terms: list[Term] = []
    for name, scalar in stage.frames:
        instrument = stage.experiment.named(name)
        assert instrument
        together = sum(each.coverage for each in stage.experiment.instruments if (each.name, scalar) in stage.frames)
        share = instrument.coverage / max(1.0, together)
        batch = batch_of(stage.batch * SHARE * share / len({each for _, each in stage.frames}))
        terms.append(PathTerm(stage, instrument, scalar, WEIGHT * share, batch))
        stage.taken += batch
    return terms


def _paths(frames: Frames, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Midpoints around the nodes in proportion to their interest, the frames before them, and the paths' durations."""
    interest, stride = frames.interest, frames.stride
    between = interest[stride:] + interest[:-stride] if stride else interest
    before, *nodes = np.unravel_index(resample(between, count, rng), between.shape)
    positions = [
        np.clip(axis[node] + (axis[1] - axis[0]) * rng.uniform(-1, 1, count), axis[0], axis[-1])
        for axis, node in zip(frames.axes[::-1], nodes[::-1], strict=True)
    ]
    if not stride:  # a steady path of about one cell, within the one frame
        return np.column_stack(positions), before, np.full(count, min(a[1] - a[0] for a in frames.axes) / 2)
    start, end = frames.times[before], frames.times[before + stride]
    return np.column_stack([(start + end) / 2, *positions]), before, end - start
