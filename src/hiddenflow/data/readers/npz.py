"""NumPy archives and arrays. Large arrays stay on disk."""

import shutil
import struct
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from hiddenflow.data.readers.contents import Contents, Stack, stacked

_BYTES_IN_MEMORY = 2**28
_LOCAL_HEADER = struct.Struct("<26xHH")  # of a zip member: the lengths of its name and its extra field


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        return dict(archive)


def read_npz(path: Path) -> Contents:
    arrays: dict[str, Any] = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as file:
                is_small = member.file_size <= _BYTES_IN_MEMORY
                arrays[name] = np.lib.format.read_array(file) if is_small else _on_disk(path, member, file)
    return Contents("NumPy archive", arrays, plain=True, one_grid=False)


def read_npy(path: Path) -> Contents:
    """One array, called `image`."""
    return Contents("NumPy array", {"image": stacked(np.lib.format.open_memmap(path, "r"))})


def _on_disk(path: Path, member: zipfile.ZipInfo, stream: IO[bytes]) -> Stack:
    """A compressed array is unpacked, when first read, into a temporary file that lasts as long as the result."""
    is_version_1 = np.lib.format.read_magic(stream) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if is_version_1 else np.lib.format.read_array_header_2_0
    shape, is_fortran, dtype = header(stream)
    if dtype.hasobject:
        raise ValueError("an array holds pickled objects")
    offset = stream.tell()
    unpacked: list[IO[bytes]] = []

    def read(frames: slice) -> np.ndarray:
        if member.compress_type == zipfile.ZIP_STORED:
            with path.open("rb") as file:
                file.seek(member.header_offset)
                start = member.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(file.read(30)))
            return np.array(np.memmap(path, dtype, "r", start + offset, shape, "F" if is_fortran else "C")[frames])
        if not unpacked:
            with zipfile.ZipFile(path) as archive, archive.open(member) as source:
                shutil.copyfileobj(source, copy := tempfile.TemporaryFile(), 2**24)  # noqa: SIM115
            unpacked.append(copy)
        return np.array(np.memmap(unpacked[0], dtype, "r", offset, shape, "F" if is_fortran else "C")[frames])

    return Stack(shape, read)
