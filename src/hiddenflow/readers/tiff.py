"""TIFF images and stacks of one scalar, called `image`."""

from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.readers.contents import Contents, Stack


def read_tiff(path: Path) -> Contents:
    """Pages are frames, unless the file's own axes call them Z."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        if not len(file.pages) or any(len(page.shape) != 2 for page in file.pages[:1]):
            raise HiddenflowError("only whole TIFF files with one value for each pixel can be read")
        series, pages = file.series[0], len(file.pages)
        shape = series.shape if len(file.series) == 1 else (pages, *file.pages[0].shape)
        if np.prod(shape[:-2]) != pages or len(shape) > 4 or "C" in series.axes:
            raise HiddenflowError(f"{pages} pages do not make a series of one scalar shaped {shape}")
        is_volume = len(shape) == 4 or "Z" in series.axes
    per_frame = int(np.prod(shape[1:-2]))

    def read(frames: slice) -> np.ndarray:
        if len(shape) == 2:
            return tifffile.imread(path)[frames]
        first, last, _ = frames.indices(shape[0])
        return tifffile.imread(path, key=range(first * per_frame, last * per_frame)).reshape(-1, *shape[1:])

    axes = "xyz" if is_volume else "xy"
    arrays: dict[str, Any] = {axis: np.arange(count) for axis, count in zip(axes, shape[::-1], strict=False)}
    return Contents("TIFF", arrays | {"image": Stack(shape, read)}, dict.fromkeys(axes, "px"), "down")
