"""The mean of a record, for a steady fit."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from hiddenflow.measurements import Measurements, Record
from hiddenflow.measurements.record import VALUES_IN_MEMORY
from hiddenflow.names import VELOCITY

_FRAMES_FOR_STRESSES = 20
_TURBULENT_INTENSITY = 0.03


def average(record: Record) -> Measurements:
    """A grid's frames averaged, with the Reynolds stresses if they fluctuate. Scattered samples lose their time."""
    first = next(record.chunks(record.times))
    coords = {name: values for name, values in first.coords.items() if name != "t"}
    if not first.gridded or not len(record.times):
        data = record.select(record.times, VALUES_IN_MEMORY)
        return replace(data, coords={name: data.coords[name] for name in coords})
    components = VELOCITY[: len(first.space)] if first.has_velocity else ()
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, *first.shape[1:])))

    def add(name: str, values: np.ndarray) -> None:
        sums[name] += [np.nansum(values, axis=0, dtype=float), np.isfinite(values).sum(axis=0)]

    for chunk in record.chunks(record.times):
        for name, values in chunk.fields.items():
            add(name, values)
        for name, deviation in chunk.std.items():
            add(f"{name} variance", np.where(np.isnan(chunk.fields[name]), np.nan, deviation**2))
        for a, b in combinations_with_replacement(components, 2):
            add(f"{a} {b}", chunk.fields[a].astype(float) * chunk.fields[b])
        for a in components:  # white noise cancels between neighbours
            add(f"{a} beside", chunk.fields[a].astype(float) * np.roll(chunk.fields[a], 1, axis=-1))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = {name: total / count for name, (total, count) in sums.items()}
        std = {name: np.sqrt(means[f"{name} variance"] / sums[name][1]) for name in first.std}
    mean = Measurements(coords, {name: means[name] for name in first.fields}, std, first.origin)
    if len(record.times) < _FRAMES_FOR_STRESSES or not components or not _fluctuates(means, components):
        return mean
    stresses = {a + b: means[f"{a} {b}"] - means[a] * means[b] for a, b in combinations_with_replacement(components, 2)}
    return replace(mean, fields=stresses | mean.fields).remarking("the Reynolds stresses are from the frames")


def _fluctuates(means: dict[str, np.ndarray], components: tuple[str, ...]) -> bool:
    coherent = sum(np.nanmean(means[f"{a} beside"] - means[a] * np.roll(means[a], 1, axis=-1)) for a in components)
    return bool(coherent > _TURBULENT_INTENSITY**2 * sum(np.nanmean(means[a] ** 2) for a in components))
