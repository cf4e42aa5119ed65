"""OpenPTV's linked positions, `ptv_is.N`."""

from pathlib import Path

import numpy as np

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.data.readers.contents import Contents
from hiddenflow.data.readers.tables import Text, require_rows


def read_links(path: Path) -> Contents | None:
    """Each link into the next frame, as a track of two points; None for a frame that has no links."""
    frame = int(path.suffix[1:])
    following = path.with_suffix(f".{frame + 1:0{len(path.suffix) - 1}d}")
    start = _particles(path)
    if not following.exists() or not start or not (linked := start["next"] >= 0).any():
        return None
    with naming(following.name):
        end, successors = _particles(following), start["next"][linked].astype(int)
        if successors.max() >= len(end.get("x", ())):
            raise HiddenflowError("it has fewer particles than the frame before it links to")
    arrays = {axis: np.concatenate([start[axis][linked], end[axis][successors]]) for axis in "xyz"}
    arrays |= {"track": np.tile(np.arange(len(successors)), 2), "frame": np.repeat([frame, frame + 1], len(successors))}
    return Contents("OpenPTV", arrays, dict.fromkeys("xyz", "mm"), one_grid=False)


def _particles(path: Path) -> dict[str, np.ndarray]:
    text = Text.open(path)
    counted = text.find(r"^\W*?(-?\d+)\W*$")
    if not counted:
        raise HiddenflowError("the first line must be the number of particles")
    if (count := int(counted[1][1])) <= 0:
        return {}
    columns = text.numbers(counted[0] + 1, ["previous", "next", "x", "y", "z"])
    require_rows(columns, count)
    return columns
