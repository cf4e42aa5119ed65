"""Choose the reader for a file or an object in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.data.readers import davis
from hiddenflow.data.readers.contents import Contents
from hiddenflow.data.readers.datasets import from_dataset, read_netcdf
from hiddenflow.data.readers.hierarchies import read_hdf5, read_zarr
from hiddenflow.data.readers.images import read_tiff
from hiddenflow.data.readers.matlab import read_matlab
from hiddenflow.data.readers.npz import read_npy, read_npz
from hiddenflow.data.readers.openptv import read_links
from hiddenflow.data.readers.text import read_text
from hiddenflow.data.readers.workbooks import read_workbook

Roles = Mapping[str, str]
Reader = Callable[[Path, Roles], Contents | None]


def _read_vtk(path: Path, roles: Roles) -> Contents:
    from hiddenflow.data.readers.vtk_files import read_vtk

    return read_vtk(path)


STACKS, STILLS = (".tif", ".tiff"), (".png", ".jpg", ".jpeg", ".bmp")
VIDEOS = (".avi", ".mp4", ".mov", ".mkv", ".m4v", ".wmv")
_TEXT = (".csv", ".tsv", ".txt", ".dat", ".vec", ".v3d", ".tec", ".plt", ".jvc", ".asc", ".prn")
_READERS: dict[str, Reader] = {
    **dict.fromkeys(_TEXT, read_text),
    **dict.fromkeys((".vc7", ".im7", ".set"), lambda path, roles: davis.read_buffer(path)),
    **dict.fromkeys((".nc", ".nc4"), read_netcdf),
    **dict.fromkeys((".h5", ".hdf5"), read_hdf5),
    **dict.fromkeys(STACKS, lambda path, roles: read_tiff(path)),
    **dict.fromkeys((".vtk", ".vti", ".vtr", ".vts", ".vtu", ".vtp", ".pvd"), _read_vtk),
    **{".npz": lambda path, roles: read_npz(path), ".mat": read_matlab, ".zarr": read_zarr},
    **{".npy": lambda path, roles: read_npy(path), ".xlsx": read_workbook},
}


@dataclass
class Item:
    """One thing to read. Its `name` appears in messages, and holds its frame number."""

    name: str
    read: Callable[[], Contents | None]
    is_text: bool = False


def is_readable(path: Path) -> bool:
    """Whether the name alone shows that. A file with no suffix is read as text only if the user names it."""
    return path.suffix.lower() in _READERS or _is_openptv(path)


def items(path: Path, roles: Roles) -> list[Item]:
    """The file itself, or the members of a series that it lists."""
    suffix = path.suffix.lower() or ".txt"
    with naming(path):
        if suffix not in _READERS and not _is_openptv(path):
            advice = "; save the sheet as .xlsx or CSV" if suffix in (".xls", ".xlsb", ".xlsm", ".ods") else ""
            if suffix in (*STILLS, *VIDEOS):
                advice = "; pictures of a BOS pattern need the one without flow, as in data.reference=still.png"
            raise HiddenflowError(f"the file's type is not one of {' '.join(_READERS)} ptv_is.N{advice}")
        if not path.is_dir() and not path.stat().st_size:
            raise HiddenflowError("the file is empty")
        if suffix == ".pvd":
            return _collection(path, roles)
        if suffix == ".set":
            members = sorted(path.with_suffix("").glob("[Bb][0-9]*.[VvIi][CcMm]7"))
            numbers = [] if members else range(davis.set_length(path))
            streamed = [Item(f"{path}[{i}]", partial(davis.read_from_set, path, i)) for i in numbers]
            return streamed + [item for member in members for item in items(member, roles)]
    read = partial(read_links, path) if _is_openptv(path) else partial(_READERS[suffix], path, roles)
    return [Item(str(path), read, suffix in _TEXT)]


def in_memory(source: Any, roles: Roles) -> Contents:
    """Named arrays, a table or an xarray object. With bare names and no units, they are SI."""
    if hasattr(source, "to_dataset") and source.name is not None:
        source = source.to_dataset()
    if hasattr(source, "data_vars"):
        contents = from_dataset(source, "xarray", roles)
        return replace(contents, plain=True, y_axis=contents.y_axis or "as given")
    if not hasattr(source, "keys"):
        raise HiddenflowError(f"expected a path, named arrays or a named xarray object, not {type(source).__name__}")
    return Contents("arrays", {str(name): np.asanyarray(source[name]) for name in source}, plain=True)


def _is_openptv(path: Path) -> bool:
    return path.stem.lower().endswith("ptv_is") and path.suffix[1:].isdigit()


def _collection(path: Path, roles: Roles) -> list[Item]:
    def at_time(member: Path, time: str | None) -> Contents:
        contents = _read_vtk(member, roles)
        return contents if time is None else replace(contents, arrays=contents.arrays | {"t": np.array(float(time))})

    try:
        entries = list(ElementTree.parse(path).iter("DataSet"))
    except ElementTree.ParseError as error:
        raise HiddenflowError(f"not a whole .pvd file ({error})") from error
    members = [(path.parent / entry.get("file", ""), entry.get("timestep")) for entry in entries]
    return [Item(str(member), partial(at_time, member, time)) for member, time in members]
