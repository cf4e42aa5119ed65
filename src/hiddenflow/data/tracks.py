"""Velocity from the positions of tracked particles."""

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import SPACE, VELOCITY
from hiddenflow.data.arrays import LOST_DIGITS, Arrays

_LONGEST_STEP = 2.5  # in usual steps; a track that resumes later is not joined across its gap


def differentiate_tracks(arrays: Arrays) -> Arrays:
    """One sample midway along each step of a `track`, where the difference is of second order."""
    columns = dict(zip(arrays, map(np.ravel, np.broadcast_arrays(*arrays.values())), strict=True))
    is_linked = columns["track"] >= 0  # trackers give -1 to the particles that they could not link
    columns = {name: column[is_linked] for name, column in columns.items()}
    track = columns.pop("track")
    order = np.lexsort([columns["t"], track])
    before, after = order[:-1], order[1:]
    interval = columns["t"][after] - columns["t"][before]
    is_step = track[before] == track[after]
    if not is_step.any():
        raise HiddenflowError("no track has two or more points")
    if not interval[is_step].all():
        number = track[before][is_step & (interval == 0)][0]
        raise HiddenflowError(f"track {number:.15g} has two points at one time; {LOST_DIGITS}")
    is_step &= interval <= _LONGEST_STEP * np.median(interval[is_step])
    before, after = before[is_step], after[is_step]
    samples = {name: (column[before] + column[after]) / 2 for name, column in columns.items()}
    for axis, component in zip(SPACE, VELOCITY, strict=True):
        if axis in columns:
            samples[component] = (columns[axis][after] - columns[axis][before]) / interval[is_step]
    return samples
