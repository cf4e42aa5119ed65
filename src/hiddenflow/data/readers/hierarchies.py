"""HDF5 and Zarr: groups of arrays, whose dimensions may have no names."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers.contents import Contents
from hiddenflow.data.readers.conventions import unpacked
from hiddenflow.data.readers.datasets import from_dataset, read_netcdf
from hiddenflow.data.readers.layouts import by_leaf_names, in_grid_order


def read_hdf5(path: Path, roles: Mapping[str, str]) -> Contents:
    import h5py

    file = h5py.File(path, "r")
    if "_NCProperties" in file.attrs:
        file.close()
        return read_netcdf(path, roles)
    found: dict[str, Any] = {}
    file.visititems(lambda name, item: found.update({name: item}) if isinstance(item, h5py.Dataset) else None)
    return _unnamed("HDF5", found, roles)


def read_zarr(path: Path, roles: Mapping[str, str]) -> Contents:
    import xarray
    import zarr

    for description in [*path.glob(".zarray"), *path.glob("*/**/.zarray"), *path.rglob("zarr.json")]:
        if "pickle" in json.dumps(json.loads(description.read_text())):
            raise HiddenflowError("it holds pickled objects, which could run code")
    group = zarr.open_group(path, mode="r", use_consolidated=False)
    found = {name: item for name, item in group.members(max_depth=None) if isinstance(item, zarr.Array)}
    names = [
        item.attrs.get("_ARRAY_DIMENSIONS") or getattr(item.metadata, "dimension_names", 0) for item in found.values()
    ]
    if not any(names):
        return _unnamed("Zarr", found, roles)
    options: dict[str, Any] = {"consolidated": False, "decode_timedelta": False, "cache": False}
    return from_dataset(xarray.open_dataset(path, engine="zarr", **options), "Zarr", roles)


def _unnamed(format: str, found: dict[str, Any], roles: Mapping[str, str]) -> Contents:
    arrays = by_leaf_names(found)
    written = {name: array.attrs.get("units", array.attrs.get("unit")) for name, array in arrays.items()}
    units = {name: unit.decode() if isinstance(unit, bytes) else str(unit) for name, unit in written.items() if unit}
    ordered = in_grid_order(arrays, roles, "tzyx")
    return Contents(format, {name: unpacked(array, arrays[name].attrs) for name, array in ordered.items()}, units)
