"""What PIVlab's exports and sessions have in common: its calibration and its kinds of vector."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers.contents import Contents, image_y_axis
from hiddenflow.data.readers.spellings import meaning, split_unit
from hiddenflow.data.readers.tables import Columns, Text, require_whole_lines

_MEASURED = (1, 3)  # regular, and from the second peak; 0 is masked and 2 rejected or filled in
_FACTOR = r"conversion factor {} \([^)]*-> *([^)]+)\): *([-+]?[\d.]+(?:e[-+]?\d+)?)"
_ROWS_OF_RESULTS = {"x": 0, "y": 1, "u": 2, "v": 3, "typevector": 4, "typevector_filtered": 8}


def named(numbered: Columns) -> Columns:
    """The columns of an export with no header: x, y, u, v, for stereo w, then in most versions the vector's type."""
    values = list(numbered.values())
    types = next((i for i in (4, 5) if i < len(values) and np.isin(values[i], (0, 1, 2, 3)).all()), None)
    names = [*"xyuv", *{None: [], 4: ["Vector type"], 5: ["w", "Vector type"]}[types]]
    return dict(zip([*names, *list(numbered)[len(names) :]], values, strict=False))


def from_columns(text: Text, columns: Columns) -> Contents:
    arrays = {label: values for label, values in columns.items() if split_unit(label)[0].lower() != "vector type"}
    for label in set(columns) - set(arrays):
        arrays["invalid"] = ~np.isin(columns[label], _MEASURED)
    axes = {meaning(label): values for label, values in columns.items()}
    require_whole_lines(axes.get("x", next(iter(columns.values()))))
    return calibrated_by_title(text, Contents("PIVlab text", arrays, y_axis=image_y_axis(axes.get("y", np.zeros(1)))))


def calibrated_by_title(text: Text, contents: Contents) -> Contents:
    length, speed = (text.find(_FACTOR.format(name)) for name in ("xy", "uv"))
    if not (length and speed):
        return replace(contents, y_axis=contents.y_axis or "down")
    return _calibrated(contents, float(length[1][2]), float(speed[1][2]), "frame" in speed[1][1])


def from_vtk(title: str, contents: Contents) -> Contents:
    """The title line has the velocity's unit."""
    speed = "".join(re.findall(r"\[(.*)\]", title))
    y_axis = image_y_axis(contents.arrays["y"]) or "down"
    return _with_units(replace(contents, format="PIVlab VTK", y_axis=y_axis), speed.partition("/")[0], speed)


def from_variables(variables: dict[str, Any]) -> Contents:
    """The vectors as measured. Those that PIVlab masked, rejected or filled in are invalid."""

    def frames(*names: str) -> list[np.ndarray]:
        value = next((variables[name] for name in names if name in variables), np.empty(0, object))
        return [
            np.asarray(cell) for cell in (value.ravel() if getattr(value, "dtype", 0) == np.dtype(object) else [value])
        ]

    columns = {axis: frames(axis) for axis in "xy"} | {u: frames(f"{u}_original", u) for u in "uv"}
    types, checked = frames("typevector_original", "typevector"), frames("typevector_filtered", "typevector_filt")
    kept = [number for number, cell in enumerate(columns["u"]) if cell.size]
    if not kept or any(len(cells) != len(columns["u"]) for cells in (*columns.values(), types)):
        raise HiddenflowError("PIVlab's x, y, u, v and typevector must all hold the same frames, and at least one")
    if len({columns["u"][number].shape for number in kept}) > 1:
        raise HiddenflowError("its frames were analysed on different grids")
    arrays: dict[str, Any] = {name: np.stack([cells[i] for i in kept]) for name, cells in columns.items()}
    final = [checked[i] if i < len(checked) and checked[i].size else types[i] for i in kept]
    arrays |= {"invalid": ~np.isin(final, _MEASURED)} | ({"frame": np.array(kept)} if len(kept) > 1 else {})
    contents = Contents("PIVlab", arrays, y_axis=image_y_axis(arrays["y"][0]))
    is_per_frame = "m/frame" in str(variables.get("units", "")) or bool(_number(variables, "displacement_only", 0))
    return _calibrated(contents, _number(variables, "calxy", 1), _speed_factor(variables, "calu"), is_per_frame)


def from_session(variables: dict[str, Any]) -> Contents:
    """`resultslist` has a column for each frame, in pixels. Frames that are means of the others are left out."""
    results = variables["resultslist"]
    if results.dtype != object or len(results) < 5:
        raise HiddenflowError("the session holds no results; analyse its frames in PIVlab first")
    results = results.reshape(len(results), -1)
    means = np.flatnonzero(np.asarray(variables.get("ismean", 0), float))
    cells = {
        name: np.delete(results[row], means[means < results.shape[1]])
        for name, row in _ROWS_OF_RESULTS.items()
        if row < len(results)
    }
    contents = from_variables(variables | cells)
    arrays, pixel = contents.arrays, _number(variables, "calxy", 1)
    image = [*np.ravel(variables.get("size_of_the_image", [])), 0, 0]
    for axis, component, extent in (("x", "u", image[1]), ("y", "v", image[0])):
        factor = _speed_factor(variables, f"cal{component}")  # negative if the user turned the axis round
        position = arrays[axis].astype(float)
        arrays[axis] = pixel * (extent - position if factor < 0 else position) - _number(
            variables, f"offset_{axis}_true", 0
        )
        arrays[component] = factor * arrays[component]
    return replace(contents, format="PIVlab session", y_axis=image_y_axis(arrays["y"][0]) or "down")


def _calibrated(contents: Contents, length: float, speed: float, is_per_frame: bool) -> Contents:
    """Equal factors come from a time step that was left at its default, so the vectors are displacements."""
    contents, length, speed = replace(contents, y_axis=contents.y_axis or "down"), abs(length), abs(speed)
    if length == speed == 1:
        return _with_units(contents, "px", "px/frame")
    if is_per_frame or np.isclose(length, speed, rtol=1e-6, atol=0):
        return _with_units(contents, "m", "m/frame")
    return replace(_with_units(contents, "m", "m/s"), pulse=length / speed if speed else None)


def _with_units(contents: Contents, length: str, speed: str) -> Contents:
    units = dict.fromkeys("xyz", length) | dict.fromkeys("uvw", speed)
    return replace(
        contents, units={label: units[name] for label in contents.arrays if (name := meaning(label)) in units}
    )


def _speed_factor(variables: dict[str, Any], name: str) -> float:
    return _number(variables, name, _number(variables, "caluv", 1))


def _number(variables: dict[str, Any], name: str, default: float) -> float:
    return float(next(iter(np.ravel(variables.get(name, []))), default))
