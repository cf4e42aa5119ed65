"""A whole data set, of which only the part in use need be in memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from hiddenflow.data.arrays import from_arrays, join, to_arrays
from hiddenflow.data.container import Measurements

Step = Callable[[Measurements], Measurements]
VALUES_IN_MEMORY = 2**24  # of a window; with its splines and twins, about 1 GB
_SURVEY_RUNS, _SURVEY_FRAMES = 4, 3  # more show a changing record better, and delay the start
_FEWEST_NODES = 24  # along an axis; beyond that, frames are dropped in place of nodes


@dataclass
class Part:
    """Frames that are read together."""

    times: np.ndarray
    load: Callable[[], Measurements]


@dataclass
class Record:
    """Parts in order of time. `times` are those in use, and `frame_size` is the number of samples at each.

    Data that fits in memory is one part, which is already loaded.
    """

    parts: list[Part]
    times: np.ndarray
    frame_size: float

    @classmethod
    def holding(cls, data: Measurements) -> "Record":
        return cls([Part(data.times, lambda: data)], data.times, data.size / max(1, len(data.times)))

    @property
    def size(self) -> int:
        return round(self.frame_size * max(1, len(self.times)))

    @property
    def is_streamed(self) -> bool:
        return len(self.parts) > 1

    def map(self, step: Step) -> "Record":
        """With `step` applied to each part as it is read. A step must treat the frames separately."""
        if not self.is_streamed:
            return Record.holding(step(self.select(self.times)))
        parts = [Part(part.times, lambda part=part: step(part.load())) for part in self.parts]  # type: ignore[misc]
        first = parts[0].load()
        return replace(self, parts=parts, frame_size=first.size / len(first.times))

    def delayed(self, seconds: float) -> "Record":
        """With `seconds` added to its clock."""

        def later(part: Part) -> Part:
            return Part(part.times + seconds, lambda: part.load().moved("t", seconds))

        return replace(self, parts=list(map(later, self.parts)), times=self.times + seconds)

    def chunks(self, times: np.ndarray) -> Iterator[Measurements]:
        """The frames at `times`, part by part."""
        for part in self.parts:
            if not len(times):
                yield part.load()
            elif part.times[-1] >= times[0] and part.times[0] <= times[-1] and np.isin(part.times, times).any():
                data = part.load()
                kept = np.isin(data.coords["t"], times)
                yield data if kept.all() else data.take("t", kept)

    def select(self, times: np.ndarray, limit: float = math.inf) -> Measurements:
        """The frames at `times`, thinned to about `limit` samples: first in space, and then in time."""
        excess = self.frame_size * max(1, len(times)) / limit
        if excess <= 1:
            return join(list(self.chunks(times)))
        first = next(self.chunks(times))
        remaining = excess * _thinned(first, excess).size / first.size
        times = times[:: max(1, min(math.ceil(remaining - 0.25), len(times) // 2))]
        return join([_thinned(chunk, excess) for chunk in self.chunks(times)])

    def survey(self) -> Measurements:
        """All the data if it is in memory, else a few runs of frames from its start to its end."""
        if not self.is_streamed:
            return self.select(self.times)
        run = int(max(_SURVEY_FRAMES, VALUES_IN_MEMORY / 2 / _SURVEY_RUNS / self.frame_size))
        starts = np.linspace(0, max(0, len(self.times) - run), _SURVEY_RUNS).astype(int)
        return self.select(np.unique([self.times[start : start + run] for start in starts]), VALUES_IN_MEMORY)


def spread_evenly(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of `items`, from the first to the last."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def every(data: Measurements, stride: int) -> Measurements:
    """Every `stride`th node along each axis of space, or the same share of scattered samples."""
    if stride == 1:
        return data
    if not data.gridded:
        return data.take("x", np.random.default_rng(0).random(data.size) < stride ** -len(data.space))
    for axis in data.space:
        data = data.take(axis, slice(None, None, stride))
    return data.apply(np.ascontiguousarray)


def without_z(data: Measurements, like: Measurements) -> Measurements:
    """Drop z, and with it a w that is zero in `like`."""
    peaks = {name: np.nanmax(np.abs(like.fields[name]), initial=0) for name in like.velocity if "w" in like.fields}
    dropped = {"z", "z_before", "z_after"}
    if len(peaks) > 1 and peaks["w"] <= 1e-6 * max(peaks.values()):
        dropped |= {"w", "w_std"}
    arrays = to_arrays(data, False)
    if dropped.isdisjoint(arrays):
        return data
    return replace(from_arrays({name: a for name, a in arrays.items() if name not in dropped}), origin=data.origin)


def _thinned(data: Measurements, excess: float) -> Measurements:
    if not data.gridded:
        return data.take("x", np.random.default_rng(0).random(data.size) * excess < 1)
    widest = max(1, min(len(data.coords[axis]) for axis in data.extended or data.space) // _FEWEST_NODES)
    return every(data, min(widest, math.ceil(excess ** (1 / len(data.extended or data.space)))))
