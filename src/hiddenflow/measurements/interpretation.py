"""From a file's `Contents` to `Measurements`: names, flags, units, time and the direction of y."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.measurements.arrays import Arrays, as_numbers, from_arrays
from hiddenflow.measurements.container import Measurements, Provenance
from hiddenflow.measurements.labels import FLAGS, choose_labels
from hiddenflow.measurements.tracks import differentiate_tracks
from hiddenflow.measurements.units import Converter
from hiddenflow.names import AXES, SI, SPACE
from hiddenflow.readers.contents import Contents
from hiddenflow.readers.spellings import split_unit
from hiddenflow.settings import DataSettings

_ODD_IN_Y = ("y", "v", "uv", "vw")
_NOT_FIELDS = (*AXES, "frame", "track", *FLAGS)


@dataclass
class Interpreter:
    """Reads all the frames of one file, or some of them."""

    contents: Contents
    wanted: Collection[str]
    settings: DataSettings

    def __post_init__(self) -> None:
        contents = self.contents
        self.labels = choose_labels(contents, self.wanted, self.settings.columns)
        self.arrays: dict[str, Any] = {name: contents.arrays[label] for name, label in self.labels.items()}
        self.written = {name: split_unit(label)[1] or contents.units.get(label) for name, label in self.labels.items()}
        is_bare = all(label.lower() == name.lower() for name, label in self.labels.items() if name in AXES)
        self.is_plain = contents.plain and is_bare and set(self.written.values()) <= {None, *SI.values()}
        self.field = next((array for name, array in self.arrays.items() if name not in _NOT_FIELDS), self.arrays["x"])
        self.frames = self._count_frames()
        if self.frames and not {"t", "frame"} & set(self.arrays):
            self.arrays["frame"] = np.arange(self.frames)
        if "frame" in self.arrays:
            self.arrays["t"], self.written["t"] = self.arrays.pop("frame"), "frame"
        elif "t" in self.arrays and np.asarray(self.arrays["t"]).dtype.kind in "mM":
            self.written["t"] = "s"

    def _count_frames(self) -> int:
        """The length of the fields' first dimension if that is time, else 0."""
        shape, x = self.field.shape, self.arrays["x"]
        clock = self.arrays.get("t", self.arrays.get("frame"))
        if len(shape) < 2:
            return 0
        if clock is not None:
            return shape[0] if clock.shape == shape[:1] else 0
        axes = [self.arrays[axis].size for axis in SPACE[::-1] if axis in self.arrays]
        if x.ndim == 1:
            return shape[0] if list(shape[1:]) in (axes, [n for n in axes if n > 1]) else 0
        return shape[0] if shape[1:] == x.shape else 0

    def times(self) -> np.ndarray:
        return self._converter()("t", as_numbers("t", self.arrays["t"]).astype(float), self.written["t"])

    def read(self, frames: slice | None = None) -> Measurements:
        arrays = {}
        for name, array in self.arrays.items():
            has_frames = frames is not None and (name == "t" or array.shape == self.field.shape)
            arrays[name] = as_numbers(name, array[frames] if has_frames else array)
        flagged = self._apply_flags(arrays)
        convert = self._converter()
        for name, values in arrays.items():
            arrays[name] = convert(name, values.astype(float) if name in AXES else values, self._unit_of(name))
        if "track" in arrays:
            arrays = differentiate_tracks(arrays)
            length, time = convert.units["length"], convert.units["time"]
            convert.units["velocity"] = f"{length}/{time}" if length and time else ""
        y_axis = self._turn_y_up(arrays, convert.needs)
        ignored = tuple(label for label in self.contents.arrays if label not in self.labels.values())
        is_restated = any([*vars(self.settings.units).values(), self.settings.pixel, self.settings.pulse])
        origin = Provenance(
            format=self.contents.format,
            units=convert.units,
            needs=convert.needs,
            is_plain=self.is_plain and not is_restated and y_axis != "turned up",
            y_axis=y_axis,
            pulse=convert.pulse,
            ignored=ignored,
            flagged=flagged,
            counts_frames=self.written.get("t") == "frame",
        )
        return replace(from_arrays(arrays), origin=origin)

    def _unit_of(self, name: str) -> str | None:
        return self.written.get(name) or self.written.get(name.removesuffix("_std"))

    def _converter(self) -> Converter:
        given, stored = self.settings.pulse, self.contents.pulse
        if given and stored and not np.isclose(given, stored, rtol=1e-3, atol=0):
            raise HiddenflowError(f"the file's pulse separation is {stored:g} s, but data.pulse is {given:g}")
        return Converter(self.settings, self.is_plain, given or stored)

    def _apply_flags(self, arrays: Arrays) -> int:
        """Turn what the flags mark into NaN, and count the samples that have no value."""
        fields = [name for name in arrays if name not in _NOT_FIELDS]
        for name in [name for name in FLAGS if name in arrays]:
            flags = arrays.pop(name)
            bad = ~(flags > 0) if name == "valid" else flags != 0
            if name in ("flag", "mask") and bad.mean() > 0.5:
                label = self.labels[name]
                raise HiddenflowError(
                    f"{label} is set for most samples, so it may mark the good ones or the bad; "
                    f"say data.columns.valid={label} or data.columns.invalid={label}"
                )
            if fields and bad.shape != arrays[fields[0]].shape[arrays[fields[0]].ndim - bad.ndim :]:
                raise HiddenflowError(f"{self.labels[name]} is shaped {bad.shape}, unlike {fields[0]}")
            if not fields:
                arrays |= {key: values[~bad] for key, values in arrays.items()}
            arrays |= {field: np.where(bad, np.nan, arrays[field]) for field in fields}
        return int(np.isnan(arrays[fields[0]]).sum()) if fields else 0

    def _turn_y_up(self, arrays: Arrays, needs: dict[str, str]) -> str:
        direction = self.settings.y_axis or self.contents.y_axis or ("as given" if self.is_plain else None)
        for name in [*(_ODD_IN_Y if direction == "down" else ()), *(_ODD_IN_Y[1:] if self.settings.flip_v else ())]:
            if name in arrays:
                arrays[name] = 0 - arrays[name]
        if direction is None:
            needs["y_axis"] = "data.y_axis=up or down"
        return {"down": "turned up", None: "as given"}.get(direction, direction or "")
