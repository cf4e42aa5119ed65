"""Tecplot ASCII, and the vendors that write it: DaVis .dat, TSI Insight and PIVview."""

import math
import re
from dataclasses import replace

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.readers.contents import Contents, image_y_axis
from hiddenflow.readers.spellings import meaning
from hiddenflow.readers.tables import Text, require_rows

_KEYWORD = r"\b(?:ZONE|DATASETAUXDATA|VARAUXDATA|TEXT|GEOMETRY|TITLE|FILETYPE)\b"
_FIRST_NUMBER = re.compile(r"^[ \t]*[-+]?(?:\.?\d|nan)", re.MULTILINE | re.IGNORECASE)
_COMMENT = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
_SENTINEL = 9e9
Columns = dict[str, np.ndarray]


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
    rows = text.path.read_bytes().partition(row.encode())[2]
    return b"Z" not in rows and b"z" not in rows


def _variables(header: str) -> list[str]:
    names = []
    for quoted, bare in re.findall(r'"([^"]*)"|([^\s,;"]+)', header):
        if re.match(_KEYWORD, bare, re.IGNORECASE):
            break
        names.append(quoted or bare)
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
    whole = _COMMENT.sub("", text.path.read_text("utf-8-sig", "replace"))
    records = re.split(r'(?im)(?:^\s*|(?<=["\s,]))ZONE\b(?=(?:[^"\n]*"[^"\n]*")*[^"\n]*$)', whole)
    zones = []
    for record in records[1:] or records:
        if not (start := _FIRST_NUMBER.search(record, 1)):
            raise HiddenflowError("a zone has no values")
        zone, values = _zone(record[: start.start()]), _values(record[start.start() :])
        count = _count(zone) or len(values) // len(names)
        size = count * len(names)
        if len(values) < size or (len(values) > size and "ELEMENTS" not in zone):
            raise HiddenflowError(f"a zone promises {size} values but has {len(values)}; is the file cut short?")
        is_block = _is_block(zone) or ("DATAPACKING" not in zone and _runs_in_blocks(record[start.start() :], names))
        table = values[:size].reshape(-1, count) if is_block else values[:size].reshape(count, -1).T
        columns = dict(zip(names, table, strict=True))
        if "SOLUTIONTIME" in zone and "t" not in map(meaning, names):
            columns["SOLUTIONTIME"] = np.full(count, float(zone["SOLUTIONTIME"]))
        zones.append(columns)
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
    return np.array(_words(re.sub(r"(?<=\d)[dD]", "e", numbers)), float)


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
    if labels.get("valid", "").lower() == "chc":
        for name in {"u", "v", "w"} & set(labels):
            arrays[labels[name]] = np.where(np.abs(arrays[labels[name]]) > _SENTINEL, np.nan, arrays[labels[name]])
        pulse = text.find(r'MicrosecondsPerDeltaT="([\d.]+)"')
        return Contents("TSI Insight", arrays, {}, y_axis, (1e-6 * float(pulse[1][1]) or None) if pulse else None)
    is_davis = labels.get("valid", "").lower() == "isvalid"
    return replace(contents, format="DaVis Tecplot", y_axis=y_axis) if is_davis else contents
