"""Compare a run with a known flow."""

from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data import read
from hiddenflow.data.record import spread_evenly
from hiddenflow.results.run import Run

_FRAMES = 12
_PLUME_EXCESS = 1.0


def score(run: Run, truth: Any, ambient: float | None = None) -> dict[str, float]:
    """Relative L2 errors in percent against gridded `truth`, on at most 12 evenly spaced frames.

    Velocity is scored as a vector, pressure less its mean in each frame, and temperature as the excess over `ambient`.
    With `ambient`, the `plume_` errors cover the points that are more than 1 K above it.
    """
    known = read(truth)
    if not known.gridded or known.axes != run.system.axes:
        raise HiddenflowError(f"the truth must be a grid of {', '.join(run.system.axes)}")
    coords, true = dict(known.coords), known.fields
    if "t" in coords:
        picked = spread_evenly(np.arange(len(coords["t"])), _FRAMES)
        coords["t"], true = coords["t"][picked], {name: values[picked] for name, values in true.items()}
    frames = len(coords.get("t", [0]))
    found = run.predict(**dict(zip(coords, np.meshgrid(*coords.values(), indexing="ij", sparse=True), strict=True)))
    pairs = {name: np.stack([found[name], true[name]]).reshape(2, frames, -1) for name in true if name in found}
    if not pairs:
        raise HiddenflowError(f"the truth has none of the run's fields, {', '.join(run.system.fields)}")

    complete = np.isfinite(list(pairs.values())).all(axis=(0, 1))
    regions = {"": complete}
    if ambient is not None and "T" in true:
        regions["plume_"] = complete & (true["T"].reshape(frames, -1) > ambient + _PLUME_EXCESS)
    errors = {}
    for prefix, inside in regions.items():
        if set(run.system.velocity) <= set(pairs):
            errors[prefix + "velocity"] = _percent(np.hstack([pairs[name][:, inside] for name in run.system.velocity]))
        if "p" in pairs:
            means = np.where(inside, pairs["p"], 0).sum(2, keepdims=True) / inside.sum(1, keepdims=True).clip(1)
            errors[prefix + "pressure"] = _percent((pairs["p"] - means)[:, inside])
    if ambient is not None and "T" in pairs:
        errors["temperature"] = _percent(pairs["T"][:, complete] - ambient)
    return errors


def _percent(pair: np.ndarray) -> float:
    found, true = pair
    return float(100 * np.linalg.norm(found - true) / np.linalg.norm(true))
