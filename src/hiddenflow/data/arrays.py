"""Make `Measurements` from arrays under the standard names, in whichever layout they come."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import AXES, GRID_ORDER, STEP_ENDS
from hiddenflow.data.container import Measurements

Arrays = dict[str, np.ndarray]
MAX_SAMPLES = 2**27
LOST_DIGITS = "have the times lost digits? Ignore them by data.columns.t=null, and give data.dt"
_MIN_LATTICE_FILL = 0.5  # a sparser lattice would cost more memory as a grid than as points


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Measurements:
    """Coordinates, fields and `<field>_std`, as an ascending grid where the points form one, else as flat columns."""
    found = dict(arrays)
    coords = {name: np.asarray(found.pop(name), float) for name in GRID_ORDER if name in found}
    if len({values.shape for values in found.values()}) > 1:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in found.items())
        raise HiddenflowError(f"the fields differ in shape: {shapes}")
    coords, found = _arrange(coords, found)
    std = {name.removesuffix("_std"): found.pop(name) for name in list(found) if name.endswith("_std")}
    for name, values in std.items():
        if name not in found or not (values[np.isfinite(found[name])] > 0).all():
            raise HiddenflowError(f"{name}_std must be positive wherever {name} is measured")
    ends = {name: found.pop(name) for name in STEP_ENDS if name in found}
    return Measurements(coords, found, std, ends=ends)


def to_arrays(measurements: Measurements, flat: bool) -> Arrays:
    """The inverse of `from_arrays`; `flat` gives columns even for a grid."""
    fields = measurements.fields | {f"{name}_std": values for name, values in measurements.std.items()}
    fields |= measurements.ends
    if not flat:
        return measurements.coords | fields
    points = measurements.points(np.arange(measurements.size))
    return dict(zip(measurements.axes, points.T, strict=True)) | {name: v.ravel() for name, v in fields.items()}


def join(parts: list[Measurements]) -> Measurements:
    """Parts that have times and the same fields, as one."""
    first = parts[0]
    if len(parts) == 1:
        return first
    one_grid = all(same_grid(part, first) for part in parts)
    arrays = [to_arrays(part, flat=not one_grid) for part in parts]
    joined = {
        name: values if one_grid and name in first.space else np.concatenate([each[name] for each in arrays])
        for name, values in arrays[0].items()
    }
    counts = {name: sum(getattr(part.origin, name) for part in parts) for name in ("flagged", "rejected")}
    remarks = tuple(dict.fromkeys(remark for part in parts for remark in part.origin.remarks))
    return replace(from_arrays(joined), origin=first.origin).noting(**counts, remarks=remarks)


def same_grid(one: Measurements, other: Measurements) -> bool:
    return one.gridded and other.gridded and all(np.array_equal(one.coords[x], other.coords[x]) for x in one.space)


def as_numbers(name: str, values: Any) -> np.ndarray:
    """Floating-point values, with NaN for masked ones. Dates and durations are in seconds."""
    if values.size > MAX_SAMPLES:
        raise HiddenflowError(f"{name} has {values.size:,} values in one piece, and the limit is {MAX_SAMPLES:,}")
    values = np.asanyarray(values)
    if name == "t" and values.dtype.kind in "mM":
        since = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
        values = since / np.timedelta64(1, "s")
    if values.dtype.kind in "cmM":
        raise HiddenflowError(f"{name} must hold real numbers, not {values.dtype}")
    try:
        numbers = np.ma.filled(values if values.dtype.kind == "f" else values.astype(float), np.nan)
    except (TypeError, ValueError) as error:
        raise HiddenflowError(f"{name} must hold numbers: {error}") from error
    if not numbers.size:
        raise HiddenflowError(f"{name} is empty")
    return numbers.astype(np.promote_types(numbers.dtype, np.float32).newbyteorder("="), copy=False)


def require_finite(name: str, numbers: np.ndarray) -> None:
    """Only a field may have gaps."""
    if not np.isfinite(numbers).all():
        if np.isinf(numbers).any():
            raise HiddenflowError(f"{name} has infinite values; NaN marks what was not measured")
        if name in (*AXES, "frame"):
            raise HiddenflowError(f"the coordinate {name} is missing at entry {np.isnan(numbers).argmax() + 1}")


def _arrange(coords: Arrays, fields: Arrays) -> tuple[Arrays, Arrays]:
    shape = next(iter(fields.values())).shape
    lengths = [axis.size for axis in coords.values()]
    if all(axis.ndim <= 1 for axis in coords.values()) and _squeezed(shape) == _squeezed(lengths):
        grid = {name: values.reshape(lengths) for name, values in fields.items()}
        return _ascending({name: axis.ravel() for name, axis in coords.items()}, grid)
    columns = {}
    for name, axis in coords.items():
        if name == "t" and axis.ndim == 1:
            axis = axis.reshape(-1, *[1] * (len(shape) - 1))
        fits = axis.size == 1 or name == "t" or axis.ndim >= min(2, len(shape))
        if not fits or axis.ndim > len(shape) or any(n not in (1, m) for n, m in zip(axis.shape[::-1], shape[::-1])):  # noqa: B905
            sizes = ", ".join(f"{name} {axis.shape}" for name, axis in coords.items())
            raise HiddenflowError(
                f"fields shaped {shape} do not match {sizes}; a gridded field is shaped ({', '.join(coords)})"
            )
        columns[name] = np.broadcast_to(axis, shape).ravel()
    flat = {name: values.ravel() for name, values in fields.items()}
    return _as_raster(columns, flat) or _onto_lattice(columns, flat)


def _squeezed(shape: Collection[int]) -> list[int]:
    return [length for length in shape if length != 1]


def _ascending(axes: Arrays, fields: Arrays) -> tuple[Arrays, Arrays]:
    for dimension, (name, axis) in enumerate(axes.items()):
        if (axis[1:] > axis[:-1]).all():
            continue
        axes[name], order = np.unique(axis, return_index=True)
        if len(order) < len(axis):
            raise repeated_axis(name)
        fields = {key: values.take(order, dimension) for key, values in fields.items()}
    return axes, fields


def repeated_axis(name: str) -> HiddenflowError:
    return HiddenflowError(f"the axis {name} repeats a value" + (f"; {LOST_DIGITS}" if name == "t" else ""))


def _as_raster(columns: Arrays, fields: Arrays) -> tuple[Arrays, Arrays] | None:
    """The grid of rows that run through it in nested loops, found without sorting."""
    count = len(columns["x"])
    strides = {name: int(np.argmax(column != column[0])) or count for name, column in columns.items()}
    nesting = sorted(columns, key=lambda name: -strides[name])
    periods = dict(zip(nesting, [count, *(strides[name] for name in nesting)], strict=False))
    shape = [periods[name] // strides[name] for name in nesting]
    if math.prod(shape) != count:
        return None
    axes = {name: column[: periods[name] : strides[name]].copy() for name, column in columns.items()}
    for name, axis in axes.items():
        is_repeated = (columns[name].reshape(-1, len(axis), strides[name]) == axis[:, None]).all()
        if not is_repeated or len(np.unique(axis)) < len(axis):
            return None
    order = [nesting.index(name) for name in columns]
    return _ascending(axes, {name: values.reshape(shape).transpose(order) for name, values in fields.items()})


def _onto_lattice(columns: Arrays, fields: Arrays) -> tuple[Arrays, Arrays]:
    axes = {name: np.unique(column) for name, column in columns.items()}
    shape = [len(axis) for axis in axes.values()]
    count = len(columns["x"])
    if not _MIN_LATTICE_FILL * math.prod(shape) <= count <= math.prod(shape):
        return columns, fields
    index = np.ravel_multi_index([np.searchsorted(axes[name], columns[name]) for name in axes], shape)
    if np.bincount(index).max() > 1:
        return columns, fields
    grids = {name: np.full(shape, np.nan, values.dtype) for name, values in fields.items()}
    for name, values in fields.items():
        grids[name].flat[index] = values
    return axes, grids
