"""The files that a path, folder or glob stands for."""

import glob
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers.formats import is_readable


def find_files(source: Any, is_wanted: Callable[[Path], bool] = is_readable) -> list[Path]:
    """The files that a path, folder or glob, or a list of those, stands for. A folder gives those that are wanted."""
    paths = []
    for pattern in source if isinstance(source, list | tuple) else [source]:
        path = Path(str(pattern)).expanduser()
        if path.is_dir() and path.suffix.lower() != ".zarr":
            paths += _series_in(path, is_wanted)
            continue
        matches = [path] if path.exists() else _matching(path)
        if not matches:
            raise HiddenflowError(f"{pattern}: no such file")
        paths += sorted(matches, key=_natural)
    if not paths:
        raise HiddenflowError("data.path names no file")
    return paths


def _matching(pattern: Path) -> list[Path]:
    """The folders that exist under their very names are not patterns, whatever brackets those have."""
    root = next((folder for folder in pattern.parents if folder.is_dir()), Path())
    return [root / name for name in glob.glob(str(pattern.relative_to(root)), root_dir=root)]  # noqa: PTH207


def _natural(path: Path) -> list[Any]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(path).lower()))]


def _series_in(folder: Path, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """A folder's index file, or else its largest family of names that differ only in their numbers."""
    files = sorted((p for p in folder.iterdir() if is_wanted(p) and not p.name.startswith((".", "~$"))), key=_natural)
    files = [path for path in files if path.suffix.lower() == ".pvd"] or files
    family_of = {path: re.sub(r"\d+([.,p]\d+)?(e[-+]\d+)?", "*", path.name.lower()) for path in files}
    families = Counter(family_of.values()).most_common()
    if not families:
        raise HiddenflowError(f"{folder}: the folder holds no file of a known type")
    if len(families) > 1 and (families[1][1] > 1 or families[0][1] == 1):
        raise HiddenflowError(f"{folder}: it holds {families[0][0]} and {families[1][0]}; name one series by a glob")
    return [path for path in files if family_of[path] == families[0][0]]
