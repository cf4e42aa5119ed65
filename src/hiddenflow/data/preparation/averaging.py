"""The mean of a record, for a steady fit."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from hiddenflow.base.names import STRESSES, VELOCITY
from hiddenflow.data import Measurements, Record
from hiddenflow.data.preparation.planarity import divergence_share
from hiddenflow.data.record import VALUES_IN_MEMORY, spread_evenly

_TURBULENT_INTENSITY = 0.03  # below it the stresses are under a thousandth of the speed's square, and mostly noise
_FRAMES_FOR_SETTLED_STRESSES = 200  # which leave a variance uncertain by a tenth
_SCATTERED_FRAMES, _SCATTERED_POINTS = 24, 20_000  # more would find weaker fluctuations, and take longer
_SIGNIFICANCE = 4.0  # standard errors; fewer would refuse some steady flows for their noise


def average(record: Record) -> Measurements:
    """A grid's frames averaged, with the Reynolds stresses if they fluctuate. Scattered samples lose their time."""
    first = next(record.chunks(record.times))
    if not first.gridded or not len(record.times):
        return _pooled(record.select(record.times, VALUES_IN_MEMORY))
    components = VELOCITY[: len(first.space)] if first.has_velocity else ()
    sums: dict[str, np.ndarray] = {}

    def add(name: str, values: np.ndarray) -> None:
        sums[name] = sums.get(name, 0) + np.array(
            [np.nansum(values, axis=0, dtype=float), np.isfinite(values).sum(axis=0)]
        )

    for chunk in record.chunks(record.times):
        for name, values in chunk.fields.items():
            add(name, values)
        for name, deviation in chunk.std.items():
            add(f"{name} variance", np.where(np.isnan(chunk.fields[name]), np.nan, deviation**2))
        for a, b in combinations_with_replacement(components, 2):
            add(f"{a} {b}", chunk.fields[a].astype(float) * chunk.fields[b])
        for a in components:  # white noise cancels between neighbours
            add(f"{a} beside", chunk.fields[a][..., 1:].astype(float) * chunk.fields[a][..., :-1])
    with np.errstate(invalid="ignore", divide="ignore"):
        means = {name: total / count for name, (total, count) in sums.items()}
        std = {name: np.sqrt(means[f"{name} variance"] / sums[name][1]) for name in first.std}
    coords = {name: values for name, values in first.coords.items() if name != "t"}
    mean, frames = (
        Measurements(coords, {name: means[name] for name in first.fields}, std, first.origin),
        len(record.times),
    )
    if frames < 2:
        return mean
    if not components:
        return mean.remarking(f"The mean of {frames} frames is fitted; what their fluctuations transport is left out.")
    intensity = _intensity(means, components)
    if not intensity > _TURBULENT_INTENSITY:
        return mean.remarking(
            f"The frames fluctuate by {intensity:.1%} of the speed, too little for Reynolds stresses."
        )
    stresses = {a + b: means[f"{a} {b}"] - means[a] * means[b] for a, b in combinations_with_replacement(components, 2)}
    doubt = f", and so uncertain by about {(2 / frames) ** 0.5:.0%}" if frames < _FRAMES_FOR_SETTLED_STRESSES else ""
    mean = replace(mean, fields=stresses | mean.fields).noting(fluctuation=intensity)
    mean = mean if "z" in first.coords else mean.noting(divergence=divergence_share(first) / frames)
    return mean.remarking(f"The Reynolds stresses are from the {frames} frames{doubt}.")


def _intensity(means: dict[str, np.ndarray], components: tuple[str, ...]) -> float:
    """The RMS fluctuation that neighbours share, over the RMS mean speed."""
    shared = [means[f"{a} beside"] - means[a][..., 1:] * means[a][..., :-1] for a in components]
    variance = sum(np.nanmean(each) for each in shared if np.isfinite(each).any())
    return float(np.sqrt(max(variance, 0) / (sum(np.nanmean(means[a] ** 2) for a in components) or 1e-300)))


def _pooled(data: Measurements) -> Measurements:
    pooled = replace(data, coords={name: values for name, values in data.coords.items() if name != "t"})
    if data.gridded or len(data.times) < 2 or set(STRESSES) & set(data.fields):
        return pooled
    intensity = _scattered_intensity(data) if data.has_velocity else 0.0
    remark = f"The scattered samples of {len(data.times)} times are taken as one flow, with no Reynolds stresses."
    return pooled.noting(fluctuation=intensity if intensity > _TURBULENT_INTENSITY else 0.0).remarking(remark)


def _scattered_intensity(data: Measurements) -> float:
    """From how much more a sample differs from its nearest neighbour in a distant frame than from that in its own.

    Noise and the mean's gradients add the same to both. The result is 0 if the excess is not significant.
    """
    from scipy.spatial import KDTree

    frames = []
    for time in spread_evenly(data.times, _SCATTERED_FRAMES):
        index = np.flatnonzero(data.coords["t"] == time)
        velocity = np.column_stack([data.fields[name][index] for name in data.velocity])
        known = np.isfinite(velocity).all(axis=1)
        if known.sum() > 2:
            frames.append((data.points(index[known])[:, 1:], velocity[known]))
    excess = []
    for one, other in zip(frames, frames[len(frames) // 2 :] if len(frames) > 1 else [], strict=False):
        asked = slice(None, None, 1 + len(one[0]) // _SCATTERED_POINTS)
        squares = []
        for positions, velocity in (one, other):
            distance, index = KDTree(positions).query(one[0][asked], 2)
            nearest = np.where(distance[:, 0] > 0, index[:, 0], index[:, 1])
            squares.append(((one[1][asked] - velocity[nearest]) ** 2).sum(axis=1))
        excess.append(squares[1] - squares[0])
    values = np.concatenate([np.zeros(1), *excess])
    is_significant = values.mean() > _SIGNIFICANCE * values.std() / np.sqrt(len(values))
    return float(np.sqrt(values.mean() / 2) / data.rms_speed()) if is_significant else 0.0
