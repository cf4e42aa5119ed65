"""What an export covers: its format, quantities and times, and its grid or probe points."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.files import require_empty, require_space, unused
from hiddenflow.data.record import spread_evenly
from hiddenflow.geometry import Box
from hiddenflow.output.array_files import write_matlab, write_netcdf
from hiddenflow.output.lattice import Lattice
from hiddenflow.output.sampling import Sampler, Series
from hiddenflow.output.text_files import write_csv, write_probes, write_tecplot
from hiddenflow.results.analysis.quadrature import sampling_times, section
from hiddenflow.results.run import Run

_DEFAULT_NODES = 2**18
_DEFAULT_SAMPLES = 2**21
_DEFAULT_FRAMES = 100
_MAX_NODES = 2**31
_MAX_FRAMES = 10**7


def _write_vtk(series: Series, folder: Path) -> Path:
    from hiddenflow.output.vtk_series import VTKInferencer

    return VTKInferencer(series).write(folder)


# Each writer, and about how many bytes it needs for a value.
_FORMATS: dict[str, tuple[Callable[[Series, Path], Path], int]] = {
    **{"vtk": (_write_vtk, 4), "netcdf": (write_netcdf, 4), "matlab": (write_matlab, 8)},
    **{"tecplot": (write_tecplot, 14), "csv": (write_csv, 14)},
}


def export(
    run: Run,
    folder: str | Path | None = None,
    *,
    format: str = "vtk",
    quantities: Collection[str] | None = None,
    mean: bool = False,
    revolve: bool = False,
    refine: float | None = None,
    times: Sequence[float] | None = None,
    frames: int | None = None,
    plane: Mapping[str, float] | None = None,
    probes: Sequence[Sequence[float]] | None = None,
) -> Path:
    """Write into `folder`, by default a new one inside the run, and return the file to open."""
    if format not in _FORMATS:
        raise HiddenflowError(f"the format must be one of {', '.join(_FORMATS)}, not {format}")
    if probes is not None and (refine is not None or plane or format not in ("vtk", "csv")):
        raise HiddenflowError("probes are points, written as CSV; they take no refinement, plane or other format")
    if mean and quantities:
        raise HiddenflowError("a mean holds the fields and the Reynolds stresses, and no other quantities")
    if revolve and not run.domain.is_round:
        raise HiddenflowError("only a run with geometry.axisymmetric=true can be revolved")
    chosen = _chosen_times(run, times, frames)
    sampler = Sampler(run, run.check_quantities(quantities), sampling_times(run, chosen) if mean else None, revolve)
    chosen = np.empty(0) if mean else chosen
    target = unused(run.path / "export") if folder is None else require_empty(Path(folder), "choose another folder")
    if probes is not None:
        if not len(probes) or any(len(probe) != len(sampler.space) or not np.isfinite(probe).all() for probe in probes):
            raise HiddenflowError(f"each probe needs a value for {', '.join(sampler.space)}")
        with _all_or_nothing(target):
            return write_probes(sampler, target, np.array(probes, float), run.times if chosen is None else chosen)

    lattice = _lattice(sampler, refine, plane or {})
    if chosen is None:
        count = min(_DEFAULT_FRAMES, max(2, _DEFAULT_SAMPLES // lattice.size))
        chosen = spread_evenly(run.times, count)
    series, (write, width) = Series(sampler, lattice, chosen), _FORMATS[format]
    frame_bytes = width * lattice.size * (len(series.example()) + len(sampler.space))
    require_space(target, frame_bytes * (len(series.frame_times) + 1))  # one frame may be staged
    with _all_or_nothing(target):
        return write(series, target)


@contextmanager
def _all_or_nothing(folder: Path) -> Iterator[None]:
    """`folder` is empty, so the files with an export's names are this one's."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for path in folder.iterdir():
            if re.fullmatch(r"fields(_\d+\.vti|\.(pvd|nc|mat|dat|csv))|probes\.csv", path.name):
                path.unlink()
        raise


def _chosen_times(run: Run, times: Sequence[float] | None, frames: int | None) -> np.ndarray | None:
    if times is None and frames is None:
        return None
    if not len(run.times):
        raise HiddenflowError("this run has no time axis, so it takes neither times nor frames")
    if times is not None and frames is not None:
        raise HiddenflowError("give times or a number of frames, not both")
    if frames is not None and frames > _MAX_FRAMES:
        raise HiddenflowError(f"an export may have {_MAX_FRAMES:,} frames, not {frames:,}")
    chosen = np.linspace(run.times[0], run.times[-1], max(frames, 0)) if frames is not None else np.array(times, float)
    if not len(chosen) or not np.isfinite(chosen).all():
        raise HiddenflowError("an export needs at least one time, and finite ones")
    return np.unique(chosen)


def _lattice(sampler: Sampler, refine: float | None, plane: Mapping[str, float]) -> Lattice:
    box, spacing = sampler.run.domain.box, sampler.run.spacing
    if sampler.revolves:
        (_, bottom), (radius, top) = box.lower, box.upper
        box, spacing = Box(np.array([-radius, bottom, -radius]), np.array([radius, top, radius])), spacing[[0, 1, 0]]
    for axis, position in plane.items():
        box = section(box, sampler.space, axis, position)
    lower, upper = box.lower, box.upper
    cells = (upper - lower) / spacing
    if refine is None:
        refine = min(1.0, (_DEFAULT_NODES / math.prod(cells + 1)) ** (1 / max(1, int(np.count_nonzero(cells)))))
    if not 0 < refine < math.inf:
        raise HiddenflowError(f"refine must be a positive number, not {refine}")
    if math.prod(cells * refine + 1) > _MAX_NODES:
        raise HiddenflowError(f"refine={refine:g} gives more than {_MAX_NODES:,} points a frame")
    return Lattice(lower, upper, [max(1, round(n * refine)) + 1 if n else 1 for n in cells])
