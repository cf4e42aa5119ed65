"""A 2-D plume of air above a swaying heater, as BOS would see it."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hiddenflow.configure import configure
from hiddenflow.errors import HiddenflowError
from hiddenflow.run.folders import require_empty
from hiddenflow.simulate.spectral import SpectralSolver

_SIZE = (0.12, 0.16)
_WINDOW = ((0.03, 0.09), (0.04, 0.12))
_SPONGE_RATE = 80.0
_SPIN_UP = 1.2
_SWAY_HZ = 1.3
_FRAME_RATE = 50


@dataclass
class Plume:
    """Heaters `sources` (x in metres from the middle) hold the air near them about `excess` kelvin above ambient.

    They lie below the recorded window, and the box's periodic seam is damped outside it, so the equations hold
    unforced in all that is recorded.
    """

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
        air = configure(["case=bos", "fluid=air"]).fluid
        assert air.nu and air.alpha and air.beta and air.rho and air.ambient
        self.rho, self.ambient = air.rho, air.ambient
        buoyancy = tuple(-air.beta * g for g in air.gravity)
        shape = (self.cells, 2 * round(self.cells * _SIZE[1] / _SIZE[0] / 2))
        self.solver = SpectralSolver(_SIZE, shape, air.nu, air.alpha, buoyancy, self._forcing)
        self.x, self.y = np.meshgrid(*self.solver.axes, indexing="ij", sparse=True)
        self.sponge = _SPONGE_RATE * np.exp(
            -((((self.y - 0.15 + _SIZE[1] / 2) % _SIZE[1] - _SIZE[1] / 2) / 0.011) ** 2)
        )

    @property
    def rayleigh(self) -> float:
        """Based on the window's height."""
        solver = self.solver
        return solver.buoyancy[1] * self.excess * (_WINDOW[1][1] - _WINDOW[1][0]) ** 3 / (solver.nu * solver.alpha)

    def record(self) -> dict[str, np.ndarray]:
        """The axes t, y, x and the fields u, v, p, T shaped (t, y, x), in SI units."""
        solver = self.solver
        fastest = 1.5 * math.sqrt(solver.buoyancy[1] * self.excess * _SIZE[1])
        substeps = max(2, math.ceil(fastest / _FRAME_RATE / solver.axes[0][1]))
        dt = 1 / (_FRAME_RATE * substeps)
        x, y = (
            (low - 1e-9 <= axis) & (axis <= high + 1e-9) for axis, (low, high) in zip(solver.axes, _WINDOW, strict=True)
        )
        state = solver.to_modes(np.zeros((3, *solver.shape)))
        frames = []
        for frame in range(-round(_SPIN_UP * _FRAME_RATE), self.frames):
            if frame >= 0:
                fields = np.array([*solver.to_fields(state), solver.pressure(state, frame / _FRAME_RATE)])
                frames.append(fields[:, x][:, :, y].transpose(0, 2, 1))
            for step in range(substeps):
                state = solver.advance(state, frame / _FRAME_RATE + step * dt, dt)
        u, v, excess, pressure = np.stack(frames, axis=1)
        axes = {
            "t": np.arange(self.frames) / _FRAME_RATE,
            "y": solver.axes[1][y],
            "x": solver.axes[0][x] - _SIZE[0] / 2,
        }
        recorded = {"u": u, "v": v, "p": self.rho * pressure, "T": self.ambient + excess}
        return axes | {name: values.astype(np.float32) for name, values in recorded.items()}

    def _forcing(self, t: float, fields: np.ndarray) -> np.ndarray:
        rate = -self.sponge * fields
        for number, position in enumerate(self.sources):
            center = _SIZE[0] / 2 + position + 0.004 * math.sin(2 * math.pi * _SWAY_HZ * t + 2 * number)
            heater = np.exp(-(((self.x - center) / self.width) ** 2)) * np.exp(-(((self.y - 0.02) / self.width) ** 2))
            rate[-1] += 30 * heater * (self.excess - fields[-1])
        return rate


def write_plume(plume: Plume, folder: Path, noise: float = 0.0, seed: int = 0) -> None:
    """Write `temperature.npz`, with Gaussian noise of `noise` kelvin, and `truth.npz`."""
    require_empty(folder, "choose another folder")
    if not 0 <= noise < math.inf:
        raise HiddenflowError(f"noise must be 0 or more, not {noise}")
    truth = plume.record()
    measured = truth["T"] + noise * np.random.default_rng(seed).standard_normal(truth["T"].shape, np.float32)
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / "temperature.npz", t=truth["t"], y=truth["y"], x=truth["x"], T=measured)
    np.savez_compressed(folder / "truth.npz", **truth)  # type: ignore[arg-type]
