"""The frames of pictures and videos, in grey."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers.formats import STACKS, STILLS, VIDEOS, is_readable

PICTURES = (*STILLS, *STACKS, *VIDEOS)
_MOST_PIXELS = 2**26


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURES


def is_input(path: Path) -> bool:
    """Whether a camera could have it as its record."""
    return is_picture(path) or is_readable(path)


def frames_in(path: Path) -> Iterator[np.ndarray]:
    """Rows as the sensor has them: a camera's calibration would not survive an orientation tag."""
    suffix = path.suffix.lower()
    if suffix not in PICTURES:
        raise HiddenflowError(f"a picture or a video is one of {' '.join(PICTURES)}")
    read = _video if suffix in VIDEOS else _pages if suffix in STACKS else _still
    for frame in read(path):
        yield (frame[..., :3].mean(axis=2, dtype=np.float32) if frame.ndim == 3 else frame).astype(np.float32)


def _require_size(rows: int, columns: int) -> None:
    if rows * columns > _MOST_PIXELS:
        raise HiddenflowError(f"it has {columns} x {rows} pixels, and a picture may have {_MOST_PIXELS:,}")


def _still(path: Path) -> Iterator[np.ndarray]:
    """Pillow tells the size and a damaged file, and OpenCV keeps all 16 bits of a colour."""
    import cv2
    from PIL import Image

    try:
        with Image.open(path) as image:
            _require_size(image.height, image.width)
            image.verify()
    except (Image.DecompressionBombError, SyntaxError) as error:
        raise HiddenflowError(f"not a picture that can be read ({error})") from error
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    if (frame := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
        raise HiddenflowError("not a whole picture")
    yield frame


def _pages(path: Path) -> Iterator[np.ndarray]:
    import tifffile

    with tifffile.TiffFile(path) as file:
        for page in file.pages:
            if (layout := page.keyframe) is None or layout.is_reduced:  # a thumbnail
                continue
            _require_size(layout.imagelength, layout.imagewidth)
            try:
                frame = np.moveaxis(page.asarray(), 0, -1) if layout.axes == "SYX" else page.asarray()
            except RuntimeError as error:  # from a codec
                raise HiddenflowError(f"not a whole TIFF file ({error})") from error
            palette = layout.colormap if layout.photometric == tifffile.PHOTOMETRIC.PALETTE else None
            yield frame if palette is None else palette.T[frame]


def _video(path: Path) -> Iterator[np.ndarray]:
    import cv2

    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        _require_size(int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(video.get(cv2.CAP_PROP_FRAME_WIDTH)))
        stated, count = video.get(cv2.CAP_PROP_FRAME_COUNT), 0
        while (frame := video.read()[1]) is not None:
            count += 1
            yield frame
        if count < max(1, 0.9 * stated - 1):  # some containers only estimate their count
            raise HiddenflowError(f"not a whole video: {count} frames could be read")
    finally:
        video.release()
