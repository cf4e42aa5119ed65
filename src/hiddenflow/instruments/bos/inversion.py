"""The likeliest refractive index behind the cameras' displacements, frame by frame.

The prior is a smooth random field whose strength follows the flow: it is found again from each pass for the next. So
the surroundings stay ambient, which removes the streaks that a few views leave, and most of the noise.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import fft, ndimage
from torch import Tensor

from hiddenflow.instruments.bos.rays import Rays
from hiddenflow.instruments.bos.voxels import Voxels, along_axes

# The prior. Its lengths are multiples of the displacements' own features.
_CORRELATION = 0.7  # a longer one smooths more
_ORDER = 3.0  # the derivatives that it has; more remove finer noise, and round off sharp fronts
_REACH = 0.8  # over which the strength is spread; less confines the flow more tightly, and may cut off its faint parts
_STRENGTH = 0.35  # of the local departure from ambient; more follows the data further, and its noise
_FLOOR = 0.01  # of the peak, for faint flow in the surroundings; more lets their noise in
_FLOOR_OF_CHANGES = 0.04  # the same for a correction, as a network errs in the surroundings too
_QUIET_SHARE = 0.08  # of the nodes, whose level is taken as ambient; more would reach into the flow
_ITERATIONS = (15, 20, 300)  # at most, for each pass
_FOR_SMALL_CHANGES = 30  # iterations, in which a correction or noise takes its shape
_SETTLED = 1e-4  # of the noise's own misfit, as the gain of an iteration


class View(NamedTuple):
    """What one camera saw: `displacements` (2, row, column, frame) and their `weights` (row, column, frame)."""

    rays: Rays
    displacements: Tensor
    weights: Tensor

    @classmethod
    def of(cls, rays: Rays, displacements: np.ndarray, weights: np.ndarray) -> "View":
        return cls(rays, _tensor(np.nan_to_num(displacements)), _tensor(weights))

    def power(self, displacements: Tensor) -> Tensor:
        """Each frame's weighted sum of squares."""
        return _dot(self.weights * displacements, displacements)


@dataclass
class Inversion:
    """`feature` is the length in the flow over which the displacements change."""

    voxels: Voxels
    feature: float

    def __post_init__(self) -> None:
        shape, feature = self.voxels.shape, self.feature / self.voxels.spacing
        self.modes = [_tensor(fft.dct(np.eye(count), axis=0, norm="ortho")) for count in shape]
        self.waves = [matrix.T.contiguous() for matrix in self.modes]
        self.blur = [_tensor(ndimage.gaussian_filter1d(np.eye(count), _REACH * feature, axis=0)) for count in shape]
        squares = sum(np.ix_(*((np.pi * np.arange(count) / count) ** 2 for count in shape)))
        spectrum = (1 + squares * (_CORRELATION * feature) ** 2) ** -(_ORDER / 2 + len(shape) / 4)  # Matérn's
        self.spectrum = _tensor(spectrum / np.sqrt(np.mean(spectrum**2)))[..., None]

    def __call__(self, views: list[View]) -> Tensor:
        """The coefficients of the index, less that of the surroundings."""
        strength = self._even_strength(views)
        for iterations in _ITERATIONS:
            found = self._likeliest(views, strength, iterations)
            level = _ambient_level(along_axes(self.blur, found))
            strength = self._strength(found - level)
        return found - level

    def corrected(self, views: list[View], guess: Tensor) -> Tensor:
        """The coefficients `guess`, changed only in what the cameras can see."""
        misfits = [view._replace(displacements=view.displacements - view.rays(guess)) for view in views]
        found = guess + self._likeliest(misfits, self._strength(guess, _FLOOR_OF_CHANGES), _FOR_SMALL_CHANGES)
        return found - _ambient_level(along_axes(self.blur, found))

    def deviation(self, views: list[View], found: Tensor) -> Tensor:
        """How far noise moves the index at each node: as far as the index that fresh noise alone would give."""
        rng, strength = np.random.default_rng(0), self._strength(found)
        fresh = [_tensor(rng.standard_normal(view.displacements.shape, np.float32)) for view in views]
        noise = [
            view._replace(displacements=each * view.weights.clamp(min=1e-30).rsqrt())
            for view, each in zip(views, fresh, strict=True)
        ]
        relative = self._likeliest(noise, strength, _FOR_SMALL_CHANGES) / strength.clamp(min=1e-30)
        return strength * along_axes(self.blur, relative.square().mean(dim=-1, keepdim=True)).sqrt()

    def _strength(self, index: Tensor, floor: float = _FLOOR) -> Tensor:
        departure = along_axes(self.blur, index).abs()
        return _STRENGTH * (departure + floor * departure.flatten(0, -2).amax(dim=0))

    def _even_strength(self, views: list[View]) -> Tensor:
        """That with which a draw from the prior would move the pattern as much as it did move."""
        draw = self._field(_tensor(np.random.default_rng(0).standard_normal(self.spectrum.shape)))
        seen = torch.stack([view.power(view.displacements) for view in views]).sum(dim=0)
        drawn = torch.stack([view.power(view.rays(draw)) for view in views]).sum(dim=0)
        return torch.sqrt(seen / drawn.clamp(min=1e-30))

    def _field(self, amplitudes: Tensor) -> Tensor:
        return along_axes(self.waves, self.spectrum * amplitudes)

    def _likeliest(self, views: list[View], strength: Tensor, iterations: int) -> Tensor:
        """By conjugate gradients on the amplitudes of the prior's modes, which start from ambient."""

        def pulled(displacements: list[Tensor]) -> Tensor:
            first, *others = (v.rays.transposed(v.weights * d) for v, d in zip(views, displacements, strict=True))
            for each in others:
                first += each
            return along_axes(self.modes, first.mul_(strength)).mul_(self.spectrum)

        samples = sum(2 * int(view.weights.count_nonzero()) for view in views)
        residual = pulled([view.displacements for view in views])
        amplitudes, direction, square = torch.zeros_like(residual), residual.clone(), _dot(residual, residual)
        for _ in range(iterations):
            trial = self._field(direction).mul_(strength)
            curvature = pulled([view.rays(trial) for view in views]).add_(direction)
            step = square / _dot(direction, curvature).clamp(min=1e-30)
            amplitudes.addcmul_(direction, step)
            if (step * square).sum() <= _SETTLED * samples:
                break
            residual.addcmul_(curvature, -step)
            square, before = _dot(residual, residual), square
            direction = torch.addcmul(residual, direction, square / before.clamp(min=1e-30))
        return self._field(amplitudes).mul_(strength)


def _ambient_level(index: Tensor) -> Tensor:
    """Each frame's median where it is flattest."""
    slopes = torch.stack(torch.gradient(index, dim=list(range(index.ndim - 1)))).square().sum(dim=0).flatten(0, -2)
    flattest = slopes.topk(round(_QUIET_SHARE * len(slopes)), dim=0, largest=False, sorted=False).indices
    return index.flatten(0, -2).gather(0, flattest).median(dim=0).values


def _tensor(array: np.ndarray) -> Tensor:
    return torch.as_tensor(array, dtype=torch.float32).contiguous()


def _dot(one: Tensor, other: Tensor) -> Tensor:
    """For each frame."""
    return (one * other).flatten(0, -2).sum(dim=0)
