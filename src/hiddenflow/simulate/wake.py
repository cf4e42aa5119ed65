"""The wake of a cylinder at Re = 200, sampled as in the PIV paper, with D = U = rho = 1."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.simulate.spectral import SpectralSolver

NU = 1 / 200
RADIUS = 0.5
WINDOW = ((-3.0, 8.0), (-3.0, 3.0))
POINTS = 9957
_SIZE = (24.0, 18.0)
_CENTER = (8.0, 9.0)
_FRAME_RATE = 4
_COARSE_CELLS = 8
_COARSE_SPIN_UP, _SPIN_UP = 50, 10


@dataclass
class Wake:
    """`frames` at 4 Hz, computed with `cells` across the diameter.

    The cylinder is a force that stops the fluid within it, so its drag and lift are that force's sums. A fringe
    behind the window restores the free stream.
    """

    frames: int = 200
    cells: int = 24

    def __post_init__(self) -> None:
        if not (2 <= self.frames <= 10_000 and _COARSE_CELLS <= self.cells <= 64):
            raise HiddenflowError(f"a wake needs 2 to 10,000 frames and {_COARSE_CELLS} to 64 cells")

    def record(self) -> dict[str, np.ndarray]:
        """t, the fields x, y, u, v, p shaped (t, point), and the force on the cylinder, `drag` and `lift`."""
        coarse, fine = _Tunnel(_COARSE_CELLS), _Tunnel(self.cells)
        spin_up = range(-_COARSE_SPIN_UP * _FRAME_RATE, 1)
        shedding = next(coarse.solver.frames(coarse.kicked(), spin_up, _FRAME_RATE, coarse.substeps))[:2]
        state = fine.solver.to_modes(coarse.solver.on_grid(shedding, fine.solver.axes).transpose(0, 2, 1))
        points = sample_points()
        nodes = ((points + _CENTER) * 2 * self.cells).T
        samples, forces = [], []
        for modes in fine.solver.frames(state, range(-_SPIN_UP * _FRAME_RATE, self.frames), _FRAME_RATE, fine.substeps):
            samples.append([ndimage.map_coordinates(_doubled(each, fine.solver.shape), nodes) for each in modes])
            forces.append((fine.body * fine.solver.to_fields(modes[:2])).sum(axis=(1, 2)) / self.cells**2)
        x, y = (np.tile(column, (self.frames, 1)) for column in points.T)
        arrays = {"t": np.arange(self.frames) / _FRAME_RATE, "x": x, "y": y}
        arrays |= dict(zip("uvp", np.stack(samples, axis=1), strict=True))
        return arrays | dict(zip(("drag", "lift"), np.transpose(forces), strict=True))


def sample_points() -> np.ndarray:
    """Fixed points of the window, denser near the body and in its wake."""
    from scipy.stats import qmc

    candidates = qmc.Halton(3, scramble=False).random(16 * POINTS)
    x, y = qmc.scale(candidates[:, :2], *np.transpose(WINDOW)).T
    gap = np.hypot(x, y) - RADIUS
    density = 0.1 + 0.7 * np.exp(-gap / 0.5) + 0.2 * (x > 0) * np.exp(-((y / 1.5) ** 2))
    return np.column_stack([x, y])[(gap > 0) & (candidates[:, 2] < density)][:POINTS]


class _Tunnel:
    """The solver at one resolution, with the cylinder and the fringe as its forcing."""

    def __init__(self, cells: int) -> None:
        shape = tuple(round(cells * length) for length in _SIZE)
        self.solver = SpectralSolver(_SIZE, shape, NU, forcing=self._forcing, precision=np.float32)
        self.substeps = math.ceil(1.5 * cells / _FRAME_RATE)
        grid = np.meshgrid(*self.solver.axes, indexing="ij")
        self.x, self.y = (axis - center for axis, center in zip(grid, _CENTER, strict=True))
        braking = 1.5 * _FRAME_RATE * self.substeps  # as fast as the explicit step bears
        edge = (np.hypot(self.x, self.y) - RADIUS) * cells + 0.75  # the force's smooth rim stops the fluid too
        self.body = (braking * (1 - np.tanh(2 * edge)) / 2).astype(np.float32)
        self.fringe = (5 * np.exp(-(((self.x - 13) / 1.2) ** 2))).astype(np.float32)
        self.damping = -self.body - self.fringe

    def kicked(self) -> np.ndarray:
        """The free stream with a vortex behind the body, which starts the shedding."""
        swirl = np.exp(-((self.x - 1.5) ** 2) - self.y**2)
        return self.solver.to_modes(np.array([1 - self.y * swirl, (self.x - 1.5) * swirl]))

    def _forcing(self, t: float, fields: np.ndarray) -> np.ndarray:
        rate = self.damping * fields
        rate[0] += self.fringe
        return rate


def _doubled(modes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A field on a grid twice as fine, on which a cubic spline is accurate."""
    half = len(modes) // 2
    padded = np.concatenate([modes[:half], np.zeros_like(modes), modes[half:]])
    return 4 * fft.irfftn(padded, [2 * n for n in shape])
