"""Take the offset of each frame out of a scalar's record, as stated or as its quiet places show it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import LEARN
from hiddenflow.data import Measurements, Record
from hiddenflow.data.record import every, spread_evenly
from hiddenflow.instruments.noise import rms

_FEWEST_IN_FRAME = 100  # the offset of a sparser frame would take up the flow's own changes
_FLAT_SHARE = 0.1  # of the nodes; more average the noise better, and take in more of the flow's changes
# More of each would find smaller offsets, and delay every fit.
_PAIRS, _NODES = 12, 2**15
# Looser limits would take a layer that the flow moves or that diffuses, or noise in patches, for offsets.
_FEWEST_PAIRS, _FLATNESS, _AGREEMENT = 4, 0.15, 3.0
_NEGLIGIBLE = 1e-3  # of the scalar's deviation


def has_offset_by_frame(record: Record, is_probe: bool) -> bool:
    """Otherwise one offset is learnt for the whole record."""
    return len(record.times) > 1 and not is_probe and record.frame_size >= _FEWEST_IN_FRAME


def first_offsets(record: Record, name: str, stated: Any, is_probe: bool) -> np.ndarray:
    """One for each frame. Those to be learnt get a first estimate, so that they do not pass for noise."""
    frames = max(1, len(record.times))
    if stated != LEARN:
        if isinstance(stated, list) and len(stated) != frames:
            raise HiddenflowError(f"data.offset has {len(stated)} numbers, for {frames} frames")
        return np.broadcast_to(np.array(stated, float), frames)
    if not has_offset_by_frame(record, is_probe) or not next(record.chunks(record.times)).gridded:
        return np.zeros(frames)
    steps, before = [], None
    for chunk in record.chunks(record.times):
        for frame in chunk.frames(name):
            steps.append(0.0 if before is None else _step(np.squeeze(before), np.squeeze(frame)))
            before = frame if np.isfinite(frame).any() else before
    return np.cumsum(steps) - np.cumsum(steps).mean()


def level_wanders(data: Measurements, name: str) -> bool:
    """Whether the frames differ by one amount in far-apart places that are so flat that no flow could do that."""
    if not data.gridded or len(data.times) <= _FEWEST_PAIRS:
        return False
    frames = every(data, math.ceil((data.size / len(data.times) / _NODES) ** (1 / len(data.extended)))).frames(name)
    halves = []
    for first in spread_evenly(np.arange(len(frames) - 1), _PAIRS):
        changes, flatness = _flat_changes(np.squeeze(frames[first]), np.squeeze(frames[first + 1]))
        if flatness < _FLATNESS and len(changes) > 1:
            halves.append([np.median(half) for half in np.array_split(changes, 2)])
    if len(halves) < _FEWEST_PAIRS:
        return False
    one, other = np.transpose(halves)
    return rms((one + other) / 2) > max(_AGREEMENT * rms((one - other) / 2), _NEGLIGIBLE * float(np.nanstd(frames)))


def _step(before: np.ndarray, after: np.ndarray) -> float:
    changes, _ = _flat_changes(before, after)
    return float(np.median(changes)) if len(changes) else 0.0


def _flat_changes(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, float]:
    """The changes between two frames where they are flattest, since the flow carries nothing there.

    With them comes the slope in those places, over the RMS slope.
    """
    from scipy import ndimage

    from hiddenflow.data.texture import fill_gaps, steepness

    change = after.astype(float) - before
    if not (is_known := np.isfinite(change)).any():
        return np.empty(0), np.inf
    middle = ndimage.gaussian_filter(fill_gaps((before + change / 2)[None]), 2, axes=range(1, change.ndim + 1))
    slopes = ndimage.maximum_filter(steepness(middle, list(map(np.arange, change.shape)))[0], 5)[is_known]
    limit = np.quantile(slopes, _FLAT_SHARE)
    return change[is_known][slopes <= limit], float(np.sqrt(limit / (slopes.mean() or 1)))


def less_offsets(data: Measurements, name: str, times: np.ndarray, offsets: np.ndarray) -> Measurements:
    own = np.interp(data.coords["t"], times, offsets) if len(times) else offsets
    own = own.reshape(-1, *[1] * (len(data.shape) - 1))
    return replace(data, fields=data.fields | {name: (data.fields[name] - own).astype(data.fields[name].dtype)})
