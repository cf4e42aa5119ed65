"""The quantities that every export holds."""

import numpy as np

from hiddenflow.run.result import Run

CHUNK = 2**15


def sample(run: Run, time: float | np.ndarray | None, positions: np.ndarray) -> dict[str, np.ndarray]:
    """`Run.diagnose` at `positions`, with NaN inside solids. `time` is None for a run without a time axis."""
    points = positions if time is None else np.column_stack([np.broadcast_to(time, len(positions)), positions])
    quantities = run.diagnose(points)
    solid = run.domain.in_solid(positions)
    return {name: values if name == "valid" else np.where(solid, np.nan, values) for name, values in quantities.items()}
