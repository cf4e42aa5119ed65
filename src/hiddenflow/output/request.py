"""What an export covers: its times, and its grid or probe points."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.output.lattice import Lattice
from hiddenflow.output.probes import write_probes
from hiddenflow.run.folders import require_empty, unused
from hiddenflow.run.result import Run

_DEFAULT_NODES = 2**18
_DEFAULT_SAMPLES = 2**21
_DEFAULT_FRAMES = 100
_MAX_NODES = 2**31


def export(
    run: Run,
    folder: str | Path | None = None,
    *,
    refine: float | None = None,
    times: Sequence[float] | None = None,
    frames: int | None = None,
    plane: Mapping[str, float] | None = None,
    probes: Sequence[Sequence[float]] | None = None,
) -> Path:
    """Write into `folder`, by default a new one inside the run, and return the file to open."""
    if probes is not None and (refine is not None or plane):
        raise HiddenflowError("probes are points; they take neither a refinement nor a plane")
    chosen = _chosen_times(run, times, frames)
    target = unused(run.path / "export") if folder is None else require_empty(Path(folder), "choose another folder")
    if probes is not None:
        if not len(probes) or any(len(probe) != run.domain.dim or not np.isfinite(probe).all() for probe in probes):
            raise HiddenflowError(f"each probe needs a value for {', '.join(run.system.space)}")
        return write_probes(run, target, np.array(probes, float), run.times if chosen is None else chosen)

    from hiddenflow.output.vtk_series import VTKInferencer

    lattice = _lattice(run, refine, plane or {})
    if chosen is None:
        count = min(len(run.times), _DEFAULT_FRAMES, max(2, _DEFAULT_SAMPLES // lattice.size))
        chosen = run.times[np.linspace(0, len(run.times) - 1, count).round().astype(int)]
    return VTKInferencer(run, lattice).write(target, chosen)


def _chosen_times(run: Run, times: Sequence[float] | None, frames: int | None) -> np.ndarray | None:
    if times is None and frames is None:
        return None
    if not len(run.times):
        raise HiddenflowError("this run has no time axis, so it takes neither times nor frames")
    if times is not None and frames is not None:
        raise HiddenflowError("give times or a number of frames, not both")
    chosen = np.linspace(run.times[0], run.times[-1], max(frames, 0)) if frames is not None else np.array(times, float)
    if not len(chosen) or not np.isfinite(chosen).all():
        raise HiddenflowError("an export needs at least one time, and finite ones")
    return np.unique(chosen)


def _lattice(run: Run, refine: float | None, plane: Mapping[str, float]) -> Lattice:
    box = run.domain.box
    lower, upper = box.lower.copy(), box.upper.copy()
    for axis, position in plane.items():
        if axis not in run.system.space:
            raise HiddenflowError(f"a plane lies across one of {', '.join(run.system.space)}, not {axis}")
        i = run.system.space.index(axis)
        if not lower[i] <= position <= upper[i]:
            raise HiddenflowError(f"{axis}={position} is outside the domain, {lower[i]:g} to {upper[i]:g}")
        lower[i] = upper[i] = position
    cells = (upper - lower) / run.spacing
    if refine is None:
        refine = min(1.0, (_DEFAULT_NODES / math.prod(cells + 1)) ** (1 / max(1, int(np.count_nonzero(cells)))))
    if not 0 < refine < math.inf:
        raise HiddenflowError(f"refine must be a positive number, not {refine}")
    if math.prod(cells * refine + 1) > _MAX_NODES:
        raise HiddenflowError(f"refine={refine:g} gives more than {_MAX_NODES:,} points a frame")
    return Lattice(lower, upper, [max(1, round(n * refine)) + 1 if n else 1 for n in cells])
