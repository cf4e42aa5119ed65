"""Text: CSV on a lattice or at probes, and Tecplot ASCII."""

from pathlib import Path
from typing import IO

import numpy as np

from hiddenflow.output.sampling import CHUNK, Arrays, Sampler, Series
from hiddenflow.results.run import Run


def write_csv(series: Series, folder: Path) -> Path:
    with (folder / "fields.csv").open("w", encoding="utf-8") as file:
        clock = ["t"] if len(series.times) else []
        print(*_labels(series.run, [*clock, *series.sampler.space, *series.example()]), sep=",", file=file)
        for time in series.frame_times:
            for _, positions, arrays in series.chunks(time):
                _write_rows(file, [np.full(len(positions), time)] * len(clock) + list(positions.T), arrays, ",")
    return folder / "fields.csv"


def write_tecplot(series: Series, folder: Path) -> Path:
    """One ordered zone in point packing for each time. Tecplot has no NaN, so solids hold 0 where `valid` is 0."""
    sizes = ", ".join(f"{index}={count}" for index, count in zip("IJK", series.lattice.counts, strict=False))
    with (folder / "fields.dat").open("w", encoding="utf-8") as file:
        labels = _labels(series.run, [*series.sampler.space, *series.example()])
        print('TITLE = "hiddenflow"\nVARIABLES =', ", ".join(f'"{label}"' for label in labels), file=file)
        for number, time in enumerate(series.frame_times):
            clock = f", STRANDID=1, SOLUTIONTIME={time!r}" if len(series.times) else ""
            print(f'ZONE T="frame {number}", {sizes}, DATAPACKING=POINT{clock}', file=file)
            for _, positions, arrays in series.chunks(time):
                _write_rows(file, list(positions.T), {name: np.nan_to_num(a) for name, a in arrays.items()}, " ")
    return folder / "fields.dat"


def write_probes(sampler: Sampler, folder: Path, positions: np.ndarray, times: np.ndarray) -> Path:
    """One row for each probe and time."""
    per_probe = max(1, len(times))
    rows = len(positions) * per_probe
    with (folder / "probes.csv").open("w", encoding="utf-8") as file:
        for start in range(0, rows, CHUNK):
            probe, frame = np.divmod(np.arange(start, min(start + CHUNK, rows)), per_probe)
            coordinates = {"probe": probe} | ({"t": times[frame]} if len(times) else {})
            coordinates |= dict(zip(sampler.space, positions[probe].T, strict=True))
            arrays = sampler(coordinates.get("t", np.nan), positions[probe])
            if not start:
                print(*coordinates, *arrays, sep=",", file=file)
            _write_rows(file, list(coordinates.values()), arrays, ",")
    return folder / "probes.csv"


def _labels(run: Run, names: list[str]) -> list[str]:
    return [f"{name} [{unit}]" if (unit := run.unit(name)) else name for name in names]


def _write_rows(file: IO[str], coordinates: list[np.ndarray], arrays: Arrays, delimiter: str) -> None:
    row = delimiter.join(["%.15g"] * len(coordinates) + ["%.8g"] * len(arrays)) + "\n"
    table = np.column_stack([*coordinates, *arrays.values()])
    file.write(row * len(table) % tuple(table.ravel().tolist()))
