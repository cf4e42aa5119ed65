"""A file's own times: clocks written as text, and times that no longer tell its frames apart."""

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.arrays import LOST_DIGITS, Arrays
from hiddenflow.data.container import Measurements


def from_text(values: np.ndarray) -> np.ndarray:
    """ISO dates as dates and hh:mm:ss as durations. Anything else stays as it is."""
    if values.dtype.kind not in "OU" or not all(isinstance(cell, str) and ":" in cell for cell in values.flat):
        return values
    import pandas as pd

    cells = pd.Series(values.ravel()).str.replace(",", ".")
    if not cells.str.fullmatch(r"\d?\d:\d\d:\d\d(\.\d+)?").all():
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        return values if dates.isna().any() else dates.dt.tz_localize(None).to_numpy().reshape(values.shape)
    durations = pd.to_timedelta(cells).to_numpy()
    if np.diff(np.sort(durations)).max(initial=0) > np.timedelta64(12, "h"):
        raise HiddenflowError("the times of day may pass midnight; write the dates with them")
    return durations.reshape(values.shape)


def require_a_time_each(times: np.ndarray, frames: np.ndarray) -> None:
    if times.shape == frames.shape and frames.dtype.kind in "fiu" and 1 < len(np.unique(frames)) < times.size:
        count, distinct = len(np.unique(frames)), len(np.unique(times))
        if distinct < count:
            raise HiddenflowError(f"its {count} frames have only {distinct} different times; {LOST_DIGITS}")


def frames_of_repeats(arrays: Arrays) -> np.ndarray | None:
    """Frame numbers for a table with no times that runs through the same points again and again."""
    x, y = arrays["x"], arrays["y"]
    if x.ndim != 1 or any(values.shape != x.shape for values in arrays.values()):
        return None
    axes = [arrays[axis] for axis in "xyz" if axis in arrays]
    starts = np.flatnonzero(np.logical_and.reduce([axis == axis[0] for axis in axes]))
    if len(starts) < 2 or (period := starts[1]) < 4 or len(y) % period:
        return None
    repeats = {name: np.array_equal(a[period:], a[:-period], equal_nan=True) for name, a in arrays.items()}
    is_series = all(repeats[axis] for axis in "xyz" if axis in arrays) and not all(repeats.values())
    return np.arange(len(x)) // period if is_series else None


def require_distinct_frames(data: Measurements) -> None:
    """Refuse scattered data in which, at some time, most points have several values."""
    if data.gridded:
        return
    columns = [data.coords[axis] for axis in data.axes]
    keys = np.add.reduce([(each - each.min()) / (np.ptp(each) or 1) * np.e**i for i, each in enumerate(columns)])
    if np.diff(np.sort(keys)).all():
        return
    values = np.nan_to_num(sum(data.fields.values()))
    order = np.lexsort([values, keys])
    again = order[1:][(np.diff(keys[order]) == 0) & (np.diff(values[order]) != 0)]
    frame = np.searchsorted(data.times, data.coords["t"]) if len(data.times) else np.zeros(data.size, int)
    sizes = np.bincount(frame)
    is_merged = (np.bincount(frame[again], minlength=len(sizes)) > sizes / 3) & (sizes >= 8)
    if is_merged.any() and len(data.times):
        time = data.times[is_merged.argmax()]
        raise HiddenflowError(f"most points have several values at t = {time:.15g}; {LOST_DIGITS}")
    if is_merged.any():
        raise HiddenflowError(
            "most points have several values, and no time tells them apart; name its column by data.columns.t=NAME, "
            "or set data.steady=true if they are samples of a steady flow"
        )
