"""Velocity and acceleration from the positions of tracked particles."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import ACCELERATION, SPACE, VELOCITY, quantity
from hiddenflow.data.arrays import LOST_DIGITS, Arrays
from hiddenflow.data.record import spread_evenly
from hiddenflow.data.trajectories import REACH, Stretches, likeliest

_LONGEST_STEP = 3.5  # in usual steps; a track that resumes later is not joined across its gap
_USUAL_STEP = 0.75  # a quantile, so that a record of four pulses takes the pause between its pairs as usual
_JUMP = 8.0  # times the median; less would cut tracks for their noise
_CONTRAST = 3.0  # times the least jump further along the track, which a vortex raises and a wrong link does not
_LEAST_INNER_SHARE = 0.2  # of the steps; with fewer, most tracks are too short to show their curves
_SAMPLED = 1000  # steps that give the roughness and the noise to a few percent
_CHUNK = 2**14


class Followed(NamedTuple):
    """`samples` lie midway along each step, and have its ends. `cut` counts the links that were taken to be wrong."""

    samples: Arrays
    cut: int
    turning: float | None


@dataclass
class _Tracks:
    """Points in the order of their tracks and times. `is_joined` says of each whether a step leads to the next."""

    times: np.ndarray
    positions: np.ndarray
    is_joined: np.ndarray
    usual_step: float

    def velocities(self, steps: np.ndarray) -> np.ndarray:
        """Along the chords."""
        durations = self.times[steps + 1] - self.times[steps]
        return (self.positions[steps + 1] - self.positions[steps]) / durations[:, None]

    def inner_steps(self) -> np.ndarray:
        """Those with another before and after them."""
        return 1 + np.flatnonzero(self.is_joined[:-2] & self.is_joined[1:-1] & self.is_joined[2:])

    def middles(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (self.times[steps] + self.times[steps + 1]) / 2, (self.positions[steps] + self.positions[steps + 1]) / 2

    def stretches(self, steps: np.ndarray) -> Stretches:
        is_joined = np.pad(self.is_joined, REACH)[steps[:, None] + np.arange(1, 2 * REACH)]
        before = np.logical_and.accumulate(is_joined[:, REACH - 1 :: -1], axis=1)[:, ::-1]
        exists = np.column_stack([before, np.logical_and.accumulate(is_joined[:, REACH - 1 :], axis=1)])
        points = np.where(exists, steps[:, None] + np.arange(1 - REACH, 1 + REACH), steps[:, None])
        time, middle = self.middles(steps)
        elapsed = self.times[points] - time[:, None]
        offsets = self.positions[points] - middle[:, None] - elapsed[..., None] * self.velocities(steps)[:, None]
        offsets[:, REACH - 1 : REACH + 1] = 0
        return Stretches(elapsed * exists / self.usual_step, offsets * exists[..., None], exists)


def follow_tracks(arrays: Arrays, with_acceleration: bool) -> Followed:
    """`arrays` have a `track` number for each position. Other quantities are averaged over each step."""
    if arrays["t"].ndim == 1:  # it runs along the first dimension
        arrays = arrays | {"t": arrays["t"].reshape(-1, *[1] * (arrays["x"].ndim - 1))}
    columns = dict(zip(arrays, map(np.ravel, np.broadcast_arrays(*arrays.values())), strict=True))
    order = np.lexsort([columns["t"], columns["track"]])
    order = order[columns["track"][order] >= 0]  # trackers give -1 to the particles that they could not link
    columns = {name: column[order] for name, column in columns.items()}
    space = [axis for axis in SPACE if axis in columns]
    tracks = _joined(columns.pop("track"), columns["t"], np.column_stack([columns[axis] for axis in space]))
    is_wrong = _wrong_links(tracks)
    tracks.is_joined &= ~is_wrong
    steps = np.flatnonzero(tracks.is_joined)
    samples = {name: (column[steps] + column[steps + 1]) / 2 for name, column in columns.items()}
    motion = _motion(tracks, steps, space)
    kept = {name: values for name, values in motion.items() if with_acceleration or quantity(name) != "acceleration"}
    for axis, recorded in zip(["t", *space], [tracks.times, *tracks.positions.T], strict=True):
        middle = (samples | motion)[axis]
        kept |= {f"{axis}_before": recorded[steps] - middle, f"{axis}_after": recorded[steps + 1] - middle}
    return Followed(samples | kept, int(is_wrong.sum()), _turning(tracks))


def _joined(numbers: np.ndarray, times: np.ndarray, positions: np.ndarray) -> _Tracks:
    is_step, intervals = numbers[1:] == numbers[:-1], np.diff(times)
    if not is_step.any():
        raise HiddenflowError("no track has two or more points")
    if not intervals[is_step].all():
        number = numbers[1:][is_step & (intervals == 0)][0]
        raise HiddenflowError(f"track {number:.15g} has two points at one time; {LOST_DIGITS}")
    usual = float(np.quantile(intervals[is_step], _USUAL_STEP, method="lower"))
    return _Tracks(times, positions, np.append(is_step & (intervals <= _LONGEST_STEP * usual), False), usual)


def _wrong_links(tracks: _Tracks) -> np.ndarray:
    """The steps whose velocity lies far off the line between those of the steps before and after.

    That drags its neighbours half as far off theirs. The first and last step of a track go with the one beside them.
    """
    is_joined, inner = tracks.is_joined, tracks.inner_steps()
    if not len(inner):
        return np.zeros_like(is_joined)
    (earlier, now, later), (before, own, after) = zip(
        *((tracks.middles(inner + shift)[0], tracks.velocities(inner + shift)) for shift in (-1, 0, 1)), strict=True
    )
    jumps = np.full(len(is_joined), np.nan)
    jumps[inner] = np.linalg.norm(
        own - before - (after - before) * ((now - earlier) / (later - earlier))[:, None], axis=1
    )
    around = sliding_window_view(np.pad(jumps, 3, constant_values=np.nan), 7)[inner]
    usual = max(_JUMP * np.median(jumps[inner]), 1e-6 * np.abs(own).max())
    limit = np.fmax(usual, _CONTRAST * np.fmin.reduce(around[:, [0, 1, 5, 6]], axis=1))
    is_wrong = np.zeros_like(is_joined)
    is_wrong[inner] = (jumps[inner] > limit) & (jumps[inner] > 0.75 * np.fmax.reduce(around[:, 2:5], axis=1))
    return is_wrong | (is_joined & np.isnan(jumps) & (np.roll(is_wrong, 1) | np.roll(is_wrong, -1)))


def _turning(tracks: _Tracks) -> float | None:
    """From the changes of velocity before and after a step. Noise makes them differ in sign, and so cancels here."""
    inner = tracks.inner_steps()
    if len(inner) < _LEAST_INNER_SHARE * tracks.is_joined.sum():
        return None
    before, own, after = (tracks.velocities(inner + shift) for shift in (-1, 0, 1))
    a, b, c = (1 / np.diff(tracks.times)[inner + shift] for shift in (-1, 0, 1))
    ratio = np.sum(a**2 + (a + b) ** 2 + b**2) / np.sum(b * (a + 2 * b + c))  # of noise in a square and in a product
    square = np.mean((own - before) * (own - before + ratio * (after - own))) / (1 + ratio)
    return float(np.sqrt(max(square, 0) / (own.var(axis=0).mean() or np.inf)))


def _motion(tracks: _Tracks, steps: np.ndarray, space: list[str]) -> Arrays:
    """Position, velocity and acceleration. The last is far less certain at a track's ends, so it has its deviation."""
    roughness, variance = likeliest(tracks.stretches(spread_evenly(steps, _SAMPLED)))
    parts, spreads = [], []
    for chunk in np.split(steps, range(_CHUNK, len(steps), _CHUNK)):
        found = roughness.fit(stretches := tracks.stretches(chunk))
        parts.append(found.derivatives[:, :3].copy())
        is_curved = (stretches.exists.sum(axis=1) > 2) & (variance > 0)
        spreads.append(np.where(is_curved, np.sqrt(variance * found.covariances[:, 2, 2]), np.nan))
    (shift, speeding, bending), step = np.concatenate(parts).transpose(1, 2, 0), tracks.usual_step
    deviation = np.concatenate(spreads) / step**2
    motion = dict(zip(space, tracks.middles(steps)[1].T + shift, strict=True))
    motion |= dict(zip(VELOCITY, tracks.velocities(steps).T + speeding / step, strict=False))
    for name, values in zip(ACCELERATION, bending / step**2, strict=False):
        motion |= {name: np.where(np.isnan(deviation), np.nan, values), f"{name}_std": deviation}
    return motion
