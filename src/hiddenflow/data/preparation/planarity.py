"""Measure how far a planar velocity field is from being free of divergence."""

import numpy as np

from hiddenflow.data import Measurements
from hiddenflow.data.neighbours import NEIGHBOURS, some_times, vectors_at

# More of each would find a smaller divergence, and delay every fit.
_FRAMES, _CENTERS, _MOST_POINTS = 8, 300, 4000
_FEWEST_POINTS = 400  # in a frame; sparser ones show errors of sampling as divergence
_SIGNIFICANCE = 2.5  # standard errors; fewer would deny some planar flows their pressure
_LEAST_DIVERGENCE = 0.3  # in units of the RMS speed over half the view


def divergence_share(data: Measurements) -> float:
    """<(u_x + v_y)^2> / <u_x^2 + v_y^2>: 0 for a 2-D flow, 0.5 in isotropic turbulence, and 2 if v has the wrong sign.

    Each frame's points are split at random in two. The squares are products of the two halves' gradients, so that
    noise and coarse sampling add nothing. The result is 0 if the divergence is small or not significant.
    """
    rng = np.random.default_rng(0)
    halves, independent, speeds = [], 0.0, []
    for time in some_times(data, _FRAMES):
        frame = vectors_at(data, time, rng).part(slice(_MOST_POINTS))
        if len(frame.positions) < _FEWEST_POINTS:
            continue
        half_view = np.ptp(frame.positions, axis=0).mean() / 2
        slopes = [frame.part(slice(half, None, 2)).around(frame.positions[:_CENTERS])[1] for half in (0, 1)]
        halves.append(half_view * np.diagonal(slopes, axis1=2, axis2=3))
        independent += len(frame.positions) / 2 / NEIGHBOURS
        speeds.append(np.mean(np.sum(frame.velocity**2, axis=1)))
    if not halves:
        return 0.0
    if not data.gridded:  # fixed points repeat their errors of sampling in every frame
        independent /= len(halves)
    one, other = np.concatenate(halves, axis=1)
    usable = np.isfinite(one + other).all(axis=1)
    if usable.sum() < NEIGHBOURS:
        return 0.0
    divergence, stretching = (one.sum(1) * other.sum(1))[usable], (one * other).sum(1)[usable].mean()
    least = max(_SIGNIFICANCE * divergence.std() / np.sqrt(independent), _LEAST_DIVERGENCE**2 * np.mean(speeds))
    return float(divergence.mean() / stretching) if divergence.mean() > least and stretching > 0 else 0.0
