"""Fit a smooth trajectory to the positions around each step of a track.

It is a polynomial in time, whose terms beyond the straight line are expected to be small. How small, and how noisy
the positions are, is learnt from the tracks themselves. A track of two points gives its chord.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

REACH = 4  # points on either side of a step; more would average the noise further, and cost their cube
_ORDERS = np.arange(2 * REACH)
_FACTORIALS = np.array(list(map(math.factorial, _ORDERS)), float)
_ACCELERATIONS, _RATES = (1e-2, 1e5), (0.03, 3.0)  # beyond these, a track is as good as straight, exact or broken


class Stretches(NamedTuple):
    """The points around steps, as (step, point[, axis]).

    `times` count from a step's middle, in usual steps. `offsets` are the departures from the line of its chord. Both
    are zero where the track has no point that `exists`.
    """

    times: np.ndarray
    offsets: np.ndarray
    exists: np.ndarray


class Trajectories(NamedTuple):
    """`derivatives` (step, order, axis) of the departure from the chord, at each step's middle.

    `covariances` are theirs, over the variance of a position. `misfits` are sums of squares, with the penalties.
    """

    derivatives: np.ndarray
    covariances: np.ndarray
    misfits: np.ndarray


@dataclass
class Roughness:
    """The usual `acceleration`, over the noise of a position. Each further derivative is `rate` times the last."""

    acceleration: float = 10.0
    rate: float = 0.5

    @property
    def penalties(self) -> np.ndarray:
        """On the square of each derivative."""
        return (_ORDERS >= 2) / (self.acceleration * self.rate ** (_ORDERS - 2.0)) ** 2

    def fit(self, stretches: Stretches) -> Trajectories:
        design = np.vander(stretches.times.ravel(), len(_ORDERS), increasing=True) / _FACTORIALS
        design = design.reshape(*stretches.times.shape, -1) * stretches.exists[..., None]
        covariances = np.linalg.inv(design.swapaxes(1, 2) @ design + np.diag(self.penalties))
        derivatives = covariances @ (design.swapaxes(1, 2) @ stretches.offsets)
        misfits = ((design @ derivatives - stretches.offsets) ** 2).sum(axis=(1, 2))
        return Trajectories(derivatives, covariances, misfits + (derivatives**2).sum(axis=2) @ self.penalties)


def likeliest(stretches: Stretches) -> tuple[Roughness, float]:
    """The roughness, and the variance of a position. Straight tracks say nothing of either, and give no variance."""
    from scipy.optimize import minimize

    if not stretches.offsets.any():
        return Roughness(), 0.0
    freedom = (stretches.exists.sum(axis=1) - 2).sum()

    def surprise(logarithms: np.ndarray) -> float:
        roughness = Roughness(*np.exp(logarithms))
        found = roughness.fit(stretches)
        room = -np.linalg.slogdet(found.covariances)[1] - np.log(roughness.penalties[2:]).sum()
        return float(freedom * np.log(found.misfits.sum()) + room.sum())

    start, bounds = np.log([Roughness.acceleration, Roughness.rate]), np.log([_ACCELERATIONS, _RATES])
    options = {"xatol": 0.1, "fatol": np.inf, "initial_simplex": start + np.array([[0, 0], [2, 0], [0, 0.5]])}
    best = Roughness(*np.exp(minimize(surprise, start, method="Nelder-Mead", bounds=bounds, options=options).x))
    return best, float(best.fit(stretches).misfits.sum() / freedom / stretches.offsets.shape[2])
