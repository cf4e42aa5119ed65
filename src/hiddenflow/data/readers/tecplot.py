"""Tecplot ASCII, and the vendors that write it: DaVis .dat, TSI Insight, PIVview, PIVlab and OpenPIV for MATLAB."""

import math
import re
from dataclasses import replace

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers import pivlab
from hiddenflow.data.readers.contents import Contents, image_y_axis
from hiddenflow.data.readers.spellings import meaning
from hiddenflow.data.readers.tables import Columns, Text, as_values, require_rows

_KEYWORD = r"\b(?:ZONE|DATASETAUXDATA|VARAUXDATA|TEXT|GEOMETRY|TITLE|FILETYPE)\b"
_FIRST_NUMBER = re.compile(r"^[ \t]*[-+]?(?:\.?\d|nan)", re.MULTILINE | re.IGNORECASE)
_COMMENT = re.compile(r"^[ \t]*#.*$", re.MULTILINE)


def read_tecplot(text: Text) -> Contents:
    head = _COMMENT.sub("", "\n".join(text.head))
    header = _FIRST_NUMBER.split(re.split(r"(?i)\bVARIABLES\s*=", head, maxsplit=1)[-1], maxsplit=1)[0]
    names, zone, first = _variables(header), _zone(header), text.first_row()
    if first is not None and _is_one_table(text, first, names, zone):
        columns = text.numbers(first, names)
        if count := _count(zone):
            require_rows(columns, count)
    else:
        columns = _zones(text, names)
    return _by_vendor(text, Contents("Tecplot", columns))


def _is_one_table(text: Text, first: int, names: list[str], zone: dict[str, str]) -> bool:
    """Whether the file is one zone with a line for each point, as vendors write it."""
    row = text.head[first]
    if _is_block(zone) or {"ELEMENTS", "SOLUTIONTIME"} & set(zone):
        return False
    if len(names) not in (len(_words(row)), len(row.replace(";", " ").split())):
        return False
    rows = text.below(first)
    return "Z" not in rows and "z" not in rows


def _variables(header: str) -> list[str]:
    """They may go on over several lines. A line that is a note or another record ends them."""
    names: list[str] = []
    for line in header.strip().splitlines():
        is_bare = not line.lstrip(" \t,").startswith('"')
        if names and is_bare and ("=" in line or header.lstrip().startswith('"')):
            break
        for quoted, bare in re.findall(r'"([^"]*)"|([^\s,;"]+)', line):
            if re.match(_KEYWORD, bare, re.IGNORECASE):
                return names
            names.append(quoted or bare)
    if not names:
        raise HiddenflowError("VARIABLES names nothing")
    return names


def _zone(header: str) -> dict[str, str]:
    """The parameters of a zone record, under their current names."""
    unquoted = re.sub(r'"[^"]*"', '""', header).upper()
    found = dict(re.findall(r"(\w+)\s*=\s*(\([^)]*\)|[^\s,;]+)", unquoted))
    if "CELLCENTERED" in unquoted or "VARSHARELIST" in found or "D" in found:
        raise HiddenflowError(
            "cell-centred and shared Tecplot variables cannot be read; write every value at the nodes"
        )
    return {{"F": "DATAPACKING", "N": "NODES", "E": "ELEMENTS"}.get(key, key): value for key, value in found.items()}


def _is_block(zone: dict[str, str]) -> bool:
    return "BLOCK" in zone.get("DATAPACKING", "")


def _count(zone: dict[str, str]) -> int | None:
    sizes = [int(zone[key]) for key in (["NODES"] if "NODES" in zone else "IJK") if key in zone]
    return math.prod(sizes) if sizes else None


def _words(numbers: str) -> list[str]:
    return numbers.replace(",", " ").split()


def _zones(text: Text, names: list[str]) -> Columns:
    """Any number of zones with free line breaks. Zones with a SOLUTIONTIME are frames, and others are pieces of one."""
    whole = _COMMENT.sub("", re.sub(r"\r\n?", "\n", text.content))
    records = re.split(r'(?im)(?:^\s*|(?<=["\s,]))ZONE\b(?=(?:[^"\n]*"[^"\n]*")*[^"\n]*$)', whole)
    zones = []
    for number, record in enumerate(records[1:] or records, 1):
        start = _FIRST_NUMBER.search(record, 1)
        zone = _zone(record[: start.start()] if start else record)
        if _count(zone) == 0:  # Shake-The-Box writes one for a time with no particles
            continue
        if not start:
            raise HiddenflowError(f"zone {number} has no values; is the file cut short?")
        values, row = _values(record[start.start() :]), record[start.start() :].partition("\n")[0]
        if not _count(zone) and not _is_block(zone) and len(_words(row)) != len(names):
            listed = ", ".join(names[:12])
            raise HiddenflowError(f"the line {row[:80]!r} does not have a value for each of the VARIABLES {listed}")
        count = _count(zone) or len(values) // len(names)
        size = count * len(names)
        if len(values) < size or (len(values) > size and "ELEMENTS" not in zone):
            raise HiddenflowError(f"zone {number} promises {size} values but has {len(values)}; is the file cut short?")
        is_block = _is_block(zone) or ("DATAPACKING" not in zone and _runs_in_blocks(record[start.start() :], names))
        table = values[:size].reshape(-1, count) if is_block else values[:size].reshape(count, -1).T
        columns = dict(zip(names, table, strict=True))
        if "SOLUTIONTIME" in zone and "t" not in map(meaning, names):
            columns["SOLUTIONTIME"] = np.full(count, float(zone["SOLUTIONTIME"]))
        zones.append(columns)
    if not zones:
        raise HiddenflowError("every zone is empty")
    if len({tuple(columns) for columns in zones}) > 1:
        raise HiddenflowError("only some zones have a SOLUTIONTIME")
    if len(zones) > 1 and all(np.array_equal(zones[0][name], zones[1][name]) for name in _coordinates(zones[0])):
        for number, columns in enumerate(zones):
            columns.pop("SOLUTIONTIME", None)
            columns["frame"] = np.full(len(columns[names[0]]), number)
    return {name: np.concatenate([columns[name] for columns in zones]) for name in zones[0]}


def _coordinates(columns: Columns) -> list[str]:
    return [name for name in columns if meaning(name) in ("t", "x", "y", "z")]


def _runs_in_blocks(numbers: str, names: list[str]) -> bool:
    """With no packing named, a line for each point means point packing."""
    return len(_words(numbers.partition("\n")[0])) != len(names)


def _values(numbers: str) -> np.ndarray:
    if "*" in numbers:  # 3*0.5 is three values
        numbers = re.sub(r"(\d{1,8})\*([^\s,]+)", lambda found: f"{found[2]} " * int(found[1]), numbers)
    try:
        return np.array(_words(numbers), float)
    except ValueError:  # Fortran's exponents, and other spellings of NaN
        return as_values(np.array(_words(numbers), object)).astype(float)


def _by_vendor(text: Text, contents: Contents) -> Contents:
    arrays = contents.arrays
    labels = {meaning(label) or label: label for label in arrays}
    if "y" not in labels:
        return contents
    y_axis = image_y_axis(arrays[labels["y"]])
    if text.find(r"^#.*PIVview"):
        units = dict(re.findall(r"(?m)^# var\s*\d+: '(\w+)'.*\[(.+)\]", "\n".join(text.head)))
        kept = {label: values for label, values in arrays.items() if label not in ("flag", "valid")}
        flags = {"invalid": ~np.isin(arrays["flag"], (3, 4))} if "flag" in arrays else {}  # 4: another peak
        return Contents("PIVview Tecplot", kept | flags, units, "up")
    if text.find(r"^#.*PIVlab"):
        return pivlab.calibrated_by_title(text, replace(contents, format="PIVlab Tecplot"))
    if labels.get("valid", "").lower() == "chc":
        if labels.get("u", "").endswith("/dt"):
            return Contents("OpenPIV for MATLAB", arrays, y_axis=y_axis)
        pulse = text.find(r'MicrosecondsPerDeltaT="([\d.]+)"')
        return Contents("TSI Insight", arrays, {}, y_axis, (1e-6 * float(pulse[1][1]) or None) if pulse else None)
    is_davis = labels.get("valid", "").lower() == "isvalid"
    return replace(contents, format="DaVis Tecplot", y_axis=y_axis) if is_davis else contents
