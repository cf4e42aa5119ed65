"""What the pattern of a gridded field shows before any fit: its gradients and how fast it moves."""

import numpy as np
from scipy import ndimage

from hiddenflow.data.container import Measurements

_MAX_VALUES = 2**21  # enough for a scale, and quick


def fill_gaps(frames: np.ndarray) -> np.ndarray:
    """Frames (t, ...) with each NaN replaced by a smooth continuation of its surroundings."""
    missing = np.isnan(frames)
    if not missing.any():
        return frames
    filled = frames.copy()
    for frame, gaps in zip(filled, missing, strict=True):
        if gaps.all():
            frame[:] = 0
        elif gaps.any():
            frame[:] = frame[tuple(ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True))]
            for _ in range(8):
                frame[gaps] = ndimage.uniform_filter(frame, 3)[gaps]
    return filled


def steepness(frames: np.ndarray, axes: list[np.ndarray]) -> np.ndarray:
    """The squared spatial gradient of frames (t, ...) on `axes`."""
    return sum(np.gradient(frames, axis, axis=i + 1) ** 2 for i, axis in enumerate(axes))  # type: ignore[return-value]


def apparent_speed(data: Measurements, name: str) -> float:
    """How fast the pattern of a field moves; 0 if the data cannot tell."""
    if len(data.times) < 2:
        return 0.0
    if not data.gridded:
        return float(data.view_size() / np.ptp(data.times)) / 2
    values = data.fields[name]
    count = max(2, _MAX_VALUES // values[0].size)
    frames = ndimage.gaussian_filter(fill_gaps(values[:count] - np.nanmean(values)), 2)
    change = np.mean(np.gradient(frames, data.times[:count], axis=0) ** 2)
    slope = np.mean(steepness(frames, [data.coords[axis] for axis in data.grid_axes[1:]]))
    return float(np.sqrt(change / slope)) if slope else 0.0
