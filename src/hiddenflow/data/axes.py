"""Give arrays what a table has by itself: a label for each component, and coordinates."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import GRID_ORDER, OPTICAL, STRESSES, VELOCITY
from hiddenflow.base.settings import DataSettings
from hiddenflow.data.readers.contents import Contents, Stack, stacked
from hiddenflow.data.readers.spellings import meaning

_DIMENSIONS = {
    "row": "y",
    "rows": "y",
    "height": "y",
    "col": "x",
    "cols": "x",
    "column": "x",
    "columns": "x",
    "width": "x",
}


def with_components(contents: Contents, columns: Mapping[str, str | None]) -> Contents:
    """`points`, shaped (n, 2), becomes `points:0` and `points:1`. So does any array of which `columns` name a part."""
    asked = {label.rpartition(":")[0] for label in columns.values() if label and label not in contents.arrays}
    arrays, units, dimensions = {}, dict(contents.units), dict(contents.dimensions)
    for label, array in contents.arrays.items():
        is_vector = meaning(f"{label}:0") and not meaning(label) and label not in columns.values()
        if not (is_vector or label in asked) or array.ndim < 2:
            arrays[label] = array
            continue
        axis = _axis_of_components(array.shape)
        for index in range(array.shape[axis]) if array.shape[axis] <= 16 else ():
            arrays[part := f"{label}:{index}"] = _component(array, axis, index)
            units |= {part: units[label]} if label in units else {}
            if label in dimensions:
                dimensions[part] = dimensions[label][:axis] + dimensions[label][axis + 1 :]
    return replace(contents, arrays=arrays, units=units, dimensions=dimensions)


def _axis_of_components(shape: tuple[int, ...]) -> int:
    """The second of (points, components, times); else the last that is short enough, or the shortest."""
    short = [axis for axis, size in enumerate(shape) if size in (2, 3)]
    if len(shape) == 3 and 1 in short and shape[0] > 3:
        return 1
    return short[-1] if short else int(np.argmin(shape))


def _component(array: Any, axis: int, index: int) -> Any:
    if axis == 0 or isinstance(array, np.ndarray):
        return np.asanyarray(array).take(index, axis)
    return Stack(array.shape[:axis] + array.shape[axis + 1 :], lambda frames: array[frames].take(index, axis))


def with_position(contents: Contents, settings: DataSettings) -> Contents:
    """With a place for each coordinate that the settings give, as for a probe or a plane whose file has none."""
    mapped = {label: name for name, label in settings.columns.items() if label}
    roles = {mapped.get(label) or meaning(label, contents.units.get(label)): label for label in contents.arrays}
    for axis in set(settings.position) & set(roles):
        if settings.columns.get(axis, "") is not None and np.ptp(np.asarray(contents.arrays[roles[axis]], float)):
            raise HiddenflowError(f"position.{axis} is given, but the file's own {roles[axis]} varies")
    added = [axis for axis in settings.position if axis not in roles]
    arrays, units = dict.fromkeys(added, np.zeros(())), dict.fromkeys(added, "m")
    return replace(contents, arrays=contents.arrays | arrays, units=contents.units | units)


def with_indices(contents: Contents, wanted: Collection[str], settings: DataSettings) -> Contents:
    """Gridded fields with no x and y get their indices, as pixels and frames. `data.columns` may name a dimension."""
    mapped = {label: name for name, label in settings.columns.items() if label}
    roles = {label: mapped.get(label) or meaning(label, contents.units.get(label)) for label in contents.arrays}
    fields = [label for label, role in roles.items() if role in (*wanted, *OPTICAL, *STRESSES) or label in wanted]
    if {"x", "y"} & set(roles.values()) or not fields or not 2 <= len(shape := contents.arrays[fields[0]].shape) <= 4:
        return contents
    has_unknown_axes = any(
        not roles[label] and array.shape in [(n,) for n in shape] for label, array in contents.arrays.items()
    )
    if has_unknown_axes and not settings.pixel:
        return contents
    names = contents.dimensions.get(fields[0]) or tuple(f"dim{number}" for number in range(len(shape)))
    given = {
        _as_axis(role): contents.arrays[label].size for label, role in roles.items() if role in ("t", "frame", "z")
    }
    axes = [_as_axis(mapped.get(name) or _role_of_dimension(name)) for name in names]
    axes = _completed(axes, shape, given, set(roles.values()), contents.usual_order, settings)

    order = sorted(range(len(shape)), key=lambda i: GRID_ORDER.index(axes[i]))
    arrays = {label: stacked(a, order) if a.shape == shape else a for label, a in contents.arrays.items()}
    units = dict(contents.units)
    for name, axis, size in zip(names, axes, shape, strict=True):
        if axis not in given:
            label = name if name in mapped else "frame" if axis == "t" else axis
            arrays[label], units[label] = np.arange(size), "frame" if axis == "t" else "px"
    return replace(contents, arrays=arrays, units=units)


def _role_of_dimension(name: str) -> str | None:
    bare = re.sub(r"^(n|num_?|dim_?)(?=[txyz]$)|_?dim$", "", name.lower())
    return _DIMENSIONS.get(bare) or meaning(bare)


def _as_axis(role: str | None) -> str:
    return "t" if role == "frame" else role if role and role in GRID_ORDER else ""


def _completed(
    axes: list[str], shape: tuple[int, ...], given: dict[str, int], roles: set, usual: str, settings: DataSettings
) -> list[str]:
    """The axis of each dimension. Those that nothing names go by the lengths `given`, and then by the `usual` order."""
    third = {"t", "z"} & {*axes, *(axis for axis, size in given.items() if size in shape)}
    if len(shape) == 3 and not third:
        could_be_volume = "w" in roles or (settings.steady and not roles & set(VELOCITY))
        if could_be_volume and not settings.dt:
            raise HiddenflowError(
                f"the arrays shaped {shape} have no axes, and could be frames or a volume; give data.dt for frames, "
                f"or data.columns.z=dim{0 if usual[0] == 't' else 2} for a volume"
            )
        third = {"t"}
    needed = {2: {"x", "y"}, 3: {"x", "y", min(third, default="t")}, 4: set(GRID_ORDER)}[len(shape)]
    axes = list(axes)
    for axis, size in given.items():
        fitting = [i for i, name in enumerate(axes) if not name and shape[i] == size]
        if axis in needed and axis not in axes and len(fitting) == 1:
            axes[fitting[0]] = axis
    remaining = iter(axis for axis in usual if axis in needed and axis not in axes)
    axes = [axis or next(remaining, "") for axis in list(axes)]
    if set(axes) != needed:
        raise HiddenflowError(
            f"the dimensions of the arrays shaped {shape} must be {', '.join(sorted(needed))}, once each"
        )
    return axes


def with_frames_first(arrays: dict[str, Any], field: Any, usual: str) -> dict[str, Any]:
    """Fields at fixed points, shaped (points, times) or (times, points), with coordinates that broadcast to them."""
    clock, x = arrays.get("t", arrays.get("frame")), arrays["x"]
    if clock is None or clock.ndim != 1 or x.ndim != 1 or x.shape != arrays["y"].shape or clock.size == 1:
        return arrays
    if sorted(field.shape) != sorted((clock.size, x.size)):
        return arrays
    is_last = field.shape[0] != clock.size or (x.size == clock.size and usual.endswith("t"))
    placed = {axis: np.asarray(arrays[axis])[None] for axis in "xyz" if axis in arrays}
    return {name: stacked(a, (1, 0)) if is_last and a.ndim == 2 else a for name, a in arrays.items()} | placed
