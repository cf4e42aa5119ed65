"""Displacements that PIV software found, brought back onto the picture's own columns and rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.settings import DataSettings
from hiddenflow.data.container import Measurements
from hiddenflow.data.record import Record
from hiddenflow.data.sources import open_record


def read_vectors(source: Any, settings: DataSettings) -> Record:
    """As u and v. Numbers without a unit are pixels, and y counts rows unless the format or `y_axis` says otherwise."""
    record = open_record(source, ["u", "v"], replace(settings, pixel=None, time_offset=0.0))
    first = next(record.chunks(record.times))
    with naming(settings.path or "the data"):
        if not first.gridded or first.space != ["x", "y"] or set(first.fields) != {"u", "v"}:
            raise HiddenflowError("displacements are u and v on a grid of x and y; data.columns maps other names")
        return record.map(partial(_in_pixels, settings=settings))


def _in_pixels(data: Measurements, settings: DataSettings) -> Measurements:
    origin, units, lens = data.origin, data.origin.units, settings.camera
    length, _, per = units.get("velocity", "").partition("/")
    if per == "s" and not origin.pulse:
        raise HiddenflowError("its vectors are velocities; data.pulse, the time that they were divided by, undoes that")
    pixel = settings.pixel or lens.pixel
    if "m" in (length, units.get("length")) and not pixel:
        raise HiddenflowError("it is calibrated in metres; data.pixel, the size of a pixel in that scale, undoes that")
    factor = (origin.pulse or 1.0 if per == "s" else 1.0) / (pixel or 1.0 if length == "m" else 1.0)
    x, y, is_up = data.coords["x"], data.coords["y"], origin.y_axis in ("up", "turned up")
    if units.get("length") == "m":
        assert pixel
        x, y = x / pixel, y / pixel
    if origin.y_axis == "turned up":
        y = -y
    elif units.get("length") == "m" and lens.origin:
        x, y = lens.origin[0] + x, lens.origin[1] + (-y if is_up else y)
    elif is_up:
        y = (lens.size[1] - 1 if lens.size else y[0] + y[-1]) - y
    fields = {"u": factor * data.fields["u"], "v": (-factor if is_up else factor) * data.fields["v"]}
    std = {name: factor * values for name, values in data.std.items()}
    needs = {kind: need for kind, need in origin.needs.items() if kind == "time"}
    kept = {"length": "px"} | {kind: unit for kind, unit in origin.units.items() if kind == "time"}
    data = Measurements(data.coords | {"x": x, "y": y}, fields, std, origin).apply(lambda a: np.asarray(a, np.float32))
    data = data.noting(units=kept, needs=needs, is_plain=False, y_axis="down", pulse=None)
    return data.take("y", slice(None, None, -1)) if is_up else data
