"""The attributes by which NetCDF and HDF5 variables mark their gaps and pack their values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hiddenflow.data.readers.contents import Stack

_RANGE = ("valid_min", "valid_max")
# What NetCDF leaves in values that were never written. Bytes have no such value.
_DEFAULT_FILLS = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36, "i2": -32767, "u2": 65535}
_DEFAULT_FILLS |= {"i4": -2147483647, "u4": 4294967295}


def unpacked(array: Any, attributes: Mapping[str, Any]) -> Any:
    """Stored values as physical ones, with NaN for gaps."""
    if not array.shape or not {
        "_FillValue",
        "missing_value",
        "scale_factor",
        "add_offset",
        "valid_range",
        *_RANGE,
    } & set(attributes):
        return array
    fills = [fill for name in ("_FillValue", "missing_value") for fill in np.ravel(attributes.get(name, []))]
    scale, offset = _packing(attributes)

    def read(frames: slice) -> np.ndarray:
        stored = np.asarray(array[frames])
        is_gap = np.isin(stored, np.array(fills).astype(stored.dtype))
        return _within_range(np.where(is_gap, np.nan, stored * scale + offset), attributes, stored.dtype)

    return Stack(array.shape, read)


def with_remaining_gaps(array: Any, variable: Any, is_netcdf: bool) -> Any:
    """xarray unpacks a variable and masks the fill value that it names, but not the default one or the valid range."""
    about, stored = variable.attrs | variable.encoding, np.dtype(variable.encoding.get("dtype", variable.dtype))
    is_default_filled = (is_netcdf or "source" in about) and not np.isfinite(about.get("_FillValue", np.nan)).any()
    fill = _DEFAULT_FILLS.get(stored.str[1:]) if is_default_filled else None
    if not array.shape or variable.dtype.kind not in "fiu" or not (fill or {"valid_range", *_RANGE} & set(about)):
        return array
    scale, offset = _packing(about)

    def read(frames: slice) -> np.ndarray:
        values = _within_range(np.asarray(array[frames]), about, stored)
        if fill is None:
            return values
        is_gap = np.abs(values - (fill * scale + offset)) < abs(scale) * max(0.5, 1e-6 * abs(fill))
        return np.where(is_gap, np.nan, values) if is_gap.any() else values

    return Stack(array.shape, read)


def _packing(attributes: Mapping[str, Any]) -> tuple[float, float]:
    return float(np.ravel(attributes.get("scale_factor", 1))[0]), float(np.ravel(attributes.get("add_offset", 0))[0])


def _within_range(values: np.ndarray, attributes: Mapping[str, Any], stored: np.dtype) -> np.ndarray:
    """The limits apply to the stored values, unless those are whole numbers and the limits are not."""
    low, high = np.ravel(attributes["valid_range"]) if "valid_range" in attributes else map(attributes.get, _RANGE)
    for limit, side in ((low, -1.0), (high, 1.0)):
        if limit is None or isinstance(limit, str | bytes):
            continue
        limit = np.ravel(limit)[0]
        scale, offset = (1.0, 0.0) if stored.kind != "f" and limit.dtype.kind == "f" else _packing(attributes)
        slack = 0.5 * (stored.kind != "f" and limit.dtype.kind != "f") + 1e-6 * abs(float(limit))
        values = np.where(side * ((values - offset) / scale - float(limit)) > slack, np.nan, values)
    return values
