"""The quantities that an export holds, frame by frame."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hiddenflow.base.names import SPACE
from hiddenflow.output.lattice import Lattice
from hiddenflow.output.revolving import meridional, revolved
from hiddenflow.results.analysis.quadrature import at_time
from hiddenflow.results.analysis.statistics import time_statistics
from hiddenflow.results.run import Run

CHUNK = 2**15
_BYTES_IN_MEMORY = 2**23
Arrays = dict[str, np.ndarray]


@dataclass
class Sampler:
    """Gives the fields and `quantities` or, with `averaged_over`, their statistics over those times.

    With `revolves`, a round run is sampled in a volume around its axis, with Cartesian components.
    """

    run: Run
    quantities: list[str]
    averaged_over: np.ndarray | None = None
    revolves: bool = False

    @property
    def space(self) -> list[str]:
        return list(SPACE) if self.revolves else self.run.system.space

    def in_solid(self, positions: np.ndarray) -> np.ndarray:
        return self.run.domain.in_solid(meridional(positions) if self.revolves else positions)

    def __call__(self, time: float | np.ndarray, positions: np.ndarray) -> Arrays:
        """Solids hold NaN, and an approximate pressure says so in its name."""
        run, own = self.run, meridional(positions) if self.revolves else positions
        if self.averaged_over is None:
            found = run.diagnose(at_time(run, time, own), self.quantities)
        else:
            found = time_statistics(run, own, self.averaged_over)
        if self.revolves:
            found = revolved(found, positions)
        if run.domain.solids:
            solid = self.in_solid(positions)
            found |= {name: np.where(solid, np.nan, values) for name, values in found.items() if values.dtype != bool}
        return {
            f"{name}_approximate" if name in run.physics.scope.approximate else name: a for name, a in found.items()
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
        return dict(reversed(list(zip(self.sampler.space, self.lattice.axes, strict=True))))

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
