"""Measure how far a planar velocity field is from being free of divergence."""

import numpy as np

from hiddenflow.data import Measurements

# More of each would find a smaller divergence, and delay every fit.
_FRAMES, _CENTERS, _MOST_POINTS = 8, 300, 4000
_NEIGHBOURS = 24  # for a local quadratic; more average the noise, and smooth the gradients away
_FEWEST_POINTS = 400  # in a frame; sparser ones show errors of sampling as divergence
_SIGNIFICANCE = 2.5  # standard errors; fewer would deny some planar flows their pressure
_LEAST_DIVERGENCE = 0.3  # in units of the RMS speed over half the view


def divergence_share(data: Measurements) -> float:
    """<(u_x + v_y)^2> / <u_x^2 + v_y^2>: 0 for a 2-D flow, 0.5 in isotropic turbulence, and 2 if v has the wrong sign.

    Each frame's points are split at random in two. The squares are products of the two halves' gradients, so that
    noise and coarse sampling add nothing. The result is 0 if the divergence is small or not significant.
    """
    rng = np.random.default_rng(0)
    has_vector = (np.isfinite(data.fields["u"]) & np.isfinite(data.fields["v"])).ravel()
    columns = [list(data.fields).index(name) for name in "uv"]
    halves, independent, speeds = [], 0.0, []
    for index in _frames(data):
        index = rng.permutation(index[has_vector[index]])[:_MOST_POINTS]
        if len(index) < _FEWEST_POINTS:
            continue
        positions, velocity = data.points(index)[:, -2:], data.values(index)[:, columns]
        half_view = np.ptp(positions, axis=0).mean() / 2
        halves.append([_stretching(positions[i::2] / half_view, velocity[i::2], positions / half_view) for i in (0, 1)])
        independent += len(index) / 2 / _NEIGHBOURS
        speeds.append(np.mean(np.sum(velocity**2, axis=1)))
    if not halves:
        return 0.0
    if not data.gridded:  # fixed points repeat their errors of sampling in every frame
        independent /= len(halves)
    one, other = np.concatenate(halves, axis=1)
    usable = np.isfinite(one + other).all(axis=1)
    if usable.sum() < _NEIGHBOURS:
        return 0.0
    divergence, stretching = (one.sum(1) * other.sum(1))[usable], (one * other).sum(1)[usable].mean()
    least = max(_SIGNIFICANCE * divergence.std() / np.sqrt(independent), _LEAST_DIVERGENCE**2 * np.mean(speeds))
    return float(divergence.mean() / stretching) if divergence.mean() > least and stretching > 0 else 0.0


def _frames(data: Measurements) -> list[np.ndarray]:
    """The flat indices of a few frames spread through the record."""
    if not len(data.times):
        return [np.arange(data.size)]
    picked = np.unique(np.linspace(0, len(data.times) - 1, _FRAMES).astype(int))
    if data.gridded:
        per_frame = data.size // len(data.times)
        return [number * per_frame + np.arange(per_frame) for number in picked]
    return [np.flatnonzero(data.coords["t"] == data.times[number]) for number in picked]


def _stretching(positions: np.ndarray, velocity: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """(u_x, v_y) from local quadratic fits; NaN at centres whose neighbours lie to one side."""
    from scipy.spatial import KDTree

    distance, index = KDTree(positions).query(centers[:_CENTERS], _NEIGHBOURS)
    reach = np.maximum(distance[:, -1], 1e-12)
    x, y = np.moveaxis((positions[index] - centers[:_CENTERS, None]) / reach[:, None, None], -1, 0)
    design = np.stack([x, y, x * x, x * y, y * y, np.ones_like(x)], axis=-1)
    slopes = np.linalg.pinv(design)[:, :2] @ velocity[index] / reach[:, None, None]
    is_surrounded = np.hypot(x.mean(axis=1), y.mean(axis=1)) < 0.2
    return np.where(is_surrounded[:, None], slopes[:, [0, 1], [0, 1]], np.nan)
