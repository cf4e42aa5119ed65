"""Networks for successive windows of time, joined into one field."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiddenflow.model.channels import Channels
from hiddenflow.model.detail import Detail
from hiddenflow.model.network import VALUES, FieldNetwork

_SEAM_SHARE = 0.8  # of an overlap; a fit is poorest at the very ends of its window


@dataclass
class Window:
    """A network for the times `start` to `end`, in the network's units. Its own time is zero midway between them."""

    start: float
    end: float
    network: FieldNetwork
    detail: Detail | None = None

    def evaluate(self, points: np.ndarray, channels: Channels) -> np.ndarray:
        points = points.copy()
        points[:, 0] -= (self.start + self.end) / 2
        jets = self.network.evaluate(points, channels)
        return jets if self.detail is None else jets + self.detail.evaluate(points, channels)


@dataclass
class Timeline:
    """Where two windows overlap, one fades into the other with two continuous derivatives.

    Where they do not, the nearer one holds. A flow with no time axis is one window from 0 to 0.
    """

    windows: list[Window]

    def evaluate(self, points: np.ndarray, channels: Channels = VALUES) -> np.ndarray:
        """Jets (channel, point, field) at rows of ([t,] x, y[, z]), all in the network's units."""
        if len(self.windows) == 1 or not len(points):
            return self.windows[0].evaluate(points, channels)
        begins, ends = self._seams
        number = np.searchsorted(ends, points[:, 0])
        is_fading = points[:, 0] > np.append(begins, np.inf)[number]
        jets = self._of_windows(number, points, channels)
        if is_fading.any():
            seam, fading = number[is_fading], points[is_fading]
            change = self._of_windows(seam + 1, fading, channels) - jets[:, is_fading]
            jets[:, is_fading] += _faded(change, fading[:, 0] - begins[seam], (ends - begins)[seam], channels)
        return jets

    def _of_windows(self, number: np.ndarray, points: np.ndarray, channels: Channels) -> np.ndarray:
        order = np.argsort(number, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(number[order])) + 1)
        jets = np.concatenate([self.windows[number[rows[0]]].evaluate(points[rows], channels) for rows in groups], 1)
        return jets[:, np.argsort(order)]

    @cached_property
    def _seams(self) -> tuple[np.ndarray, np.ndarray]:
        opens, closes = np.array([[w.start for w in self.windows[1:]], [w.end for w in self.windows[:-1]]])
        middle, reach = (opens + closes) / 2, _SEAM_SHARE * np.maximum(closes - opens, 0) / 2
        return middle - reach, middle + reach


def _faded(jets: np.ndarray, elapsed: np.ndarray, width: np.ndarray, channels: Channels) -> np.ndarray:
    """The jets of a field times a weight that rises from 0 to 1 over `width` in time, by the product rule."""
    s, width = (elapsed / width)[:, None], width[:, None]
    weight, slope = s**3 * (10 - 15 * s + 6 * s * s), 30 * (s * (1 - s)) ** 2 / width
    curvature = 60 * s * (1 - s) * (1 - 2 * s) / width**2
    product = weight * jets
    is_time = [column == 0 for column in channels.first]
    for channel in np.flatnonzero(is_time).tolist():
        product[1 + channel] += slope * jets[0]
    for channel, pairs in enumerate(channels.second, 1 + len(is_time)):
        for i, j in pairs:
            product[channel] += slope * (is_time[i] * jets[1 + j] + is_time[j] * jets[1 + i])
            product[channel] += is_time[i] * is_time[j] * curvature * jets[0]
    return product
