"""Read measurements from files, globs, arrays or xarray, and join the frames."""

import glob
import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.measurements.arrays import from_arrays, to_arrays
from hiddenflow.measurements.container import GRID_ORDER, Measurements
from hiddenflow.measurements.tables import read_table
from hiddenflow.names import FLOW_FIELDS


def read(source: Any, fields: Collection[str] = FLOW_FIELDS, dt: float | None = None) -> Measurements:
    """Read `fields` from a path, a glob, a list of those, a mapping of arrays, or an xarray object.

    Files without a time of their own are frames `dt` apart, numbered by the last number in their names.
    """
    if isinstance(source, str | os.PathLike | list | tuple):
        paths = _expand(source)
        label = str(paths[0]) + " and the other files" * (len(paths) > 1)
        parts = []
        for path in paths:
            with naming(path):
                parts.append(from_arrays(read_arrays(path), fields))
    else:
        paths, label = [], "data"
        with naming(label):
            parts = [from_arrays(_in_memory(source), fields)]
    if dt is not None:
        parts = _timed(parts, paths, dt, label)
    joined = parts[0] if len(parts) == 1 else _join(parts, paths, fields)
    with naming(label):
        return _without_empty_parts(joined)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The named arrays or columns of one file."""
    if path.suffix.lower() in (".csv", ".tsv"):
        return read_table(path)
    if path.suffix.lower() != ".npz":
        raise HiddenflowError("only .npz, .csv and .tsv files can be read")
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        return dict(archive)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Report whatever is wrong with a file as one line that starts with its name."""
    try:
        yield
    except UnicodeError as error:
        raise HiddenflowError(f"{source}: not UTF-8 text; save it as UTF-8") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise HiddenflowError(f"{source}: not a whole .npz archive ({error})") from error
    except (ValueError, OSError) as error:
        raise HiddenflowError(f"{source}: {getattr(error, 'strerror', None) or str(error).strip()}") from error


def _expand(source: Any) -> list[Path]:
    paths = []
    for pattern in source if isinstance(source, list | tuple) else [source]:
        path = Path(str(pattern)).expanduser()
        matches = [path] if path.exists() else [Path(name) for name in glob.glob(str(path))]  # noqa: PTH207
        if not matches:
            raise HiddenflowError(f"{pattern}: no such file")
        paths += sorted(matches)
    if not paths:
        raise HiddenflowError("data.path names no file")
    return paths


def _in_memory(source: Any) -> Mapping[str, np.ndarray]:
    if hasattr(source, "to_dataset") and source.name is not None:
        source = source.to_dataset()
    if hasattr(source, "data_vars"):
        source = source.transpose(*(name for name in GRID_ORDER if name in source.dims), ...)
        return {name: variable.values for name, variable in source.variables.items()}
    if not hasattr(source, "keys"):
        raise HiddenflowError(f"expected a path, named arrays or a named xarray object, not {type(source).__name__}")
    return dict(source)


def _timed(parts: list[Measurements], paths: list[Path], dt: float, label: str) -> list[Measurements]:
    if any("t" in part.coords for part in parts):
        raise HiddenflowError(f"{label}: data.dt is for files without times, but there is a t")
    digits = [re.findall(r"\d+", path.stem)[-1:] for path in paths]
    numbers = [int(found[0]) for found in digits if found] if len(parts) > 1 else [0]
    if len(set(numbers)) < len(parts):
        raise HiddenflowError(f"{label}: data.dt needs each file's name to end in its own frame number")
    times = (np.array(numbers) - min(numbers)) * dt
    timed = (from_arrays(to_arrays(part, False) | {"t": t}, part.fields) for part, t in zip(parts, times, strict=True))
    return [replace(part, ignored=parts[0].ignored) for part in timed]


def _join(parts: list[Measurements], paths: list[Path], fields: Collection[str]) -> Measurements:
    first = parts[0]
    for part, path in zip(parts, paths, strict=True):
        if (part.axes, set(part.fields), set(part.std)) != (first.axes, set(first.fields), set(first.std)):
            raise HiddenflowError(f"{path}: its axes or fields differ from those of {paths[0]}")
    if "t" not in first.coords:
        raise HiddenflowError(f"{paths[0]} and the other files hold no time t; give the frame interval as data.dt")
    one_grid = all(
        part.gridded and all(np.array_equal(part.coords[name], first.coords[name]) for name in first.space)
        for part in parts
    )
    arrays = [to_arrays(part, flat=not one_grid) for part in parts]
    joined = {
        name: values if one_grid and name in first.space else np.concatenate([each[name] for each in arrays])
        for name, values in arrays[0].items()
    }
    with naming(f"{paths[0]} and the other files"):
        return replace(from_arrays(joined, fields), ignored=first.ignored)


def _without_empty_parts(data: Measurements) -> Measurements:
    """Drop fields that hold no value, and a z that does not vary."""
    fields = {name: values for name, values in data.fields.items() if not np.isnan(values).all()}
    if not fields:
        raise HiddenflowError("every value is missing")
    for name in "xy":
        if not np.ptp(data.coords[name]):
            raise HiddenflowError(f"{name} does not vary; a plane of data has the coordinates x and y")
    arrays = to_arrays(replace(data, fields=fields, std={n: s for n, s in data.std.items() if n in fields}), False)
    if "z" in arrays and not np.ptp(arrays["z"]):
        del arrays["z"]
    elif len(fields) == len(data.fields):
        return data
    return replace(from_arrays(arrays, fields), ignored=data.ignored)
