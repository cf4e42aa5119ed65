"""Choose the samples that a fit is given, and those that it is checked on and not given."""

from dataclasses import dataclass

import numpy as np

from hiddenflow.data import Measurements

# Holding out more gives a surer estimate of the noise, and leaves less to fit.
_BLOCK_SHARE = 0.04
_FRAMES_PER_HELD_FRAME = 60
_PROBE_SHARE = 0.15  # a probe has few samples, and they lie close in time
_BLOCK_SPACINGS = 4  # about as far as neighbours share their errors
_MIN_SAMPLES, _MIN_FRAMES = 500, 20  # fewer cannot spare a block, or a frame


@dataclass
class Samples:
    """Measurements in the network's units: a row each, with NaN where a quantity is missing.

    `frames` are their frame numbers, and `variances` those that the user gave, or 0. `in_held_frame` marks the `held`
    samples whose whole frame is held out. `extents` are whatever else an instrument's sight needs to place a sample.
    """

    points: np.ndarray
    frames: np.ndarray
    targets: np.ndarray
    variances: np.ndarray
    extents: np.ndarray
    held: np.ndarray
    in_held_frame: np.ndarray

    @property
    def places(self) -> np.ndarray:
        return np.hstack([self.points, self.extents])

    def __getitem__(self, rows: np.ndarray | slice) -> "Samples":
        return Samples(*(column[rows] for column in vars(self).values()))


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` flat indices in proportion to `weights`, spread as evenly as chance allows."""
    cumulative = np.cumsum(weights, dtype=float)
    return np.searchsorted(cumulative, (np.arange(count) + rng.random(count)) * (cumulative[-1] / count), side="left")


def pick_samples(data: Measurements, interest: np.ndarray | None, count: int, rng: np.random.Generator) -> np.ndarray:
    """Flat indices in random order: `count` in proportion to `interest`, or without that up to four times as many."""
    is_measured = data.measured.ravel()
    if interest is not None:
        return rng.permutation(resample(is_measured * interest.ravel(), count, rng))
    is_few = is_measured.sum() <= 4 * count
    return rng.permutation(np.flatnonzero(is_measured) if is_few else resample(is_measured, 4 * count, rng))


def hold_out(data: Measurements, index: np.ndarray, is_probe: bool, rng: np.random.Generator) -> np.ndarray:
    """Which of the samples at `index` to hold out: blocks and whole frames, as neighbours share their errors.

    The second row marks those in whole frames. A probe holds out single samples.
    """
    held = np.zeros((2, len(index)), bool)
    if is_probe and len(data.times) >= _MIN_FRAMES:
        held[0] = rng.random(len(index)) < _PROBE_SHARE
    if is_probe or len(index) < _MIN_SAMPLES:
        return held
    points, dim = data.points(index), len(data.extended)
    positions = points[:, [data.axes.index(axis) for axis in data.extended]]
    frames = max(1, len(data.times))
    frame = np.searchsorted(data.times, points[:, 0]) if "t" in data.coords else np.zeros(len(index), int)
    across = max(1, round((data.measured.sum() / frames) ** (1 / dim) / _BLOCK_SPACINGS))
    if frames * across**dim < _MIN_SAMPLES:
        across = int(np.ceil((_MIN_SAMPLES / frames) ** (1 / dim)))
    extent = np.ptp(positions, axis=0).clip(np.finfo(float).tiny)
    cells = ((positions - positions.min(axis=0)) / extent * across * (1 - 1e-6)).astype(int)
    held_blocks = rng.random((frames, *[across] * dim)) < _BLOCK_SHARE
    held_frames = np.zeros(frames, bool)
    held_frames[min(frames, _FRAMES_PER_HELD_FRAME) // 2 : -2 : _FRAMES_PER_HELD_FRAME] = frames >= _MIN_FRAMES
    return np.array([held_blocks[(frame, *cells.T)] | held_frames[frame], held_frames[frame]])
