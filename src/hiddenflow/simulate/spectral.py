"""A pseudo-spectral solver of the Boussinesq equations in a periodic box, in two or three dimensions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

Forcing = Callable[[float, np.ndarray], np.ndarray]


@dataclass
class SpectralSolver:
    """Advances a state of Fourier modes: the velocity's components, then the excess temperature.

    Arrays are indexed (field, x, y[, z]). `buoyancy` is the acceleration per degree. `forcing(t, fields)` adds to the
    rate of change of each field. Diffusion is integrated exactly, the rest by fourth-order Runge-Kutta.
    """

    size: tuple[float, ...]
    shape: tuple[int, ...]
    nu: float
    alpha: float
    buoyancy: tuple[float, ...]
    forcing: Forcing | None = None

    def __post_init__(self) -> None:
        self.dim = len(self.shape)
        self.axes = [np.arange(n) * length / n for n, length in zip(self.shape, self.size, strict=True)]
        modes = [fft.fftfreq(n, 1 / n) for n in self.shape[:-1]] + [fft.rfftfreq(self.shape[-1], 1 / self.shape[-1])]
        grid = np.array(np.meshgrid(*modes, indexing="ij"))
        column = (-1, *[1] * self.dim)
        self.k = grid * 2 * np.pi / np.reshape(self.size, column)
        self.kept = (np.abs(grid) < np.reshape(self.shape, column) / 3).all(axis=0)  # the two-thirds rule
        self.k_squared = (self.k**2).sum(axis=0)
        self.inverse_k_squared = 1 / np.where(self.k_squared, self.k_squared, np.inf)
        self.decay = np.reshape([*[self.nu] * self.dim, self.alpha], column) * self.k_squared

    def to_modes(self, fields: np.ndarray) -> np.ndarray:
        return self.kept * fft.rfftn(fields, axes=range(-self.dim, 0))

    def to_fields(self, modes: np.ndarray) -> np.ndarray:
        return fft.irfftn(modes, self.shape, axes=range(-self.dim, 0))

    def advance(self, state: np.ndarray, t: float, dt: float) -> np.ndarray:
        half = np.exp(-self.decay * dt / 2)
        a = self._rate(t, state)
        b = self._rate(t + dt / 2, half * (state + dt / 2 * a))
        c = self._rate(t + dt / 2, half * state + dt / 2 * b)
        d = self._rate(t + dt, half * (half * state + dt * c))
        return half * (half * (state + dt / 6 * a) + dt / 3 * (b + c)) + dt / 6 * d

    def pressure(self, state: np.ndarray, t: float) -> np.ndarray:
        """The pressure divided by the density."""
        return self.to_fields(self._pressure_modes(self._unprojected_rate(t, state)))

    def _rate(self, t: float, state: np.ndarray) -> np.ndarray:
        rate = self._unprojected_rate(t, state)
        rate[:-1] -= 1j * self.k * self._pressure_modes(rate)
        return rate

    def _pressure_modes(self, rate: np.ndarray) -> np.ndarray:
        return -1j * (self.k * rate[:-1]).sum(axis=0) * self.inverse_k_squared

    def _unprojected_rate(self, t: float, state: np.ndarray) -> np.ndarray:
        fields = self.to_fields(state)
        rate = self.forcing(t, fields) if self.forcing else np.zeros_like(fields)
        for axis in range(self.dim):
            rate -= fields[axis] * self.to_fields(1j * self.k[axis] * state)
            rate[axis] += self.buoyancy[axis] * fields[-1]
        return self.to_modes(rate)
