"""Choose the measurements that a fit is checked on and not given."""

import numpy as np

from hiddenflow.measurements.container import Measurements

_BLOCK_SHARE = 0.04
_BLOCK_SPACINGS = 4
_FRAMES_PER_HELD_FRAME = 60
_MIN_SAMPLES = 500
_MIN_FRAMES = 20


def hold_out(data: Measurements, index: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which of the samples at `index` to hold out: blocks and whole frames, as neighbours share their errors.

    The second row marks those in whole frames.
    """
    if len(index) < _MIN_SAMPLES:
        return np.zeros((2, len(index)), bool)
    points = data.points(index)
    positions = points[:, -len(data.space) :]
    frames = max(1, len(data.times))
    frame = np.searchsorted(data.times, points[:, 0]) if "t" in data.coords else np.zeros(len(index), int)
    per_frame = data.measured.sum() / frames
    across = max(1, round(per_frame ** (1 / len(data.space)) / _BLOCK_SPACINGS))
    if frames * across ** len(data.space) < _MIN_SAMPLES:
        across = int(np.ceil((_MIN_SAMPLES / frames) ** (1 / len(data.space))))
    cells = ((positions - positions.min(axis=0)) / np.ptp(positions, axis=0) * across * (1 - 1e-6)).astype(int)
    held_blocks = rng.random((frames, *[across] * len(data.space))) < _BLOCK_SHARE
    held_frames = np.zeros(frames, bool)
    held_frames[min(frames, _FRAMES_PER_HELD_FRAME) // 2 : -2 : _FRAMES_PER_HELD_FRAME] = frames >= _MIN_FRAMES
    return np.array([held_blocks[(frame, *cells.T)] | held_frames[frame], held_frames[frame]])
