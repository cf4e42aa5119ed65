"""Compare a run with a known flow."""

from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data import Measurements, read
from hiddenflow.data.record import spread_evenly
from hiddenflow.results.run import Run

_FRAMES = 12
_PLUME_EXCESS = 1.0


def score(run: Run, truth: Any, ambient: float | None = None) -> dict[str, float]:
    """Relative L2 errors in percent against `truth`, a grid or scattered points, on at most 12 evenly spaced frames.

    Velocity is scored as a vector, pressure less its mean in each frame, and temperature as the excess over `ambient`.
    With `ambient`, the `plume_` errors cover the points that are more than 1 K above it.
    """
    known = read(truth)
    if known.axes != run.system.axes:
        raise HiddenflowError(f"the truth must be a function of {', '.join(run.system.axes)}")
    index, frames = _picked(known)
    found = run.predict(**dict(zip(known.axes, known.points(index).T, strict=True)))
    true = {name: values.ravel()[index] for name, values in known.fields.items()}
    pairs = {name: np.stack([found[name], true[name]]) for name in true if name in found}
    if not pairs:
        raise HiddenflowError(f"the truth has none of the run's fields, {', '.join(run.system.fields)}")

    complete = np.isfinite(list(pairs.values())).all(axis=(0, 1))
    regions = {"": complete}
    if ambient is not None and "T" in true:
        regions["plume_"] = complete & (true["T"] > ambient + _PLUME_EXCESS)
    errors = {}
    for prefix, inside in regions.items():
        if set(run.system.velocity) <= set(pairs):
            errors[prefix + "velocity"] = _percent(np.hstack([pairs[name][:, inside] for name in run.system.velocity]))
        if "p" in pairs:
            centered = [_less_means(each[inside], frames[inside]) for each in pairs["p"]]
            errors[prefix + "pressure"] = _percent(np.array(centered))
    if ambient is not None and "T" in pairs:
        errors["temperature"] = _percent(pairs["T"][:, complete] - ambient)
    return errors


def _picked(known: Measurements) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the samples to score, and a number for each one's frame."""
    if not len(known.times):
        return np.arange(known.size), np.zeros(known.size, int)
    times = spread_evenly(known.times, _FRAMES)
    is_picked = np.isin(known.coords["t"], times)
    index = np.flatnonzero(np.repeat(is_picked, known.size // len(is_picked)))
    return index, np.searchsorted(times, known.points(index)[:, 0])


def _less_means(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    return values - (np.bincount(frames, values) / np.bincount(frames).clip(1))[frames]


def _percent(pair: np.ndarray) -> float:
    found, true = pair
    return float(100 * np.linalg.norm(found - true) / np.linalg.norm(true))
