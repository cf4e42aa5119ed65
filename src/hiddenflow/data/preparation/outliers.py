"""Reject spurious vectors on a grid by the normalised median test of Westerweel and Scarano (2005)."""

import itertools
from typing import Any

import numpy as np

from hiddenflow.data import Measurements

_THRESHOLD = 2.0  # theirs; lower rejects true vectors in strong gradients
_NOISE_FLOOR = 0.02  # of the peak speed: their 0.1 pixel, at a displacement of 5
_FEWEST_NEIGHBOURS = 4  # the median of fewer is no guide
_CHUNK = 2**20


def reject_outliers(data: Measurements, noise: float = 0.0) -> Measurements:
    """`noise` is the least that the vectors are taken to have."""
    if not data.gridded or not data.velocity:
        return data
    nodes = [len(data.coords[axis]) for axis in data.extended[::-1]]
    components = [data.fields[name].reshape(-1, *nodes) for name in data.velocity]
    step = max(1, _CHUNK // components[0][0].size)
    chunks = (np.stack([each[i : i + step] for each in components]) for i in range(0, len(components[0]), step))
    spurious = np.concatenate([_spurious(chunk, noise) for chunk in chunks]).reshape(data.shape)
    fields = {name: np.where(spurious, np.nan, data.fields[name]) for name in data.velocity if spurious.any()}
    checked = Measurements(data.coords, data.fields | fields, data.std, data.origin)
    return checked.noting(rejected=data.origin.rejected + int(spurious.sum()))


def _spurious(velocity: np.ndarray, noise: float) -> np.ndarray:
    """For vectors (component, frame, [z,] y, x).

    Distances are between whole vectors. Around a vortex's core each component alone has a crest, which the test would
    reject, but there the other one varies. A vector that lies midway between two opposite neighbours is kept whatever
    the median says. That spares the ridge of a thin jet, and the steep edge of the view.
    """
    dim, shape = velocity.ndim - 2, velocity.shape[2:]
    speeds = np.sqrt(np.nansum(velocity**2, axis=0)).reshape(velocity.shape[1], -1)
    peaks = np.quantile(speeds[:, :: 1 + speeds.shape[1] // 5000], 0.99, axis=1)
    floor = np.maximum(_NOISE_FLOOR * peaks, noise).astype(velocity.dtype)
    padded: Any = np.pad(velocity, [(0, 0), (0, 0), *[(1, 1)] * dim], "edge")
    offsets = [offset for offset in itertools.product(range(3), repeat=dim) if offset != (1,) * dim]
    neighbours = [padded[..., *(slice(o, o + n) for o, n in zip(offset, shape, strict=True))] for offset in offsets]

    roughness = np.full(velocity.shape[1:], np.nan, velocity.dtype)
    for one, opposite in zip(neighbours[: len(offsets) // 2], neighbours[::-1], strict=False):
        np.fmin(roughness, np.abs(velocity - (one + opposite) / 2).max(axis=0), out=roughness)
    suspects: Any = np.nonzero(roughness > _THRESHOLD * floor.reshape(-1, *[1] * dim))

    around = np.stack([each[:, *suspects] for each in neighbours], axis=-1)
    median = _median(around)
    allowed = _THRESHOLD * (_median(np.linalg.norm(around - median[..., None], axis=0)) + floor[suspects[0]])
    is_far = (np.linalg.norm(velocity[:, *suspects] - median, axis=0) > allowed) & (roughness[suspects] > allowed)
    spurious = np.zeros(roughness.shape, bool)
    spurious[suspects] = is_far & (np.isfinite(around[0]).sum(axis=-1) >= _FEWEST_NEIGHBOURS)
    return spurious


def _median(values: np.ndarray) -> np.ndarray:
    """Along the last axis, without the NaNs; far quicker than `nanmedian` on short rows."""
    ordered, count = np.sort(values), np.isfinite(values).sum(axis=-1, keepdims=True)
    return (np.take_along_axis(ordered, (count - 1) // 2, -1) + np.take_along_axis(ordered, count // 2, -1))[..., 0] / 2
