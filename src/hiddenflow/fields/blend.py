"""Fields for successive windows of time, joined into one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hiddenflow.fields.field import Field, State, field_from, register
from hiddenflow.physics.channels import VALUES, Channels

_SEAM_SHARE = 0.8  # of an overlap; a fit is poorest at the very ends of its window


@dataclass
class Window:
    """A field for the times `start` to `end`, in the network's units. Its own time is zero midway between them."""

    start: float
    end: float
    field: Field

    def evaluate(self, points: np.ndarray, channels: Channels) -> np.ndarray:
        points = points.copy()
        points[:, 0] -= (self.start + self.end) / 2
        return self.field.evaluate(points, channels)


@register("blend")
@dataclass
class Blend(Field):
    """Where two windows overlap, one fades into the other with two continuous derivatives.

    Where they do not, the nearer one holds. A flow with no time axis is one window from 0 to 0.
    """

    windows: list[Window]

    def state(self) -> State:
        return {"kind": self.kind, "windows": [[each.start, each.end, each.field.state()] for each in self.windows]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls([Window(start, end, field_from(field)) for start, end, field in state["windows"]])

    def describe(self) -> str:
        return f"{self.windows[0].field.describe()}; windows: {len(self.windows)}"

    @property
    def trained(self) -> "Blend":
        return Blend([replace(window, field=window.field.trained) for window in self.windows])

    def evaluate(self, points: np.ndarray, channels: Channels = VALUES) -> np.ndarray:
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
    return np.array(channels.times_factor(jets, 0, weight, slope, curvature))
