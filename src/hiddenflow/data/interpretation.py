"""From a file's `Contents` to `Measurements`: names, flags, units, time and the direction of y."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import ACCELERATION, AXES, SI, SPACE, quantity
from hiddenflow.base.settings import DataSettings
from hiddenflow.data import clocks
from hiddenflow.data.arrays import Arrays, as_numbers, from_arrays, require_finite
from hiddenflow.data.axes import with_components, with_frames_first, with_indices, with_position
from hiddenflow.data.container import Measurements, Provenance
from hiddenflow.data.gaps import without_sentinels, without_zero_patches
from hiddenflow.data.labels import FLAGS, choose_labels
from hiddenflow.data.readers.contents import Contents
from hiddenflow.data.readers.spellings import is_unit_guessed, split_unit
from hiddenflow.data.tracks import follow_tracks
from hiddenflow.data.units import Converter, base_of, is_blank

_ODD_IN_Y = ("y", "v", "uv", "vw", "ay", "y_before", "y_after")
_NOT_FIELDS = (*AXES, "frame", "track", *FLAGS)


@dataclass
class Interpreter:
    """Reads all the frames of one file, or some of them."""

    contents: Contents
    wanted: Collection[str]
    settings: DataSettings

    def __post_init__(self) -> None:
        columns = self.settings.columns
        contents = with_position(with_components(self.contents, columns), self.settings)
        self.contents = contents = with_indices(contents, self.wanted, self.settings)
        self.labels = choose_labels(contents, self.wanted, columns)
        self.arrays: dict[str, Any] = {name: contents.arrays[label] for name, label in self.labels.items()}
        stated = {label: unit for label, unit in contents.units.items() if not is_blank(unit)}
        self.written = {name: stated.get(label) or split_unit(label)[1] for name, label in self.labels.items()}
        self.guessed = {name for name, label in self.labels.items() if label not in stated and is_unit_guessed(label)}
        is_bare = all(label.lower() == name.lower() for name, label in self.labels.items() if name in AXES)
        units = {unit for name, unit in self.written.items() if name not in FLAGS}
        self.is_plain = contents.plain and is_bare and units <= {None, *SI.values()}
        self._drop_unknown_accelerations()
        self.arrays = with_frames_first(self.arrays, self.field, contents.usual_order)
        self.frames = self._count_frames()
        self._choose_clock()

    @property
    def field(self) -> Any:
        return next((array for name, array in self.arrays.items() if name not in _NOT_FIELDS), self.arrays["x"])

    def _drop_unknown_accelerations(self) -> None:
        """A fit can do without them, so one whose unit is not known is ignored, and not asked about."""
        implied = self.settings.units.acceleration or (SI["acceleration"] if self.is_plain else None)
        for name in [name for name in self.labels if quantity(name) == "acceleration"]:
            is_restated = self.settings.units.velocity or self.settings.units.length or self.settings.pixel
            unit = self.written[name] or (implied if self.settings.units.acceleration or not is_restated else None)
            if not base_of(unit, "acceleration"):
                del self.labels[name], self.arrays[name]

    def _choose_clock(self) -> None:
        arrays = self.arrays
        if "t" in arrays:
            arrays["t"] = clocks.from_text(np.asanyarray(arrays["t"]))
            if arrays["t"].dtype.kind in "mM":
                self.written["t"] = "s"
            if "frame" in arrays and arrays["t"].dtype != object:
                clocks.require_a_time_each(arrays["t"], np.asarray(arrays["frame"]))
            arrays.pop("frame", None)
        elif "frame" in arrays or self.frames:
            arrays["t"], self.written["t"] = arrays.pop("frame", np.arange(self.frames)), "frame"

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
        require_finite("t", times := as_numbers("t", self.arrays["t"]).astype(float))
        return self._converter()("t", times, self.written["t"], "t" in self.guessed)

    def read(self, frames: slice | None = None) -> Measurements:
        arrays = {}
        for name, array in self.arrays.items():
            has_frames = frames is not None and (name == "t" or array.shape == self.field.shape)
            arrays[name] = as_numbers(name, array[frames] if has_frames else array)
        flagged = self._mark_gaps(arrays)
        if "t" not in arrays and (numbers := clocks.frames_of_repeats(arrays)) is not None:
            arrays["t"], self.written["t"] = numbers, "frame"
        convert = self._converter()
        for name, values in arrays.items():
            owner = name if self.written.get(name) else name.removesuffix("_std")
            values = values.astype(float) if name in AXES else values
            arrays[name] = convert(name, values, self.written.get(owner), owner in self.guessed)
        cut, turning = 0, None
        if "track" in arrays:
            arrays, cut, turning = follow_tracks(arrays, not set(ACCELERATION).isdisjoint(self.wanted))
            length, time = convert.units["length"], convert.units["time"]
            convert.units["velocity"] = f"{length}/{time}" if length and time else ""
            convert.units["acceleration"] = f"{length}/{time}^2" if length and time else ""
        y_axis = self._turn_y_up(arrays, convert.needs)
        if "y" in self.settings.position and "v" not in arrays:
            convert.needs.pop("y_axis", None)
        arrays |= {axis: np.full_like(arrays[axis], value) for axis, value in self.settings.position.items()}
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
            rejected=cut,
            turning=turning,
            counts_frames=self.written.get("t") == "frame",
        )
        return without_zero_patches(replace(from_arrays(arrays), origin=origin))

    def _converter(self) -> Converter:
        given, stored = self.settings.pulse, self.contents.pulse
        if given and stored and not np.isclose(given, stored, rtol=1e-3, atol=0):
            raise HiddenflowError(f"the file's pulse separation is {stored:g} s, but data.pulse is {given:g}")
        return Converter(self.settings, self.is_plain, given or stored, self.contents.plain)

    def _mark_gaps(self, arrays: Arrays) -> int:
        """Turn flagged values and sentinels into NaN, and count the samples that have no value."""
        fields = [name for name in arrays if name not in _NOT_FIELDS]
        self._apply_flags(arrays, fields)
        is_scattered = not fields or arrays["x"].shape == arrays["y"].shape == arrays[fields[0]].shape
        for name in [name for name in ACCELERATION if name in arrays and not arrays[name].any()]:  # never computed
            arrays[name] = np.full_like(arrays[name], np.nan)
        for name in [*fields, *(axis for axis in SPACE if axis in arrays and is_scattered)]:
            arrays[name] = without_sentinels(name, arrays[name])
        flagged = int(np.isnan(arrays[fields[0]]).sum()) if fields else 0
        if is_scattered:
            _drop_unplaced(arrays, fields)
        for name, values in arrays.items():
            require_finite(name, values)
        return flagged

    def _apply_flags(self, arrays: Arrays, fields: list[str]) -> None:
        """Without fields, as for tracks, it is the positions that are flagged."""
        fields = fields or [axis for axis in SPACE if axis in arrays]
        for name in [name for name in FLAGS if name in arrays]:
            flags = arrays.pop(name)
            bad = ~(flags > 0) if name == "valid" else flags != 0
            if name in ("flag", "mask") and bad.mean() > 0.5:
                label = self.labels[name]
                raise HiddenflowError(
                    f"{label} is set for most samples, so it may mark the good ones or the bad; "
                    f"say data.columns.valid={label} or data.columns.invalid={label}"
                )
            if bad.shape != arrays[fields[0]].shape[arrays[fields[0]].ndim - bad.ndim :]:
                raise HiddenflowError(f"{self.labels[name]} is shaped {bad.shape}, unlike {fields[0]}")
            arrays |= {field: np.where(bad, np.nan, arrays[field]) for field in fields}

    def _turn_y_up(self, arrays: Arrays, needs: dict[str, str]) -> str:
        direction = self.settings.y_axis or self.contents.y_axis or ("as given" if self.is_plain else None)
        for name in [*(_ODD_IN_Y if direction == "down" else ()), *(_ODD_IN_Y[1:] if self.settings.flip_v else ())]:
            if name in arrays:
                arrays[name] = 0 - arrays[name]
        if direction is None:
            needs["y_axis"] = "data.y_axis=up or down"
        return {"down": "turned up", None: "as given"}.get(direction, direction or "")


def _drop_unplaced(arrays: Arrays, fields: list[str]) -> None:
    """Leave out the samples that have neither a position nor a value, such as particles that were lost."""
    lost = np.isnan(arrays["x"]) | np.isnan(arrays["y"])
    for name in fields if lost.any() else ():
        lost &= np.isnan(arrays[name])
    if lost.all():
        raise HiddenflowError("every position is missing")
    if lost.any():
        for name, values in arrays.items():
            aligned = values.reshape(-1, *[1] * (lost.ndim - 1)) if name == "t" and values.ndim == 1 else values
            arrays[name] = np.broadcast_to(aligned, lost.shape)[~lost]
