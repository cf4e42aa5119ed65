"""Find the axis of a round flow: the line in a picture about which its displacements are mirrored."""

from dataclasses import dataclass

import numpy as np

from hiddenflow.instruments.bos.camera import Camera

_BANDS = 8  # of rows, each of which finds its own middle
_LEAST_SYMMETRY = 0.7  # the share of a band's displacements that is mirrored, for it to count
_SIGNIFICANCE = 4.0  # standard errors, from which the axis is taken to lean


@dataclass
class Mirror:
    """The line passes through `column` at `row`, and moves `lean` columns for each row."""

    column: float
    row: float
    lean: float


def mirror_of(camera: Camera) -> Mirror | None:
    """None if the displacements have no such symmetry, as when only one side is in view."""
    from scipy import ndimage, signal
    from scipy.interpolate import CubicSpline

    dx, dy = ndimage.gaussian_filter(np.nan_to_num(camera.surveyed), 1.5, axes=(1, 2))
    mirrored = (signal.fftconvolve(dy, dy, axes=1) - signal.fftconvolve(dx, dx, axes=1)).sum(axis=2)
    power, found = (dx**2 + dy**2).sum(axis=(1, 2)), []
    for band in np.array_split(np.arange(len(camera.rows)), _BANDS):
        matches = mirrored[band].sum(axis=0)  # by the sum of two mirrored columns' numbers
        near = matches.argmax() + np.linspace(-1, 1, 401)
        if matches.max() > _LEAST_SYMMETRY * power[band].sum() > 0:
            middle = near[CubicSpline(np.arange(len(matches)), matches)(near).argmax()] / 2
            column = np.interp(middle, np.arange(len(camera.columns)), camera.columns)
            found.append((np.average(camera.rows[band], weights=power[band]), column, power[band].sum()))
    if not found:
        return None
    rows, columns, weights = np.array(found).T
    row, column, lean = np.average(rows, weights=weights), np.average(columns, weights=weights), 0.0
    if len(found) > 3:
        line, covariance = np.polyfit(rows - row, columns, 1, w=np.sqrt(weights), cov=True)
        lean = line[0] * (line[0] ** 2 > _SIGNIFICANCE**2 * covariance[0, 0])
    return Mirror(float(column), float(row), float(lean))
