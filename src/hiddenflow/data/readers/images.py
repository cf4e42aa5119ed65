"""Images of one scalar, called `image`, with the top row first: TIFF files and stacks, and matrices in text."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers.contents import Contents, Stack
from hiddenflow.data.readers.tables import Text, cells, delimiter_of, is_row

# By TIFF's Orientation tag: whether the stored rows are the picture's columns, then the steps down and across.
_ORIENTATIONS = {
    **{1: (False, 1, 1), 2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1)},
    **{5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1)},
}
_LABEL = re.compile(r'^"?[^\W\d][^,;\t]*(?=[,;\t])')


def read_tiff(path: Path) -> Contents:
    """Pages are frames, unless the file's own axes call them Z."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        if not len(file.pages) or any(len(page.shape) != 2 for page in file.pages[:1]):
            raise HiddenflowError("only whole TIFF files with one value for each pixel can be read")
        series, pages, tags = file.series[0], len(file.pages), file.pages.first.tags
        stored = series.shape if len(file.series) == 1 else (pages, *file.pages[0].shape)
        if np.prod(stored[:-2]) != pages or len(stored) > 4 or "C" in series.axes:
            raise HiddenflowError(f"{pages} pages do not make a series of one scalar shaped {stored}")
        is_volume = len(stored) == 4 or "Z" in series.axes
        is_turned, down, across = _ORIENTATIONS.get(tags.valueof("Orientation", 1), _ORIENTATIONS[1])
        no_data = float(tags.valueof("GDAL_NODATA", "nan"))
    shape = (*stored[:-2], *stored[-2:][:: -1 if is_turned else 1])
    per_frame = int(np.prod(stored[1:-2]))

    def pictures(key: range) -> np.ndarray:
        try:
            values = tifffile.imread(path, key=key).reshape(-1, *stored[-2:])
        except RuntimeError as error:  # from a codec
            raise HiddenflowError(f"not a whole TIFF file ({error})") from error
        values = np.where(values == no_data, np.nan, values) if np.isfinite(no_data) else values
        return (values.swapaxes(1, 2) if is_turned else values)[:, ::down, ::across]

    def read(frames: slice) -> np.ndarray:
        if len(shape) == 2:
            return pictures(range(1))[0, frames]
        first, last, _ = frames.indices(shape[0])
        return pictures(range(first * per_frame, last * per_frame)).reshape(-1, *shape[1:])

    axes = "xyz" if is_volume else "xy"
    arrays: dict[str, Any] = {axis: np.arange(count) for axis, count in zip(axes, shape[::-1], strict=False)}
    return Contents("TIFF", arrays | {"image": Stack(shape, read)}, dict.fromkeys(axes, "px"), "down")


def read_matrix(text: Text) -> Contents:
    """As thermal cameras export a frame. The rows and columns may be numbered, and the first row may have a label."""
    first = next((number for number, line in enumerate(text.head) if is_row(_LABEL.sub("", line))), None)
    if first is None:
        raise HiddenflowError("it holds no matrix of numbers")
    rows = Text(text.path, _LABEL.sub("", text.below(first), 1))
    if re.search(r"\n[\s,;]*\n|[\r\n]\W*[Ff]rame", rows.content.rstrip(" \t\r\n,;")):
        raise HiddenflowError("it holds several matrices; export a file for each frame")
    delimiter = delimiter_of(rows.head[0])
    names = list(map(str, range(len(cells(rows.head[0], delimiter)))))
    matrix = np.column_stack(list(rows.columns(0, delimiter, names).values())).astype(float)
    matrix = matrix[:, int(np.isnan(matrix[:, 0]).all()) : -int(np.isnan(matrix[:, -1]).all()) or None]
    top, left = int(_counts(matrix[0, 1:])), int(_counts(matrix[1:, 0]))
    return Contents("matrix", {"image": matrix[top:, left:]}, y_axis="down")


def _counts(values: np.ndarray) -> bool:
    return bool(len(values) > 1 and values[0] in (0, 1, 2) and (np.diff(values) == 1).all())
