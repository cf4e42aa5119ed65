"""Points at which to integrate a run over space and time."""

import numpy as np
from numpy.typing import ArrayLike

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.geometry import Box
from hiddenflow.results.run import Run

_MOST_TIMES = 400


def section(box: Box, space: list[str], axis: str, position: float) -> Box:
    """A box, flattened onto a plane across `axis`."""
    if axis not in space:
        raise HiddenflowError(f"a plane lies across one of {', '.join(space)}, not {axis}")
    i, lower, upper = space.index(axis), box.lower.copy(), box.upper.copy()
    if not lower[i] <= position <= upper[i]:
        raise HiddenflowError(f"{axis}={position} is outside the domain, {lower[i]:g} to {upper[i]:g}")
    lower[i] = upper[i] = position
    return Box(lower, upper)


def midpoints(lower: np.ndarray, upper: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """The centres of `count` cells along each axis that has a length, and the size of one cell."""
    axes = [
        low + (np.arange(count) + 0.5) * (high - low) / count if high > low else [low]
        for low, high in zip(lower, upper, strict=True)
    ]
    positions = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(lower))
    return positions, float(np.prod((upper - lower)[upper > lower] / count))


def sampling_times(run: Run, times: ArrayLike | None) -> np.ndarray:
    """`times`, or else the measured ones, thinned. A run with no time axis has the one time NaN."""
    if not len(run.times):
        return np.array([np.nan])
    return (
        run.times[:: 1 + (len(run.times) - 1) // _MOST_TIMES]
        if times is None
        else np.atleast_1d(np.array(times, float))
    )


def at_time(run: Run, time: float | np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Rows of ([t,] x, y[, z])."""
    return np.column_stack([np.broadcast_to(time, len(positions)), positions]) if len(run.times) else positions
