"""One BOS camera: its record of displacements, its noise and its lens. Importing this needs no PyTorch."""

import os
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.settings import InstrumentSettings, is_number
from hiddenflow.data import Measurements, Record
from hiddenflow.data.displacements.pictures import is_input, is_picture
from hiddenflow.data.displacements.vectors import read_vectors
from hiddenflow.data.preparation.averaging import average
from hiddenflow.data.preparation.cutting import white_pixels
from hiddenflow.data.preparation.outliers import reject_outliers
from hiddenflow.data.preparation.pipeline import prepare
from hiddenflow.data.readers.series import find_files
from hiddenflow.data.record import spread_evenly
from hiddenflow.instruments.bos.drift import drift_of
from hiddenflow.instruments.bos.lens import Lens, calibrated, lacking
from hiddenflow.instruments.bos.spectra import Spectrum, spectrum_of

_SURVEYED = 8  # frames; enough for the noise to a few percent
_FEWEST_VECTORS = 16  # along each side
_MODEL_ERROR = 0.005  # of the largest displacement; it stands in for the noise of data that has none
_LEAST_MOTION = 1e-4  # pixels; less is rounding
_USUAL_NOISE = 0.1  # pixels, as the median test's authors have it
_SUREST = 0.5  # of the usual deviation; no vector counts for more than that gives
_HELD_SHARE, _HELD_BLOCK = 0.01, 3  # overlapping windows share their noise, so vectors are held out in blocks
_NOT_FOR_CAMERAS = ("blur", "offset", "position", "fields")


@dataclass
class Camera:
    """`data` is a survey of `record`. `window` and the picture's `size` are in pixels.

    `lens` is None while the calibration `needs` more settings.
    """

    name: str
    settings: InstrumentSettings
    record: Record
    data: Measurements
    window: float
    size: tuple[float, float]
    lens: Lens | None
    needs: list[str]

    @property
    def columns(self) -> np.ndarray:
        return self.data.coords["x"]

    @property
    def rows(self) -> np.ndarray:
        return self.data.coords["y"]

    @cached_property
    def surveyed(self) -> np.ndarray:
        return self.displacements(self.data)

    @cached_property
    def spectrum(self) -> Spectrum:
        dx, dy = np.moveaxis(self.surveyed[..., is_measured(self.data).any(axis=(0, 1))], -1, 1)
        return spectrum_of(dx, dy, self.columns, self.rows)

    @cached_property
    def peak(self) -> float:
        """The largest displacement, but for the rarest."""
        return float(np.nanquantile(np.abs(self.surveyed), 0.999))

    @property
    def noise(self) -> float:
        return self.settings.noise or self.spectrum.noise

    def describe(self) -> str:
        return f"windows of {self.window:g} px show up to {self.peak:.2g} px, with about {self.noise:.2g} px of noise"

    def shows_flow_at(self, vectors: np.ndarray) -> bool:
        """Whether more than a few of those marked (row, column) move by more than noise or a slip of the model."""
        sizes = np.nan_to_num(np.abs(self.surveyed[:, vectors]))
        return bool(sizes.size and np.quantile(sizes, 0.99) > 4 * self.noise + 4 * _MODEL_ERROR * self.peak)

    def displacements(self, data: Measurements) -> np.ndarray:
        """Those of some of its frames that the flow caused, shaped (2, row, column, frame)."""
        moved = np.stack([np.moveaxis(data.frames(name), 0, -1) for name in ("dx", "dy")]).astype(np.float32)
        return moved - drift_of(moved) if self.settings.drift else moved

    def weights(self, data: Measurements) -> np.ndarray:
        """One over each vector's variance in a wide mean, shaped (row, column, frame); 0 where there is none."""
        noise = self.settings.noise * self._overlap if self.settings.noise else self.spectrum.broad_noise
        relative: Any = 1.0
        if "dx" in data.std:
            usual = np.nanmedian(self.data.std["dx"])
            relative = np.fmax(np.moveaxis(data.std["dx"].reshape(-1, *data.shape[-2:]), 0, -1) / usual, _SUREST)
        weights = 1 / ((noise * relative) ** 2 + (_MODEL_ERROR * self.peak) ** 2)
        return np.where(is_measured(data), weights, 0).astype(np.float32)

    def held_out(self, data: Measurements) -> np.ndarray:
        """The vectors that no fit is given, shaped like `weights`. They depend on the frame alone."""
        rows, columns = (np.arange(len(axis)) // _HELD_BLOCK for axis in (self.rows, self.columns))
        numbers = np.searchsorted(self.record.times, data.times) if len(data.times) else [0]
        draws = [np.random.default_rng(number).random((rows[-1] + 1, columns[-1] + 1)) for number in numbers]
        return np.stack(draws, axis=-1)[rows[:, None], columns] < _HELD_SHARE

    @property
    def _overlap(self) -> float:
        return max(1.0, self.window / _step(self.data))


def is_measured(data: Measurements) -> np.ndarray:
    """Shaped (row, column, frame)."""
    return np.moveaxis(np.isfinite(data.frames("dx") + data.frames("dy")), 0, -1)


def open_camera(name: str, settings: InstrumentSettings, source: Any) -> Camera:
    """`source` names pictures or displacements, or holds the latter."""
    if stated := [key for key in _NOT_FOR_CAMERAS if getattr(settings, key) not in (None, {})]:
        raise HiddenflowError(f"data.{stated[0]} does not apply to a camera")
    if settings.noise is not None and not is_number(settings.noise):
        raise HiddenflowError("data.noise is one number for a camera, in pixels")
    needs, size, window = lacking(settings.camera, settings.background), settings.camera.size, settings.window
    if settings.reference is not None or _names_pictures(source):
        from hiddenflow.data.displacements.tracked import track_pictures

        tracked = track_pictures(source, settings)
        if size and tuple(size) != tracked.size:
            raise HiddenflowError(f"data.camera.size is {size}, but the pictures have {list(tracked.size)} pixels")
        record, size, window = tracked.record, list(tracked.size), tracked.window
    else:
        record = read_vectors(source, settings)
        if settings.reject_outliers:
            record = record.map(partial(reject_outliers, noise=_USUAL_NOISE))
    whole = next(record.chunks(record.times))
    width, height = size or (whole.coords[axis][0] + whole.coords[axis][-1] + 1 for axis in "xy")
    window = window or 2 * _step(whole)
    record = _prepared(record, settings, whole, window, (width, height))
    survey = record.select(spread_evenly(record.times, _SURVEYED) if len(record.times) else record.times)
    lens = None if needs else calibrated(settings.camera, settings.background or 0.0, (width, height))
    camera = Camera(name, settings, record, survey, window, (width, height), lens, needs)
    _check(camera)
    return camera


def _names_pictures(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike | list | tuple):
        return False
    return is_picture(find_files(source, is_input)[0])


def _step(data: Measurements) -> float:
    return float(np.median(np.diff(data.coords["x"])))


def _prepared(
    record: Record, settings: InstrumentSettings, whole: Measurements, window: float, size: tuple[float, float]
) -> Record:
    if settings.time_offset and len(record.times):
        record = record.delayed(settings.time_offset)
    if settings.mask:
        record = record.map(partial(Measurements.without, bad=_masked(settings.mask, whole, window, size)))
    record = prepare(record, replace(settings, mask=None, steady=False, reject_outliers=False), {})
    sign = -1 if settings.reversed else 1

    def renamed(data: Measurements) -> Measurements:
        fields = {"dx": sign * data.fields["u"], "dy": sign * data.fields["v"]}
        return replace(data, fields=fields, std={"dx": data.std["u"]} if "u" in data.std else {})

    record = record.map(renamed)
    return Record.holding(average(record)) if settings.steady else record


def _masked(path: str, data: Measurements, window: float, size: tuple[float, float]) -> np.ndarray:
    """The vectors whose windows hold a white pixel of a mask that is as large as the picture."""
    from scipy import ndimage

    if (white := white_pixels(path)).shape == data.shape[-2:]:
        return white
    with naming(path):
        if not np.allclose(white.shape[::-1], size, rtol=0, atol=2 * window):
            found = f"{white.shape[1]} x {white.shape[0]} pixels"
            raise HiddenflowError(f"it has {found}, and the camera's pictures {size[0]:g} x {size[1]:g}")
    nodes = (np.ceil(data.coords[axis]).astype(int).clip(0, n - 1) for axis, n in zip("yx", white.shape, strict=True))
    return ndimage.maximum_filter(white, max(1, round(window)))[np.ix_(*nodes)]


def _check(camera: Camera) -> None:
    data, source = camera.data, camera.settings.path or "the data"
    if min(data.shape[-2:]) < _FEWEST_VECTORS:
        found = f"{data.shape[-1]} x {data.shape[-2]} vectors"
        raise HiddenflowError(f"{source} gives {found}, and a camera needs {_FEWEST_VECTORS} along each side")
    if data.measured.mean() < 0.02:
        raise HiddenflowError(f"{source} gives almost no displacement; is the reference of the same pattern and view?")
    if camera.peak > _LEAST_MOTION and camera.spectrum.is_mirrored:
        raise HiddenflowError(
            f"the displacements in {source} have a sign wrong: refraction gives none with a curl, and these would have "
            "none if v pointed the other way; set data.flip_v=true, or check data.y_axis"
        )
    if camera.peak <= _LEAST_MOTION or not camera.spectrum.feature:
        raise HiddenflowError(f"{source} shows no flow: the pattern moves by no more than its noise")
