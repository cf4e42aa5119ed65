"""Draw points where a window or a blur may hide a peak of the velocity. Even points would seldom fall there."""

import numpy as np
from scipy import ndimage

from hiddenflow.data.texture import fill_gaps, steepness
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.samples import resample
from hiddenflow.physics.physics import Physics

_FOCUS_SHARE = 0.5  # of the points follow the velocity's gradient; more would neglect the even flow around


def peak_interest(instrument: Instrument, physics: Physics) -> np.ndarray:
    """How often to sample each node, with a mean of 1."""
    data = instrument.data
    axes = [data.coords[axis] for axis in data.extended[::-1]]
    frames = (fill_gaps(instrument.frames(name, physics).reshape(-1, *map(len, axes))) for name in data.velocity)
    slopes = ndimage.gaussian_filter(sum(steepness(each, axes) for each in frames), 1, axes=range(1, len(axes) + 1))
    return (1 - _FOCUS_SHARE + _FOCUS_SHARE * slopes / (slopes.mean() or 1)).reshape(data.shape)


def points_near(
    instrument: Instrument, interest: np.ndarray, count: int, physics: Physics, rng: np.random.Generator
) -> np.ndarray:
    """Up to `count` points of the fluid in the network's units, within a node and a frame of those of `interest`."""
    data = instrument.data
    points = data.points(resample(interest, count, rng)) if count else np.empty((0, len(data.axes)))
    for column, axis in enumerate(data.axes):
        nodes = data.coords[axis]
        step = np.ptp(nodes) / max(1, len(nodes) - 1)
        points[:, column] = (points[:, column] + step * rng.uniform(-1, 1, count)).clip(nodes[0], nodes[-1])
    points = points[physics.domain.contains(points[:, -physics.domain.dim :])]
    return physics.system.coordinates.regular(physics.scales.to_network(data.axes, points))
