"""Plumes of warm air as BOS would see them: in 2-D above swaying heaters, and in 3-D above a cup."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.physics.fluids import GRAVITY, air
from hiddenflow.simulate.spectral import SpectralSolver

_AIR = air(293.15)
_FRAME_RATE = 50
_SPONGE_RATE = 80.0
_SWAY_HZ = 1.3


class _WarmAir(ABC):
    """The heat enters below the recorded window, and the box's periodic seam is damped above it, so the equations
    hold unforced in all that is recorded. y is up, and the other axes are measured from the middle of the box."""

    ambient = _AIR["ambient"]
    excess: float
    frames: int

    def _build(self, size: tuple[float, ...], shape: tuple[int, ...], sponge_at: float, precision: type) -> None:
        buoyancy = (0.0, _AIR["beta"] * GRAVITY)
        self.solver = SpectralSolver(size, shape, _AIR["nu"], _AIR["alpha"], buoyancy, self._forcing, precision)
        self.origin = [0.0 if i == 1 else length / 2 for i, length in enumerate(size)]
        axes = (axis - origin for axis, origin in zip(self.solver.axes, self.origin, strict=True))
        self.grid: list[np.ndarray] = [
            axis.astype(precision) for axis in np.meshgrid(*axes, indexing="ij", sparse=True)
        ]
        distance = (self.grid[1] - sponge_at + size[1] / 2) % size[1] - size[1] / 2
        self.sponge = _SPONGE_RATE * np.exp(-((distance / 0.011) ** 2))

    @abstractmethod
    def _forcing(self, t: float, fields: np.ndarray) -> np.ndarray: ...

    def _record(self, axes: list[np.ndarray], spin_up: float, fastest: float) -> dict[str, np.ndarray]:
        solver = self.solver
        substeps = max(2, math.ceil(fastest / _FRAME_RATE / solver.axes[0][1]))
        state = solver.to_modes(np.zeros((solver.dim + 1, *solver.shape)))
        fields = np.empty((solver.dim + 2, self.frames, *(len(axis) for axis in reversed(axes))), np.float32)
        in_box = [axis + origin for axis, origin in zip(axes, self.origin, strict=True)]
        numbers = range(-round(spin_up * _FRAME_RATE), self.frames)
        for number, modes in enumerate(solver.frames(state, numbers, _FRAME_RATE, substeps)):
            fields[:, number] = solver.on_grid(modes, in_box)
        fields[-2] += self.ambient
        fields[-1] *= _AIR["rho"]
        coords = {"t": np.arange(self.frames) / _FRAME_RATE} | dict(list(zip("xyz", axes, strict=False))[::-1])
        return coords | dict(zip([*"uvw"[: solver.dim], "T", "p"], fields, strict=True))


@dataclass
class Plume(_WarmAir):
    """Heaters `sources` (x in metres from the middle) hold the air near them about `excess` kelvin above ambient."""

    excess: float = 20.0
    sources: tuple[float, ...] = (0.0,)
    width: float = 0.006
    frames: int = 40
    cells: int = 80

    def __post_init__(self) -> None:
        if not (0 < self.excess <= 100 and 0.003 <= self.width <= 0.008 and all(abs(x) <= 0.025 for x in self.sources)):
            raise HiddenflowError("a plume needs an excess up to 100 K, a width of 3 to 8 mm, and sources within 25 mm")
        if not (2 <= self.frames <= 10_000 and 32 <= self.cells <= 512):
            raise HiddenflowError("a plume needs 2 to 10,000 frames and 32 to 512 cells")
        self._build((0.12, 0.16), (self.cells, 2 * round(self.cells * 2 / 3)), 0.15, np.float64)

    def record(self) -> dict[str, np.ndarray]:
        """The axes t, y, x and the fields u, v, p, T shaped (t, y, x), in SI units."""
        x, y = (axis.ravel() for axis in self.grid)
        window = [x[np.abs(x) <= 0.03 + 1e-9], y[np.abs(y - 0.08) <= 0.04 + 1e-9]]
        return self._record(window, 1.2, 1.5 * math.sqrt(self.solver.buoyancy[1] * self.excess * self.solver.size[1]))

    def _forcing(self, t: float, fields: np.ndarray) -> np.ndarray:
        x, y = self.grid
        rate = -self.sponge * fields
        for number, position in enumerate(self.sources):
            center = position + 0.004 * math.sin(2 * math.pi * _SWAY_HZ * t + 2 * number)
            heater = np.exp(-(((x - center) / self.width) ** 2)) * np.exp(-(((y - 0.02) / self.width) ** 2))
            rate[-1] += 30 * heater * (self.excess - fields[-1])
        return rate


@dataclass
class Cup(_WarmAir):
    """The air above a cup 65 mm wide, on the espresso experiment's grid of 1.5 mm. `view` is the window's width.

    The cup's surface is a porous disc, `excess` kelvin above ambient, whose hottest part wanders.
    """

    excess: float = 45.05
    view: float = 0.126
    frames: int = 400
    cells: int = 96

    def __post_init__(self) -> None:
        if not (0 < self.excess <= 60 and 0.03 <= self.view <= 0.126):
            raise HiddenflowError("a cup needs an excess up to 60 K and a view of 30 to 126 mm")
        if not (2 <= self.frames <= 400 and 16 <= self.cells <= 192):
            raise HiddenflowError("a cup needs 2 to 400 frames and 16 to 192 cells")
        width, height = max(0.1, self.view + 0.018), 0.192
        shape = (self.cells, 4 * round(self.cells * height / width / 4), self.cells)
        self._build((width, height, width), shape, 0.182, np.float32)
        x, y, z = self.grid
        self.disc = 30 * (1 - np.tanh((np.hypot(x, z) - 0.0325) / 0.004)) * np.exp(-(((y - 0.02) / 0.005) ** 2))

    def record(self) -> dict[str, np.ndarray]:
        """The axes t, z, y, x and the fields u, v, w, p, T shaped (t, z, y, x), in SI units."""
        half = round(self.view / 0.003)
        across = 0.0015 * np.arange(-half, half + 1)
        upwards = 0.036 + 0.0015 * np.arange(min(77, 2 * half + 9))
        return self._record(
            [across, upwards, across], 1.4, 1.2 * math.sqrt(self.solver.buoyancy[1] * self.excess * 0.2)
        )

    def _forcing(self, t: float, fields: np.ndarray) -> np.ndarray:
        x, _, z = self.grid
        angle = 2 * math.pi * _SWAY_HZ * t
        rate = -(self.sponge + self.disc) * fields
        rate[-1] += self.disc * self.excess * (0.85 + (math.cos(angle) * x + math.sin(0.7 * angle) * z) / 0.22)
        return rate
