"""Arrays with named dimensions: NetCDF, PIVview, and xarray and PIVPy objects."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import GRID_ORDER
from hiddenflow.data.readers.contents import Contents, components, stacked
from hiddenflow.data.readers.conventions import with_remaining_gaps
from hiddenflow.data.readers.spellings import meaning

_RANKS = {axis: rank for rank, axis in enumerate(GRID_ORDER, start=1)} | {"frame": 1}
_PIVVIEW_UNUSABLE = 2 | 4 | 8 | 32  # masked, no result, disabled, interpolated


def read_netcdf(path: Path, roles: Mapping[str, str]) -> Contents:
    import xarray

    with path.open("rb") as file:
        engine = "scipy" if file.read(4) in (b"CDF\x01", b"CDF\x02") else "netcdf4"  # SciPy notices a cut file
    try:
        dataset = xarray.open_dataset(path, engine=engine, decode_timedelta=False, cache=False)
    except (IndexError, TypeError, ValueError) as error:
        raise HiddenflowError(f"not a whole NetCDF file ({error})") from error
    return _pivview(dataset) if "piv_flags" in dataset else from_dataset(dataset, "NetCDF", roles)


def from_dataset(dataset: Any, format: str, roles: Mapping[str, str]) -> Contents:
    """`roles` gives the meaning of the labels that the user has mapped."""
    units = {str(name): str(v.attrs["units"]) for name, v in dataset.variables.items() if "units" in v.attrs}
    role_of = {name: roles.get(name) or meaning(name, units.get(name)) for name in map(str, (*dataset, *dataset.dims))}
    ranks = {name: _RANKS[role] for name, role in role_of.items() if role in _RANKS}
    for name, variable in dataset.variables.items():
        role = roles.get(name) or meaning(str(name), units.get(name))
        if variable.ndim == 1 and role in _RANKS:
            ranks[variable.dims[0]] = _RANKS[role]
    arrays, dimensions, y_axis = {}, {}, None
    for name, variable in dataset.variables.items():
        unranked = [dim for dim in variable.dims if dim not in ranks]
        parts = {str(name): variable}
        if meaning(f"{name}:0") and len(unranked) == 1 and unranked[0] == variable.dims[-1] and variable.shape[-1] < 4:
            parts = components(str(name), variable)
            units |= dict.fromkeys(parts, units[name]) if name in units else {}
        for label, part in parts.items():
            order = sorted(range(part.ndim), key=lambda i, part=part: ranks.get(part.dims[i], 1.5))  # type: ignore[misc]
            arrays[label] = with_remaining_gaps(stacked(part, order), variable, format == "NetCDF")
            dimensions[label] = tuple(str(part.dims[i]) for i in order)
        if (roles.get(name) or meaning(str(name))) == "y" and variable.attrs.get("positive") in ("up", "down"):
            y_axis = variable.attrs["positive"]
    return Contents(format, arrays, units, y_axis, dimensions=dimensions)


def _pivview(dataset: Any) -> Contents:
    vectors = dataset["velocity" if "velocity" in dataset else "piv_data"]
    about = vectors.attrs
    arrays = dict(zip("uvw", np.moveaxis(vectors.values, -1, 0), strict=False))
    units = dict.fromkeys(arrays, about["units"]) | dict.fromkeys("xyz", about["coord_units"])
    for axis, low, high, count in zip("xyz", about["coord_min"], about["coord_max"], vectors.shape[2::-1], strict=True):
        arrays[axis] = np.linspace(low, high, count)
    flags = dataset["piv_flags"].values.astype(int)
    arrays["invalid"] = (flags & 1 == 0) | (flags & _PIVVIEW_UNUSABLE != 0)
    return Contents("PIVview", arrays, units, "up", 1e-6 * float(dataset.attrs.get("laser_pulse_delay", 0)) or None)
