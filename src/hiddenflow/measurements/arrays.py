"""Make `Measurements` from named arrays, in whichever layout they come."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.measurements.container import GRID_ORDER, Measurements
from hiddenflow.names import AXES

_MIN_LATTICE_FILL = 0.5
MAX_SAMPLES = 2**27


def from_arrays(arrays: Mapping[str, np.ndarray], wanted: Collection[str]) -> Measurements:
    """Take the coordinates, the `wanted` fields and their `<field>_std` from `arrays`."""
    known = [*AXES, *wanted, *(f"{name}_std" for name in wanted)]
    found: dict[str, np.ndarray] = {}
    ignored = []
    for key in arrays:
        name = _known_name(str(key), known)
        if name is None:
            ignored.append(str(key))
        elif name in found:
            raise HiddenflowError(f"two names mean {name}")
        else:
            found[name] = _numbers(name, arrays[key])
    if {"T", "X"} <= set(arrays) and "t" not in arrays and set(found) - {*AXES, "T", "T_std"}:
        raise HiddenflowError("T among capitals could be time or temperature; write time as t, or X and Y as x and y")
    coords = {name: found.pop(name).astype(float) for name in GRID_ORDER if name in found}
    if not {"x", "y"} <= set(coords):
        raise HiddenflowError(f"coordinates x and y are needed, but the names are {', '.join(map(str, arrays))}")
    if not set(found) & set(wanted):
        raise HiddenflowError(f"none of the fields {', '.join(wanted)} is among {', '.join(map(str, arrays))}")
    if len({values.shape for values in found.values()}) > 1:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in found.items())
        raise HiddenflowError(f"the fields differ in shape: {shapes}")
    coords, found = _arrange(coords, found)
    std = {name.removesuffix("_std"): found.pop(name) for name in list(found) if name not in wanted}
    for name, values in std.items():
        if name not in found or not (values[np.isfinite(found[name])] > 0).all():
            raise HiddenflowError(f"{name}_std must be positive wherever {name} is measured")
    return Measurements(coords, found, std, tuple(ignored))


def _known_name(key: str, known: list[str]) -> str | None:
    """Letter case is free, except that t is time and T is temperature."""
    if key in known or key in ("t", "T"):
        return key if key in known else None
    return next((name for name in known if name.lower() == key.lower()), None)


def _numbers(name: str, values: np.ndarray) -> np.ndarray:
    values = np.asanyarray(values)
    if values.dtype.kind in "cmM":
        raise HiddenflowError(f"{name} must hold real numbers, not {values.dtype}")
    if values.size > MAX_SAMPLES:
        raise HiddenflowError(f"{name} has {values.size:,} values and the limit is {MAX_SAMPLES:,}; fit fewer frames")
    try:
        numbers = np.ma.filled(values if values.dtype.kind == "f" else values.astype(float), np.nan)
    except (TypeError, ValueError) as error:
        raise HiddenflowError(f"{name} must hold numbers: {error}") from error
    if not numbers.size:
        raise HiddenflowError(f"{name} is empty")
    if np.isinf(numbers).any():
        raise HiddenflowError(f"{name} has infinite values; NaN marks what was not measured")
    if name in AXES and np.isnan(numbers).any():
        raise HiddenflowError(f"the coordinate {name} is missing at entry {np.isnan(numbers).argmax() + 1}")
    return numbers.astype(np.promote_types(numbers.dtype, np.float32), copy=False)


Arrays = dict[str, np.ndarray]


def _arrange(coords: Arrays, fields: Arrays) -> tuple[Arrays, Arrays]:
    """An ascending grid where the points form one, else flat columns."""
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
    return _onto_lattice(columns, {name: values.ravel() for name, values in fields.items()})


def _squeezed(shape: Collection[int]) -> list[int]:
    return [length for length in shape if length != 1]


def _ascending(axes: Arrays, fields: Arrays) -> tuple[Arrays, Arrays]:
    for dimension, (name, axis) in enumerate(axes.items()):
        if (np.diff(axis) > 0).all():
            continue
        axes[name], order = np.unique(axis, return_index=True)
        if len(order) < len(axis):
            raise HiddenflowError(f"the axis {name} repeats a value")
        fields = {key: values.take(order, dimension) for key, values in fields.items()}
    return axes, fields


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


def to_arrays(measurements: Measurements, flat: bool) -> Arrays:
    """The inverse of `from_arrays`; `flat` gives columns even for a grid."""
    fields = measurements.fields | {f"{name}_std": values for name, values in measurements.std.items()}
    if not flat:
        return measurements.coords | fields
    points = measurements.points(np.arange(math.prod(measurements.shape)))
    return dict(zip(measurements.axes, points.T, strict=True)) | {name: v.ravel() for name, v in fields.items()}
