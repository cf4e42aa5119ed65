"""The quantities that an export holds, frame by frame."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hiddenflow.analysis.quadrature import at_time
from hiddenflow.analysis.statistics import time_statistics
from hiddenflow.output.lattice import Lattice
from hiddenflow.run.result import Run

CHUNK = 2**15
_BYTES_IN_MEMORY = 2**23
Arrays = dict[str, np.ndarray]


@dataclass
class Sampler:
    """Gives the fields and `quantities` or, with `averaged_over`, their statistics over those times."""

    run: Run
    quantities: list[str]
    averaged_over: np.ndarray | None = None

    def __call__(self, time: float | np.ndarray, positions: np.ndarray) -> Arrays:
        """Solids hold NaN, and an approximate pressure says so in its name."""
        run = self.run
        if self.averaged_over is None:
            found = run.diagnose(at_time(run, time, positions), self.quantities)
        else:
            found = time_statistics(run, positions, self.averaged_over)
        if run.domain.solids:
            solid = run.domain.in_solid(positions)
            found |= {name: np.where(solid, np.nan, values) for name, values in found.items() if values.dtype != bool}
        return {
            name + "_approximate" * (name == "p" and run.regime.approximate_pressure): a for name, a in found.items()
        }


@dataclass
class Series:
    """A run on a lattice at `times`. One without a time axis has no times, and one frame."""

    sampler: Sampler
    lattice: Lattice
    times: np.ndarray

    @property
    def run(self) -> Run:
        return self.sampler.run

    @property
    def frame_times(self) -> list[float]:
        return self.times.tolist() or [np.nan]

    @property
    def axes(self) -> Arrays:
        """In the order of a frame's dimensions: ([z,] y, x)."""
        return dict(reversed(list(zip(self.run.system.space, self.lattice.axes, strict=True))))

    def example(self) -> Arrays:
        """The arrays at one point."""
        return next(self.chunks(self.frame_times[0], 1))[2]

    def chunks(self, time: float, size: int | None = None) -> Iterator[tuple[slice, np.ndarray, Arrays]]:
        """Runs of nodes, their positions, and the arrays there in the types that files hold."""
        for start in range(0, self.lattice.size, size := size or CHUNK):
            positions = self.lattice.positions(start, start + size)
            found = self.sampler(time, positions)
            typed = {name: a.astype(np.uint8 if a.dtype == bool else np.float32) for name, a in found.items()}
            yield slice(start, start + len(positions)), positions, typed


def allocate(shape: tuple[int, ...], dtype: np.dtype, scratch: Path) -> np.ndarray:
    """An array in memory or, if it is large, in a temporary file."""
    if np.prod(shape) * dtype.itemsize <= _BYTES_IN_MEMORY:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile(dir=scratch) as file:
        return np.memmap(file, dtype, "w+", shape=shape)
