"""Text formats. Each adds only its header and its flags to the shared table reader."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.readers.contents import Contents, image_y_axis
from hiddenflow.readers.spellings import meaning, split_unit
from hiddenflow.readers.tables import DELIMITERS, Text, cells, require_rows
from hiddenflow.readers.tecplot import read_tecplot

_DAVIS = r"#\s*DaVis\W+\S+\W+(\dD-[\w-]+)\W+\d+\W+(\d+)\W+(\d+)(.*)"
_UNIT_ROW = re.compile(r"[\[(]?([^\d\s.,+#][^\s\])]{0,9})?[\])]?")


def read_text(path: Path, mapped: Collection[str]) -> Contents:
    """`mapped` are the labels that the user has given a meaning."""
    text = Text.open(path)
    if davis := text.find(_DAVIS):
        return _davis(text, *davis)
    if text.find(r"\bVARIABLES\s*="):
        return read_tecplot(text)
    if dantec := text.find(r">>\*DATA\*<<"):
        return _dantec(text, dantec[0])
    columns = _headed(text, mapped)
    labels = [split_unit(label)[0].lower() for label in columns or {}]
    if text.find(r"^\W*PIVlab\b|conversion factor") or "vector type" in labels:
        return _pivlab(text, columns or _unheaded(text))
    if columns is None:
        return _bare_numbers(text)
    if labels[:4] == list("xyuv") and "mask" in labels and text.find(r"^\W*#\W*x\W"):  # others' masks may differ
        return _openpiv(columns)
    return Contents("table", columns, plain=path.suffix.lower() in (".csv", ".tsv"), one_grid=False)


def _headed(text: Text, mapped: Collection[str]) -> dict[str, np.ndarray] | None:
    """The columns under the first line that names x and y. Lines above it are titles, and one below may hold units."""
    for number, line in enumerate(text.head):
        for delimiter in DELIMITERS:
            names = cells(re.sub(r'^("?)[#% ]+', r"\1", line), delimiter)
            is_named = {"x", "y"} <= {meaning(name) for name in names}
            is_mapped = sum(name in mapped and not name.isdigit() for name in names) >= 2
            if is_named or is_mapped:
                below = cells("".join(text.head[number + 1 : number + 2]), delimiter)
                if len(below) == len(names) and any(below) and all(map(_is_unit, below)):
                    units = [unit.strip("[]()") for unit in below]
                    names = [_with_unit(name, unit) for name, unit in zip(names, units, strict=True)]
                    number += 1
                return text.columns(number + 1, delimiter, names)
    return None


def _with_unit(name: str, unit: str) -> str:
    return f"{split_unit(name)[0]} [{unit}]" if unit else name


def _is_unit(cell: str) -> bool:
    return bool(_UNIT_ROW.fullmatch(cell)) and not re.search(r"^-\d|nan|inf", cell.lower())


def _davis(text: Text, line: int, header: re.Match[str]) -> Contents:
    kind, rows, per_row, rest = header.groups()
    units = re.findall(r'"([^"]*)"', rest)[1::2]
    columns = list(text.numbers(line + 1).values())
    if "vector" not in kind.lower() or len(columns) not in (4, 6) or len(units) < 3:
        raise HiddenflowError(f"only DaVis vector text with its units can be read, not this {kind}; export .dat")
    axes, components = ("xy", "uv") if len(columns) == 4 else ("xyz", "uvw")
    arrays = dict(zip(axes + components, columns, strict=True))
    if len(axes) == 2 or not np.ptp(arrays["z"]):
        require_rows(arrays, int(rows) * int(per_row))
    arrays["invalid"] = np.logical_and.reduce([arrays[name] == 0 for name in components])
    named_units = dict.fromkeys(axes, units[0]) | dict.fromkeys(components, units[-1])
    return Contents("DaVis text", arrays, named_units, image_y_axis(arrays["y"]))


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
    labelled = {label: re.sub(r"(?i)\s*\(?pix\)?\s*\[", " [", label) for label in columns if split_unit(label)[1]}
    best: dict[str, str] = {}  # the export may give each quantity in pixels as well
    for label in sorted(labelled, key=lambda label: "pix" in label.lower()):
        best.setdefault(meaning(labelled[label]) or label, label)
    arrays = {labelled[label]: columns[label] for label in best.values()}
    status = [values != 0 for label, values in columns.items() if label.lower() == "status"]
    return Contents("Dantec", arrays | dict(zip(["invalid"], status, strict=False)), y_axis="up")


def _pivlab(text: Text, columns: dict[str, np.ndarray]) -> Contents:
    arrays, units, pulse = {}, {}, None
    for label, values in columns.items():
        is_type = split_unit(label)[0].lower() in ("vector type", "5") and np.isin(values, (0, 1, 2, 3)).all()
        arrays["invalid" if is_type else label] = ~np.isin(values, (1, 3)) if is_type else values  # 3: second peak
    factor = r"conversion factor {} \([^)]*-> *([^)]+)\): *([-+\d.e]+)"
    length, speed = (text.find(factor.format(name)) for name in ("xy", "uv"))
    if length and speed:
        factors = [abs(float(found[1][2])) for found in (length, speed)]
        written = ("px", "px/frame") if factors == [1, 1] else (length[1][1], speed[1][1])
        units = dict.fromkeys("xy", written[0]) | dict.fromkeys("uv", written[1])
        pulse = factors[0] / factors[1] if written[1] == "m/s" else None
    x, y = list(columns.values())[:2]
    _require_whole_lines(x)
    return Contents("PIVlab text", arrays, units, image_y_axis(y) or "down", pulse)


def _openpiv(columns: dict[str, np.ndarray]) -> Contents:
    flags = [label for label in columns if meaning(label) in ("flag", "mask")]
    arrays = {label: values for label, values in columns.items() if label not in flags}
    y = next(values for label, values in columns.items() if meaning(label) == "y")
    _require_whole_lines(y)
    invalid = np.any([columns[label] != 0 for label in flags], axis=0)
    return Contents("OpenPIV", arrays | {"invalid": invalid}, y_axis=image_y_axis(y))


def _bare_numbers(text: Text) -> Contents:
    """OpenPIV and PIVlab can both leave out the header. They differ in the order of the rows."""
    columns = _unheaded(text)
    if "x" not in columns:
        return Contents("table", columns, one_grid=False)
    if _run_length(columns["x"]) > 1:
        return replace(_pivlab(text, columns), y_axis=None)
    _require_whole_lines(columns["y"])
    is_flag = "5" in columns and np.isin(columns["5"], (0, 1)).all()
    contents = Contents("OpenPIV", columns, y_axis=image_y_axis(columns["y"]))
    return replace(contents, arrays=columns | {"flag": columns["5"]}) if is_flag else contents


def _unheaded(text: Text) -> dict[str, np.ndarray]:
    """Columns named by their numbers, unless they are plainly x, y, u, v and perhaps one more."""
    first = text.first_row()
    if first is None:
        raise HiddenflowError("no header line names the columns x and y, as in t,x,y,u,v; map others by data.columns")
    columns = text.numbers(first)
    is_titled = any(re.search("[a-z]", line) for line in text.head[:first]) and not text.find("PIVlab|conversion")
    above = cells(text.head[first - 1], None) if is_titled else []
    if is_titled and len(columns) in (len(above), *(len(cells(text.head[first - 1], mark)) for mark in "\t;,")):
        raise HiddenflowError(f"the header {text.head[first - 1]!r} does not name x and y; map it by data.columns")
    if len(columns) in (4, 5) and np.ptp(columns["3"]) != 0:
        x, y = columns["1"], columns["2"]
        slow, fast = (x, y) if _run_length(x) > 1 else (y, x)
        run = _run_length(slow)
        if 1 < run < len(x) and np.array_equal(fast, np.resize(fast[:run], len(fast))):
            return dict(zip([*"xyuv", "5"], columns.values(), strict=False))
    return columns


def _run_length(values: np.ndarray) -> int:
    return int(np.argmax(values != values[0])) or len(values)


def _require_whole_lines(slow: np.ndarray) -> None:
    if len(slow) % _run_length(slow):
        raise HiddenflowError("the last line of the grid is incomplete; is the file cut short?")
