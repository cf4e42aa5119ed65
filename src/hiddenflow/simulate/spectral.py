"""A pseudo-spectral solver of the Boussinesq equations in a periodic box, in two or three dimensions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

Forcing = Callable[[float, np.ndarray], np.ndarray]


@dataclass
class SpectralSolver:
    """Advances a state of Fourier modes: the velocity's components, then the excess temperature if `alpha` is given.

    Arrays are indexed (field, x, y[, z]). `buoyancy` is the acceleration per degree. `forcing(t, fields)` adds to the
    rate of change of each field. Diffusion is integrated exactly, the rest by fourth-order Runge-Kutta.
    """

    size: tuple[float, ...]
    shape: tuple[int, ...]
    nu: float
    alpha: float | None = None
    buoyancy: tuple[float, ...] = ()
    forcing: Forcing | None = None
    precision: type = np.float64

    def __post_init__(self) -> None:
        self.dim = len(self.shape)
        self.axes = [np.arange(n) * length / n for n, length in zip(self.shape, self.size, strict=True)]
        self.modes = [fft.fftfreq(n, 1 / n) for n in self.shape[:-1]] + [np.arange(self.shape[-1] // 2 + 1)]
        grid = np.array(np.meshgrid(*self.modes, indexing="ij"))
        column = (-1, *[1] * self.dim)
        k: np.ndarray = (grid * 2 * np.pi / np.reshape(self.size, column)).astype(self.precision)
        k_squared = (k**2).sum(axis=0)
        self.ik = 1j * k
        self.kept = (np.abs(grid) < np.reshape(self.shape, column) / 3).all(axis=0)  # the two-thirds rule
        self.inverse_laplacian = -1 / np.where(k_squared, k_squared, np.inf)
        diffusivities = [self.nu] * self.dim + ([] if self.alpha is None else [self.alpha])
        self.decay = np.array(diffusivities, self.precision).reshape(column) * k_squared

    def to_modes(self, fields: np.ndarray) -> np.ndarray:
        return self.kept * fft.rfftn(fields.astype(self.precision, copy=False), axes=range(-self.dim, 0))

    def to_fields(self, modes: np.ndarray) -> np.ndarray:
        return fft.irfftn(modes, self.shape, axes=range(-self.dim, 0))

    def on_grid(self, modes: np.ndarray, axes: list[np.ndarray]) -> np.ndarray:
        """The Fourier series summed on any grid, indexed (field, [z,] y, x)."""
        values = modes * np.where(self.modes[-1], 2, 1) / np.prod(self.shape)
        for axis, numbers, length in zip(axes, self.modes, self.size, strict=True):
            values = np.tensordot(values, np.exp(2j * np.pi / length * np.outer(numbers, axis)), (1, 0))
        return values.real.transpose(0, *range(self.dim, 0, -1))

    def advance(self, state: np.ndarray, t: float, dt: float) -> np.ndarray:
        half = np.exp(-self.decay * dt / 2)
        a = self._rate(t, state)
        b = self._rate(t + dt / 2, half * (state + dt / 2 * a))
        c = self._rate(t + dt / 2, half * state + dt / 2 * b)
        d = self._rate(t + dt, half * (half * state + dt * c))
        return half * (half * (state + dt / 6 * a) + dt / 3 * (b + c)) + dt / 6 * d

    def frames(self, state: np.ndarray, numbers: range, rate: float, substeps: int) -> Iterator[np.ndarray]:
        """The modes of the fields and of p / rho in each frame from number 0; earlier frames are the spin-up."""
        dt = 1 / (rate * substeps)
        for number in numbers:
            if number >= 0:
                yield np.concatenate([state, [self._pressure(self._unprojected_rate(number / rate, state))]])
            for step in range(substeps * (number != numbers[-1])):
                state = self.advance(state, number / rate + step * dt, dt)

    def _rate(self, t: float, state: np.ndarray) -> np.ndarray:
        rate = self._unprojected_rate(t, state)
        rate[: self.dim] -= self.ik * self._pressure(rate)
        return rate

    def _pressure(self, rate: np.ndarray) -> np.ndarray:
        return (self.ik * rate[: self.dim]).sum(axis=0) * self.inverse_laplacian

    def _unprojected_rate(self, t: float, state: np.ndarray) -> np.ndarray:
        fields = self.to_fields(state)
        rate = self.forcing(t, fields) if self.forcing else np.zeros_like(fields)
        for axis in range(self.dim):
            rate -= fields[axis] * self.to_fields(self.ik[axis] * state)
        for axis, buoyancy in enumerate(self.buoyancy):
            rate[axis] += buoyancy * fields[-1]
        return self.to_modes(rate)
