"""MATLAB files of version 5 and 7.3, and PIVlab's results in them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.readers.contents import Contents, image_y_axis
from hiddenflow.readers.layouts import by_leaf_names, in_grid_order


def read_matlab(path: Path, roles: Mapping[str, str]) -> Contents:
    import h5py
    from scipy.io import matlab

    try:
        top = h5py.File(path, "r") if h5py.is_hdf5(path) else matlab.loadmat(path, simplify_cells=True)
    except (matlab.MatReadError, OSError, IndexError, TypeError) as error:
        raise HiddenflowError(f"not a whole MATLAB file ({error})") from error
    found = dict(_variables(top, ""))
    units = {name[6:]: unit for name, unit in found.items() if name.startswith("units/")}
    variables = by_leaf_names({name: value for name, value in found.items() if not name.startswith("units/")})
    if {"typevector", "typevector_original"} & set(variables):
        return _pivlab(variables)
    arrays = {name: _joined(value) for name, value in variables.items() if not isinstance(value, str)}
    numeric = {name: array for name, array in arrays.items() if array is not None}
    return Contents("MATLAB", in_grid_order(numeric, roles, "yxzt"), units)


def _variables(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Each variable as text, an array in MATLAB's order of dimensions, or a list of cells. Structs are opened."""
    for name, value in group.items():
        if name.startswith(("__", "#")):
            continue
        if hasattr(value, "items"):
            yield from _variables(value, f"{prefix}{name}/")
        else:
            yield prefix + name, _from_hdf5(value) if hasattr(value, "attrs") else _from_version_5(value)


def _from_version_5(value: Any) -> Any:
    if isinstance(value, str | list):
        return value
    return list(value.ravel()) if np.asarray(value).dtype == object else np.asarray(value)


def _from_hdf5(dataset: Any) -> Any:
    if dataset.attrs.get("MATLAB_empty") or not hasattr(dataset, "dtype"):
        return np.empty(0)
    if dataset.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, np.ravel(dataset)))
    if dataset.dtype == object:
        return [_from_hdf5(dataset.file[reference]) for reference in np.ravel(dataset)]
    return _Transposed(dataset)


class _Transposed:
    """HDF5 holds MATLAB's dimensions in reverse."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.shape, self.size = dataset, dataset.shape[::-1], dataset.size

    def __getitem__(self, parts: tuple[slice, ...]) -> np.ndarray:
        return self.dataset[..., *parts[::-1]].T

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.dataset, dtype).T


def _joined(value: Any) -> Any:
    """Cells of one shape as frames, with time last; None for other cells."""
    if not isinstance(value, list):
        return value
    shapes = {getattr(cell, "shape", None) for cell in value}
    return np.stack(list(map(np.asarray, value)), axis=-1) if len(shapes) == 1 and None not in shapes else None


def _pivlab(variables: dict[str, Any]) -> Contents:
    """The vectors as measured. Those that PIVlab masked, rejected or filled in are invalid."""

    def frames(*names: str) -> list[np.ndarray]:
        value: Any = next((variables[name] for name in names if name in variables), [])
        return [np.asarray(cell) for cell in (value if isinstance(value, list) else [value])]

    columns = {axis: frames(axis) for axis in "xy"} | {u: frames(f"{u}_original", u) for u in "uv"}
    types, checked = frames("typevector_original", "typevector"), frames("typevector_filtered", "typevector_filt")
    kept = [number for number, cell in enumerate(columns["u"]) if cell.size]
    if not kept or any(len(cells) != len(columns["u"]) for cells in (*columns.values(), types)):
        raise HiddenflowError("PIVlab's x, y, u, v and typevector must all hold the same frames")
    arrays: dict[str, Any] = {name: np.stack([cells[i] for i in kept]) for name, cells in columns.items()}
    final = [checked[i] if i < len(checked) and checked[i].size else types[i] for i in kept]
    arrays |= {"invalid": np.stack(final) != 1} | ({"frame": np.array(kept)} if len(kept) > 1 else {})

    length, speed = (abs(np.asarray(variables.get(name, 1.0)).item()) for name in ("calxy", "calu"))
    written = variables.get("units", "[px]" if length == speed == 1 else "[m] [m/s]")
    units = ("px", "px/frame") if "[px]" in written else ("m", "m/frame" if "m/frame" in written else "m/s")
    named_units = dict.fromkeys("xy", units[0]) | dict.fromkeys("uv", units[1])
    pulse = length / speed if units[1] == "m/s" else None
    return Contents("PIVlab", arrays, named_units, image_y_axis(arrays["y"][0]) or "down", pulse)
