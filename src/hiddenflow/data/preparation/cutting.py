"""Cut a record down: crops, masks, and bodies that the PIV software wrote as zeros."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.settings import PrepareSettings
from hiddenflow.data import Measurements, Record


def choose_frames(record: Record, settings: PrepareSettings) -> Record:
    if not len(record.times):
        if settings.crop.t is not None or settings.every_frame > 1:
            raise HiddenflowError("prepare.crop.t and prepare.every_frame need data with a time axis")
        return record
    times = record.times[_within("t", record.times, settings.crop.t, least=1)][:: settings.every_frame]
    return replace(record, times=times)


def crop(data: Measurements, settings: PrepareSettings) -> Measurements:
    for axis in "xyz":
        if (limits := getattr(settings.crop, axis)) is not None:
            if axis not in data.coords:
                raise HiddenflowError(f"prepare.crop.{axis}: the data has no {axis}")
            data = data.take(axis, _within(axis, data.coords[axis], limits, least=2))
    return data


def _within(axis: str, values: np.ndarray, limits: list[float] | None, least: int) -> np.ndarray:
    if limits is not None and len(limits) != 2:
        raise HiddenflowError(f"prepare.crop.{axis} must be [lower,upper]")
    low, high = limits or (-np.inf, np.inf)
    slack = 1e-6 * np.ptp(values)
    inside = (values >= low - slack) & (values <= high + slack)
    if inside.sum() < least:
        extent = f"{values.min():.12g} to {values.max():.12g}"
        raise HiddenflowError(f"prepare.crop.{axis}={limits} leaves too little; {axis} runs from {extent}")
    return inside


def mask_polygons(data: Measurements, polygons: list[Any]) -> Measurements:
    """Each polygon is a list of [x, y] corners. In 3-D it reaches through all z."""
    for corners in polygons:
        from matplotlib.path import Path as Outline

        with naming("prepare.polygons"):
            outline = np.array(corners, float)
            if outline.ndim != 2 or outline.shape[1] != 2 or len(outline) < 3:
                raise HiddenflowError("a polygon is three or more corners, as in [[[0,0],[1,0],[0,1]]]")
        x, y = _plane(data)
        data = data.without(Outline(outline).contains_points(np.stack([x.ravel(), y.ravel()], axis=1)).reshape(x.shape))
    return data


def white_pixels(path: str) -> np.ndarray:
    from PIL import Image

    with naming(path), Image.open(Path(path).expanduser()) as image:
        pixels = np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("L"))
    return pixels > pixels.max() / 2


def read_mask(path: str, view: Measurements) -> tuple[np.ndarray, np.ndarray]:
    """The white pixels of an image, bottom row first, and the corners of the `view` that it is stretched over."""
    pixels = white_pixels(path)
    corners = np.array([[view.coords[axis].min(), view.coords[axis].max()] for axis in "xy"])
    if view.gridded:
        corners += np.outer(np.ptp(corners, axis=1) / [len(view.coords[axis]) - 1 for axis in "xy"], [-0.5, 0.5])
    width, height = np.ptp(corners, axis=1)
    is_one_to_one = view.gridded and pixels.shape == view.shape[-2:]
    if not is_one_to_one and not np.isclose(pixels.shape[1] / pixels.shape[0], width / height, rtol=0.1):
        size = f"{pixels.shape[1]} x {pixels.shape[0]} pixels"
        raise HiddenflowError(f"{path}: its {size} do not have the shape of the view, {width:.3g} x {height:.3g}")
    return pixels[::-1], corners


def mask_image(data: Measurements, white: np.ndarray, corners: np.ndarray) -> Measurements:
    column, row = (
        ((values - low) / (high - low) * count).astype(int).clip(0, count - 1)
        for values, (low, high), count in zip(_plane(data), corners, white.shape[::-1], strict=True)
    )
    return data.without(white[row, column])


def _plane(data: Measurements) -> tuple[np.ndarray, ...]:
    x, y = data.coords["x"], data.coords["y"]
    return tuple(np.meshgrid(x, y)) if data.gridded else (x, y)
