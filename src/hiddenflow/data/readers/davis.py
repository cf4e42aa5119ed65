"""DaVis .vc7, .im7 and .set, through LaVision's lvpyio."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers.contents import Contents
from hiddenflow.data.readers.spellings import meaning

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}


def read_buffer(path: Path) -> Contents:
    with _library() as lvpyio:
        return _contents(lvpyio.read_buffer(str(path)))


def set_length(path: Path) -> int:
    with _library() as lvpyio:
        if lvpyio.is_multiset(str(path)):
            raise HiddenflowError("this is a multi-set; name one of the sets in its folder")
        with lvpyio.read_set(str(path)) as buffers:
            return len(buffers)


def read_from_set(path: Path, index: int) -> Contents:
    with _library() as lvpyio, lvpyio.read_set(str(path)) as buffers:
        return _contents(buffers[index])


@contextmanager
def _library() -> Iterator[Any]:
    try:
        import lvpyio
    except ImportError as error:
        raise HiddenflowError(
            "DaVis files need LaVision's reader: `pip install lvpyio`, or `./hiddenflow.sh davis`"
        ) from error
    try:
        yield lvpyio
    except RuntimeError as error:
        raise HiddenflowError(f"not a whole DaVis file ({error})") from error


def _contents(buffer: Any) -> Contents:
    if len(buffer) != 1:
        raise HiddenflowError(f"it holds {len(buffer)} frames, as camera images do, where one result is expected")
    frame, scales = buffer[0], buffer[0].scales
    planes = np.ma.stack([frame.as_masked_array(plane) for plane in range(len(frame))])
    planes = planes[0] if len(frame) == 1 else planes
    arrays, units = {}, {}
    for axis, count in zip("xyz", planes.shape[::-1], strict=False):
        scale, step = getattr(scales, axis), getattr(getattr(frame, "grid", None), axis, 1)
        arrays[axis], units[axis] = (np.arange(count) + 0.5) * step * scale.slope + scale.offset, scale.unit
    scalar = meaning(scales.i.description) or ("T" if meaning("t", scales.i.unit) == "T" else "image")
    fields = {name: planes[name] for name in planes.dtype.names} if planes.dtype.names else {scalar: planes}
    arrays |= {name: values.data for name, values in fields.items()}
    arrays["invalid"] = np.ma.getmaskarray(next(iter(fields.values())))
    units |= dict.fromkeys(fields, scales.i.unit)

    attributes = buffer.attributes | frame.attributes
    if (stamp := _seconds(attributes.get("AcqTimeSeries"))) is not None:
        arrays["t"], units["t"] = np.array(stamp), "s"
    y_axis = "up" if scales.y.slope < 0 else "down"
    return Contents("DaVis", arrays, units, y_axis, _seconds(attributes.get("FrameDt")) or None)


def _seconds(text: object) -> float | None:
    found = re.fullmatch(r"\s*([\d.e+-]+)\s*(\S+)\s*", str(text))
    return float(found[1]) * _SECONDS[found[2]] if found and found[2] in _SECONDS else None
