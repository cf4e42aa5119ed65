"""Find how a pattern has moved from its reference picture, as means over square windows.

OpenCV's dense inverse search finds the motion to about a tenth of a pixel, and flattens its peaks. So the reference is
then warped by it, and what motion is left in each window is found by least squares.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import fft, ndimage

from hiddenflow.base.errors import HiddenflowError

_FEWEST_PIXELS, _GRAINS = 8, 3.0  # across a window; a smaller one resolves more, and holds too few dots
_LEAST_CORRELATION = 0.7  # of a window with its reference; one that something hides has far less
_LEAST_CONTRAST = 0.15  # of the usual, below which an area is blank
_LEAST_PATTERN = 0.85  # of a window; one at the edge of the picture loses a little to the motion
_DAMPING = 0.02  # of the usual squared gradient; it leaves a window without dots to its neighbours
_ROUGH_PASSES = 2  # with OpenCV's quick interpolation, whose bias the last pass removes
_SLOPE = np.array([1, -8, 0, 8, -1], np.float32) / 12


def window_for(reference: np.ndarray) -> int:
    """A few times the width at which the pattern's correlation with itself has fallen by half."""
    middle = reference[tuple(slice(max(0, n // 2 - 512), n // 2 + 512) for n in reference.shape)]
    power = np.abs(fft.rfft2(middle - cv2.GaussianBlur(middle, (0, 0), 16))) ** 2
    correlation = fft.irfft2(power, middle.shape)
    grain = np.mean([np.argmax(line[1:] < line[1] / 2) + 0.5 for line in (correlation[0], correlation[:, 0])])
    return max(_FEWEST_PIXELS, 2 * round(_GRAINS * grain))


@dataclass
class Tracker:
    """Windows of an even number of pixels overlap by half."""

    reference: np.ndarray
    window: int

    def __post_init__(self) -> None:
        if min(self.reference.shape) < 4 * self.window:
            raise HiddenflowError(f"a picture needs four windows of {self.window} pixels along each side")
        if not np.ptp(self.reference):
            raise HiddenflowError("it is blank, and so shows no pattern")
        half = self.window // 2
        self.nodes = tuple(slice(half, size - half + 1, half) for size in self.reference.shape)

    @property
    def axes(self) -> dict[str, np.ndarray]:
        """The windows' middles."""
        sizes = zip("yx", self.reference.shape, self.nodes, strict=True)
        return {axis: np.arange(size)[nodes] - 0.5 for axis, size, nodes in sizes}

    def track(self, picture: np.ndarray) -> np.ndarray:
        """The displacement along the columns and the rows, and its standard deviation; NaN where there is none."""
        if picture.shape != self.reference.shape:
            own, other = (" x ".join(map(str, each.shape[::-1])) for each in (picture, self.reference))
            raise HiddenflowError(f"it has {own} pixels, and the reference {other}")
        is_live = self._has_pattern(picture)
        picture = self._levelled(picture, is_live)
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search.setFinestScale(1)
        motion = -search.calc(_as_bytes(picture), _as_bytes(self._pattern), None)  # type: ignore[call-overload]
        for is_last in [*[False] * _ROUGH_PASSES, True]:
            motion = self._smoothed(motion)
            source = self._pixels - motion
            warped = self._warped(source, is_last)
            rest, sharpness = self._remaining(warped, picture)
            motion, before = motion + rest, motion
        found = (self._mean(before) + rest)[self.nodes]
        powers = [self._mean(each)[self.nodes] for each in (warped * picture, warped * warped, picture * picture)]
        is_matched = powers[0] > _LEAST_CORRELATION * np.sqrt(powers[1] * powers[2]) + 1e-3
        was_live = cv2.remap(self._is_live, source, None, cv2.INTER_NEAREST, borderValue=0)  # type: ignore[call-overload]
        is_seen = self._mean(is_live * was_live)[self.nodes] > _LEAST_PATTERN
        deviation = np.sqrt((powers[1] + powers[2] - 2 * powers[0]).clip(1e-8) / sharpness[self.nodes]) / self.window
        return np.where(is_matched & is_seen, [found[..., 0], found[..., 1], deviation], np.nan).astype(np.float32)

    @cached_property
    def _pattern(self) -> np.ndarray:
        return self._levelled(self.reference, self._is_live)

    @cached_property
    def _spline(self) -> np.ndarray:
        return ndimage.spline_filter(self._pattern, output=np.float32)

    @cached_property
    def _pixels(self) -> np.ndarray:
        return np.stack(np.meshgrid(*map(np.arange, self.reference.shape[::-1])), axis=-1).astype(np.float32)

    @cached_property
    def _is_live(self) -> np.ndarray:
        return self._has_pattern(self.reference)

    def _has_pattern(self, picture: np.ndarray) -> np.ndarray:
        """0 in and beside saturated or blank areas, and 1 elsewhere."""
        size = (2 * self.window + 1,) * 2
        variance = cv2.blur(np.square(picture - cv2.blur(picture, (5, 5))), size)
        is_live = variance > _LEAST_CONTRAST**2 * np.quantile(variance[::8, ::8], 0.75)
        return cv2.erode(is_live.astype(np.uint8), np.ones(np.add(size, 8), np.uint8)).astype(np.float32)

    def _levelled(self, picture: np.ndarray, is_live: np.ndarray) -> np.ndarray:
        """With its local brightness and contrast taken out, and so any flicker or vignetting."""

        def around(values: np.ndarray) -> np.ndarray:
            size = (2 * self.window + 1,) * 2
            return cv2.blur(cv2.blur(values, size), size)

        share = 1.0 if is_live.all() else around(is_live).clip(1e-3)
        picture = is_live * (picture - around(is_live * picture) / share)
        power = around(picture * picture) / share
        return picture / np.sqrt(power + 0.01 * power.mean() + 1e-30)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (self.window, self.window))

    def _smoothed(self, motion: np.ndarray) -> np.ndarray:
        """Without the detail that a window cannot check, and with its peaks."""
        once = cv2.GaussianBlur(motion, (0, 0), 0.375 * self.window)
        return 2 * once - cv2.GaussianBlur(once, (0, 0), 0.375 * self.window)

    def _warped(self, source: np.ndarray, is_exact: bool) -> np.ndarray:
        if is_exact:
            return ndimage.map_coordinates(self._spline, source.T[::-1], mode="mirror", prefilter=False).T.copy()
        return cv2.remap(self._pattern, source, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)  # type: ignore[call-overload]

    def _remaining(self, warped: np.ndarray, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The motion from `warped` to `picture` in the window around each pixel, and the squared gradient there."""
        middle, change, one = (warped + picture) / 2, warped - picture, np.ones(1, np.float32)
        x, y = cv2.sepFilter2D(middle, -1, _SLOPE, one), cv2.sepFilter2D(middle, -1, one, _SLOPE)
        xx, xy, yy, along_x, along_y = map(self._mean, (x * x, x * y, y * y, x * change, y * change))
        damping = _DAMPING * (xx.mean() + yy.mean()) / 2 + 1e-12
        xx, yy = xx + damping, yy + damping
        determinant = xx * yy - xy * xy
        rest = cv2.merge([(yy * along_x - xy * along_y) / determinant, (xx * along_y - xy * along_x) / determinant])
        return rest, 2 * determinant / (xx + yy)


def _as_bytes(pattern: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(pattern.clip(-3, 3), alpha=40, beta=128)
