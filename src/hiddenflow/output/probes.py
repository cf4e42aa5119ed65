"""Time series at fixed points, as a table."""

from pathlib import Path

import numpy as np

from hiddenflow.output.sampling import CHUNK, sample
from hiddenflow.run.result import Run


def write_probes(run: Run, folder: Path, positions: np.ndarray, times: np.ndarray) -> Path:
    """One row for each probe and time."""
    import pandas as pd

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "probes.csv"
    per_probe = max(1, len(times))
    rows = len(positions) * per_probe
    for start in range(0, rows, CHUNK):
        probe, frame = np.divmod(np.arange(start, min(start + CHUNK, rows)), per_probe)
        when = {"t": times[frame]} if len(times) else {}
        where = dict(zip(run.system.space, positions[probe].T, strict=True))
        table = pd.DataFrame({"probe": probe} | when | where | sample(run, when.get("t"), positions[probe]))
        table.astype({"valid": int}).to_csv(path, mode="a", header=not start, index=False)
    return path
