"""The files of a series, in order, and the frame numbers in their names."""

import glob
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.readers.formats import is_readable


def find_files(source: Any) -> list[Path]:
    """The files that a path, folder or glob, or a list of those, stands for."""
    paths = []
    for pattern in source if isinstance(source, list | tuple) else [source]:
        path = Path(str(pattern)).expanduser()
        if path.is_dir() and path.suffix.lower() != ".zarr":
            paths += _series_in(path)
            continue
        matches = [path] if path.exists() else [Path(name) for name in glob.glob(str(path))]  # noqa: PTH207
        if not matches:
            raise HiddenflowError(f"{pattern}: no such file")
        paths += sorted(matches, key=_natural)
    if not paths:
        raise HiddenflowError("data.path names no file")
    return paths


def frame_numbers(names: list[str]) -> np.ndarray:
    """From the last number that differs between the names, counted from the least."""
    found = [[int(digits) for digits in re.findall(r"\d+", name)][::-1] for name in names]
    varying = [np.array(column) for column in zip(*found, strict=False) if len(set(column)) > 1]
    if not varying or len(set(varying[0])) < len(names) or any(_disagree(varying[0], other) for other in varying[1:]):
        raise HiddenflowError("files that hold no time need a frame number each, as the last number that differs")
    return varying[0] - varying[0].min()


def _disagree(numbers: np.ndarray, others: np.ndarray) -> bool:
    return bool((np.diff(others[np.argsort(numbers)]) < 0).any())


def _natural(path: Path) -> list[Any]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(path).lower()))]


def _series_in(folder: Path) -> list[Path]:
    """A folder's index file, or else its largest family of names that differ only in their numbers."""
    files = sorted((p for p in folder.iterdir() if is_readable(p) and not p.name.startswith(".")), key=_natural)
    files = [path for path in files if path.suffix.lower() == ".pvd"] or files
    family_of = {path: re.sub(r"\d+", "*", path.name.lower()) for path in files}
    families = Counter(family_of.values()).most_common()
    if not families:
        raise HiddenflowError(f"{folder}: the folder holds no file of a known type")
    if len(families) > 1 and (families[1][1] > 1 or families[0][1] == 1):
        raise HiddenflowError(f"{folder}: it holds {families[0][0]} and {families[1][0]}; name one series by a glob")
    return [path for path in files if family_of[path] == families[0][0]]
