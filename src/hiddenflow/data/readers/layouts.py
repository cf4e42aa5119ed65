"""Put arrays whose dimensions have no names into the order ([t,] [z,] y, x)."""

from collections import Counter
from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import GRID_ORDER
from hiddenflow.data.readers.contents import stacked
from hiddenflow.data.readers.spellings import meaning


def by_leaf_names(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """`group/u` is `u`, unless another group has a `u` too."""
    leaves = Counter(path.rpartition("/")[2] for path in arrays)
    return {leaf if leaves[leaf := path.rpartition("/")[2]] == 1 else path: array for path, array in arrays.items()}


def in_grid_order(arrays: Mapping[str, Any], roles: Mapping[str, str], usual: str) -> dict[str, Any]:
    """The lengths of the axes show the order. Where they leave a choice, it must be the format's `usual` one."""
    role_of = {label: roles.get(label) or meaning(label) for label in arrays}
    coordinates = {role: arrays[label] for label, role in role_of.items() if role in GRID_ORDER}
    lengths = {role: axis.size for role, axis in coordinates.items() if axis.size == max(axis.shape, default=0) > 1}
    mesh = coordinates["x"].shape if "x" in coordinates and "x" not in lengths else ()
    ordered = {}
    for label, array in arrays.items():
        shape = tuple(array.shape)
        if sum(size > 1 for size in shape) < 2:
            ordered[label] = np.asarray(array).squeeze() if len(shape) > 1 else stacked(array)
        elif mesh:
            ordered[label] = stacked(array, _frames_first(shape, mesh, usual))
        else:
            ordered[label] = stacked(array, _order(label, shape, lengths, usual))
    return ordered


def _frames_first(shape: tuple[int, ...], mesh: tuple[int, ...], usual: str) -> list[int] | None:
    is_last = shape[:-1] == mesh and (shape[1:] != mesh or usual.endswith("t"))
    return [len(mesh), *range(len(mesh))] if is_last else None


def _order(label: str, shape: tuple[int, ...], lengths: dict[str, int], usual: str) -> list[int] | None:
    axes = [axis for axis in GRID_ORDER if axis in lengths]
    axes = ["t", *axes] if len(shape) == len(axes) + 1 and "t" not in axes else axes
    if len(axes) != len(shape):
        return None
    fitting = [
        list(order)
        for order in permutations(range(len(shape)))
        if all(shape[i] == lengths.get(axis, shape[i]) for i, axis in zip(order, axes, strict=True))
    ]
    as_usual = [[axis for axis in usual if axis in axes].index(axis) for axis in axes]
    if len(fitting) > 1 and as_usual not in fitting:
        raise HiddenflowError(f"the shape {shape} of {label} fits its axes in several orders; store it as ({usual})")
    return as_usual if as_usual in fitting else next(iter(fitting), None)
