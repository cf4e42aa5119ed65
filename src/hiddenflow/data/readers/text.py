"""Text formats. Each adds only its header and its flags to the shared table reader."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers import pivlab
from hiddenflow.data.readers.contents import Contents, image_y_axis
from hiddenflow.data.readers.headers import headed, unheaded
from hiddenflow.data.readers.images import read_matrix
from hiddenflow.data.readers.spellings import meaning, split_unit
from hiddenflow.data.readers.tables import Columns, Text, cells, require_rows, require_whole_lines, run_length
from hiddenflow.data.readers.tecplot import read_tecplot

_DAVIS = r"#\s*DaVis\W+\S+\W+(\dD-[\w-]+|(?:\dC\W+)?[a-z ]+?)\W+\d+\W+(\d+)\W+(\d+)(.*)"
_PLAIN = (".csv", ".tsv", ".xlsx")


def read_text(path: Path, mapped: Collection[str]) -> Contents:
    return from_text(Text.open(path), mapped)


def from_text(text: Text, mapped: Collection[str]) -> Contents:
    """`mapped` are the labels that the user has given a meaning."""
    if davis := text.find(_DAVIS):
        return _davis(text, *davis)
    if text.path.suffix.lower() == ".jvc":
        return _jpiv(text)
    if text.find(r"\bVARIABLES\s*="):
        return read_tecplot(text)
    if dantec := text.find(r">>\*DATA\*<<"):
        return _dantec(text, dantec[0])
    columns = headed(text, mapped)
    labels = [split_unit(label)[0].lower() for label in columns or {}]
    if text.find(r"^\W*PIVlab\b|conversion factor xy") or "vector type" in labels:
        return pivlab.from_columns(text, columns or pivlab.named(text.numbers(0)))
    if columns is None:
        return read_matrix(text) if "image" in mapped else _bare_numbers(text, mapped)
    if labels[:4] == list("xyuv") and "mask" in labels and text.find(r"^\W*#\W*x\W"):  # others' masks may differ
        return _openpiv(columns)
    if {"velocity u", "velocity v"} <= set(labels) and {"x [mm]", "y [mm]"} <= set(columns):
        return Contents("DaVis table", _zeros_marked(columns), y_axis=image_y_axis(columns["y [mm]"]), one_grid=False)
    return Contents("table", columns, plain=text.path.suffix.lower() in _PLAIN, one_grid=False)


def _davis(text: Text, line: int, header: re.Match[str]) -> Contents:
    """Up to DaVis 8, the header has a name and a unit for each kind of column. Since 10 it has a label for each."""
    kind, rows, per_row, rest = header.groups()
    quoted, units = re.findall(r'"([^"]*)"', rest), {}
    if "-" not in kind:
        columns = text.numbers(line + 1, quoted or re.findall(r"[^\s;,][^;,\t]*\]", rest))
    else:
        values = list(text.numbers(line + 1).values())
        if "vector" not in kind.lower() or len(values) not in (4, 6) or len(quoted) < 6:
            raise HiddenflowError(f"only DaVis vector text with its units can be read, not this {kind}; export .dat")
        axes, components = ("xy", "uv") if len(values) == 4 else ("xyz", "uvw")
        columns = dict(zip(axes + components, values, strict=True))
        units = dict.fromkeys(axes, quoted[1]) | dict.fromkeys(components, quoted[1::2][-1])
    named = {meaning(label): values for label, values in columns.items()}
    if not np.ptp(named.get("z", 0)):
        require_rows(columns, int(rows) * int(per_row))
    return Contents("DaVis text", _zeros_marked(columns), units, image_y_axis(named["y"]) if "y" in named else None)


def _zeros_marked(columns: Columns) -> Columns:
    """DaVis writes an invalid vector as zeros."""
    components = [values == 0 for label, values in columns.items() if meaning(label) in ("u", "v", "w")]
    return columns | {"invalid": np.logical_and.reduce(components)} if components else columns


def _dantec(text: Text, line: int) -> Contents:
    header = next((row for row in text.head[line + 1 :] if "[" in row), "")
    if not header:
        raise HiddenflowError("no line of column names follows >>*DATA*<<")
    delimiter = next((mark for mark in "\t;," if mark in header), None)
    labels = cells(header, delimiter)
    names = [label if label not in labels[:i] else "" for i, label in enumerate(labels)]
    columns = text.columns(text.head.index(header) + 1, delimiter, names)
    if grid := text.find(r"Width=(\d+)\W+Height=(\d+)"):
        require_rows(columns, int(grid[1][1]) * int(grid[1][2]))
    arrays = {re.sub(r"(?i)\s*\(?pix\)?\s*\[", " [", label): a for label, a in columns.items() if split_unit(label)[1]}
    status = [values != 0 for label, values in columns.items() if label.lower() == "status"]
    return Contents("Dantec", arrays | dict(zip(["invalid"], status, strict=False)), y_axis="up")


def _openpiv(columns: Columns) -> Contents:
    flags = [label for label in columns if meaning(label) in ("flag", "mask")]
    arrays = {label: values for label, values in columns.items() if label not in flags}
    y = next(values for label, values in columns.items() if meaning(label) == "y")
    require_whole_lines(y)
    invalid = np.any([columns[label] != 0 for label in flags], axis=0)
    return Contents("OpenPIV", arrays | {"invalid": invalid}, y_axis=image_y_axis(y))


def _jpiv(text: Text) -> Contents:
    """The fifth column is the height of the correlation peak, or 0 or less for an invalid vector."""
    columns = dict(zip([*"xyuv", "valid"], text.numbers(0).values(), strict=False))
    require_whole_lines(columns["y"])
    return Contents("JPIV", columns, dict.fromkeys("xy", "px") | dict.fromkeys("uv", "px/frame"))


def _bare_numbers(text: Text, mapped: Collection[str]) -> Contents:
    """OpenPIV and PIVlab can both leave out the header, and differ in the order of the rows. MyPTV has none."""
    columns = unheaded(text)
    if {"1", "2", "3", "4"} & set(mapped) or any(values.dtype == object for values in columns.values()):
        return Contents("table", columns, one_grid=False)
    if "trajectories" in text.path.name and len(columns) > 5 and not (columns["1"] % 1).any():
        *others, frame = columns.values()
        named = dict(zip(["track", *"xyz"], others, strict=False)) | {"frame": frame}
        return Contents("MyPTV", named, one_grid=False)
    if not _is_vector_grid(columns):
        return Contents("table", columns, one_grid=False)
    if run_length(columns["1"]) > 1:
        return replace(pivlab.from_columns(text, pivlab.named(columns)), y_axis=None)
    require_whole_lines(columns["2"])
    arrays = dict(zip([*"xyuv", "5"], columns.values(), strict=False))
    if "5" in arrays and "5" not in mapped:
        fifth = arrays["5"]
        if np.isin(fifth, (0, 1)).all():
            arrays["flag"] = fifth
        elif (fifth[fifth < 0] == -1).all():  # a peak's height or ratio, with JPIV's and TSI's mark for a bad one
            arrays["invalid"] = fifth < 0
    return Contents("OpenPIV", arrays, y_axis=image_y_axis(arrays["y"]))


def _is_vector_grid(columns: Columns) -> bool:
    """Whether the columns are plainly x, y, u, v and perhaps one more, or as many as PIVlab's derivatives make."""
    if len(columns) < 4 or np.ptp(columns["3"]) == 0:
        return False
    x, y = columns["1"], columns["2"]
    slow, fast = (x, y) if run_length(x) > 1 else (y, x)
    run = run_length(slow)
    is_known_width = len(columns) <= 5 or (slow is x and len(columns) > 10)
    return is_known_width and 1 < run < len(x) and np.array_equal(fast, np.resize(fast[:run], len(fast)))
