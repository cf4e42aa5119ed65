"""What a camera's displacements say of themselves. A flow's are a gradient, so their curl is noise alone."""

from typing import NamedTuple

import numpy as np

from hiddenflow.data.texture import fill_gaps

_RINGS = 16  # of wavenumber; a median in each is deaf to what leaks from the flow along a few directions
_BROAD = slice(1, 6)  # the rings in which neighbouring windows share their noise
_SLOPE = np.array([-1, 9, -45, 0, 45, -9, 1]) / 60
_FINEST = 2.0  # radians between vectors, up to which that is a true slope
_CLEAR = 2.0  # times the noise, from which a ring shows the flow
_BY_CHANCE = 10.0  # and more by this over the root of the ring's size


class Spectrum(NamedTuple):
    """In pixels. `broad_noise` is that of independent vectors which would leave the same noise in a wide mean.

    `feature` is the length over which the flow's displacements change, and 0 if none stand out of the noise.
    `is_mirrored` says that they would be a gradient if one component had the other sign.
    """

    noise: float
    broad_noise: float
    feature: float
    is_mirrored: bool


def spectrum_of(dx: np.ndarray, dy: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> Spectrum:
    """Of frames (t, row, column) with NaN in their gaps."""
    from scipy import fft, ndimage, signal

    steps = [np.ptp(axis) / (len(axis) - 1) for axis in (columns, rows)]
    inner = (slice(None), *[slice(len(_SLOPE) // 2, -(len(_SLOPE) // 2))] * 2)
    is_known = np.isfinite(dx + dy)[inner]
    taper = is_known * np.outer(*(signal.windows.tukey(count + 2, 0.3)[1:-1] for count in is_known.shape[1:]))
    taper /= np.sqrt((taper**2).sum() / len(dx))
    (x_x, x_y), (y_x, y_y) = (
        [
            fft.fft2(taper * ndimage.correlate1d(each, _SLOPE / step, axis)[inner])
            for axis, step in zip((2, 1), steps, strict=True)
        ]
        for each in map(fill_gaps, (dx, dy))
    )
    phases = np.array(np.meshgrid(*(2 * np.pi * fft.fftfreq(count) for count in is_known.shape[:0:-1])))
    response = np.sin(phases[..., None] * (np.arange(len(_SLOPE)) - len(_SLOPE) // 2)) @ _SLOPE
    k, felt = (np.hypot(*(each / np.reshape(steps, (2, 1, 1)))) for each in (phases, response))
    felt = np.hypot(felt, 1 / np.ptp(columns))  # the taper blurs the longest waves
    along, across, mirrored = (np.abs(each / felt) ** 2 for each in (x_x + y_y, y_x - x_y, y_x + x_y))
    ring = np.minimum(_RINGS * k * max(steps) / np.pi, _RINGS).astype(int)
    rings = [ring == number for number in range(_RINGS + 1) if (ring == number).any()]
    noise = np.array([np.median(across[:, each]) / np.log(2) for each in rings])
    flow = np.zeros_like(k)
    for each, level in zip(rings, noise, strict=True):
        if k[each].min() < _FINEST / max(steps) and along[:, each].mean() > level * (
            _CLEAR + _BY_CHANCE / np.sqrt(along[:, each].size)
        ):
            flow[each] = along[:, each].mean(axis=0) - level
    noise = np.minimum(noise, broad := np.median(noise[_BROAD]))  # what exceeds that has leaked from the flow
    curvature = (flow * k**2).sum()
    return Spectrum(
        noise=float(np.sqrt(np.average(noise, weights=[each.sum() for each in rings]))),
        broad_noise=float(np.sqrt(broad)),
        feature=float(np.sqrt(flow.sum() / curvature)) if curvature > 0 and flow.sum() > 0 else 0.0,
        is_mirrored=bool((across * felt**2).sum() > 1.2 * (mirrored * felt**2).sum()),
    )
