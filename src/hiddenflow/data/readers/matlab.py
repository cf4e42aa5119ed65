"""MATLAB files of version 5 and 7.3."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers import pivlab
from hiddenflow.data.readers.contents import Contents
from hiddenflow.data.readers.layouts import by_leaf_names, in_grid_order


def read_matlab(path: Path, roles: Mapping[str, str]) -> Contents:
    import h5py
    from scipy.io import matlab

    try:
        top = h5py.File(path, "r") if h5py.is_hdf5(path) else matlab.loadmat(path, simplify_cells=True)
    except (matlab.MatReadError, OSError, IndexError, TypeError) as error:
        raise HiddenflowError(f"not a whole MATLAB file ({error})") from error
    found = dict(_variables(top, ""))
    if results := next((name for name in found if name.endswith("resultslist")), None):
        beside = results.removesuffix("resultslist")
        return pivlab.from_session({name.removeprefix(beside): value for name, value in found.items()})
    units = {name[6:]: unit for name, unit in found.items() if name.startswith("units/")}
    variables = by_leaf_names({name: value for name, value in found.items() if not name.startswith("units/")})
    if {"typevector", "typevector_original"} & set(variables):
        return pivlab.from_variables(variables)
    arrays = {name: _joined(value) for name, value in variables.items() if not isinstance(value, str)}
    numeric = {name: array for name, array in arrays.items() if array is not None}
    return Contents("MATLAB", in_grid_order(numeric, roles, "yxzt"), units, usual_order="yxzt")


def _variables(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Each variable as text, an array in MATLAB's order of dimensions, or an array of cells. Structs are opened."""
    for name, value in group.items():
        if name.startswith(("__", "#")):
            continue
        if hasattr(value, "items"):
            yield from _variables(value, f"{prefix}{name}/")
        else:
            yield prefix + name, _from_hdf5(value) if hasattr(value, "attrs") else _from_version_5(value)


def _from_version_5(value: Any) -> Any:
    if isinstance(value, list):
        return np.fromiter(value, object)
    return value if isinstance(value, str) else np.asarray(value)


def _from_hdf5(dataset: Any) -> Any:
    if dataset.attrs.get("MATLAB_empty", 0) or not hasattr(dataset, "dtype"):
        return np.empty(0)
    if dataset.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, np.ravel(dataset)))
    if dataset.dtype == object:
        cells = (_from_hdf5(dataset.file[reference]) for reference in np.ravel(dataset))
        return np.fromiter(cells, object).reshape(dataset.shape).T
    return _Transposed(dataset)


class _Transposed:
    """HDF5 holds MATLAB's dimensions in reverse."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.shape, self.size = dataset, dataset.shape[::-1], dataset.size

    def __getitem__(self, parts: slice | tuple[slice, ...]) -> np.ndarray:
        return self.dataset[..., *np.index_exp[parts][::-1]].T

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.dataset, dtype).T


def _joined(value: Any) -> Any:
    """Cells of one shape as frames, with time last; None for other cells."""
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return value
    shapes = {getattr(cell, "shape", None) for cell in value.flat}
    return np.stack(list(map(np.asarray, value.flat)), axis=-1) if len(shapes) == 1 and None not in shapes else None
