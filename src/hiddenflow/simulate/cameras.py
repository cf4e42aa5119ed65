"""What BOS cameras would record of a gridded temperature, written as an experiment.

The displacements are sums of the index's gradient along each ray, and owe nothing to the ray model that fits them.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image
from scipy import ndimage, sparse

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data import Record
from hiddenflow.data.preparation.refraction import Refraction, refraction_of
from hiddenflow.fields.splines import resampled
from hiddenflow.geometry import Box
from hiddenflow.instruments.bos.extents import Extent, Slab, Volume
from hiddenflow.instruments.bos.lens import Lens
from hiddenflow.instruments.bos.voxels import Voxels

_DISTANCE, _BACKGROUND = 10.0, 20.0  # in sizes of the view
_DEPTH = 1.5  # of a 2-D flow, likewise
_ARC = np.radians(180)  # over which several cameras are spread
_FADE = 5  # nodes beyond a volume's sides, over which its flow is faded to ambient
_AROUND = 1.6  # times a volume's width, so that each camera sees all of it and some still air
_STEP, _WINDOW = 8, 16  # pixels between vectors, and across each
_PIXELS_PER_NODE = {2: 12, 3: 8}
_NOISE, _SHAKE = 0.01, 0.03  # pixels
_GREY_NOISE, _FLICKER = 1.5, 0.01  # of 255, and of the brightness


def write_cameras(
    record: Record, folder: Path, count: int, fluid: dict[str, float], pictures: bool = False, seed: int = 0
) -> Path:
    """Return the experiment file. A 2-D flow has one camera, whatever the `count`."""
    first, refraction, rng = next(record.chunks(record.times)), refraction_of(fluid), np.random.default_rng(seed)
    if not (first.gridded and len(record.times) > 1 and refraction):
        raise HiddenflowError("cameras can be simulated for a series of temperatures on a grid, in air or water")
    is_volume = len(first.space) == 3
    margins = [_FADE * (is_volume and axis != "y") for axis in first.space]
    axes = [
        np.pad(first.coords[a], n, "reflect", reflect_type="odd") for a, n in zip(first.space, margins, strict=True)
    ]
    voxels = Voxels(axes, [slice(n, len(axis) - n) for axis, n in zip(axes, margins, strict=True)])
    box = Box(*(np.array([axis[end] for axis in voxels.axes]) for end in (0, -1)))
    view = (box.upper - box.lower)[:2] * [_AROUND if is_volume else 1, 1]
    extent: Extent = Volume(box, np.array([False, True, False])) if is_volume else Slab(_DEPTH * view.mean())
    size = _STEP * (0.93 * _PIXELS_PER_NODE[extent.dim] * view / voxels.spacing / _STEP).astype(int)
    angles = (np.arange(count) + 0.5) / count * _ARC - _ARC / 2 if is_volume else np.zeros(1)
    folder.mkdir(parents=True, exist_ok=True)
    instruments = {}
    for number, angle in enumerate(angles):
        name, lens = f"camera{number}" if is_volume else "camera", _lens(box, angle, size, voxels.spacing)
        moved = (
            each + _SHAKE * rng.standard_normal((2, 1, 1))
            for each in _displacements(record, refraction, lens, size, extent, voxels)
        )
        write = _write_pictures if pictures else _write_vectors
        instruments[name] = (
            {"kind": "bos"} | write(moved, record.times, folder, name, size, rng) | _calibration(lens, extent)
        )
    stated: dict[str, Any] = {"case": "bos", "fluid": "air", "instruments": instruments}
    if is_volume:
        stated["geometry"] = {"bounds": dict(zip("xyz", np.column_stack([box.lower, box.upper]).tolist(), strict=True))}
    (folder / "experiment.yaml").write_text(yaml.safe_dump(stated, sort_keys=False, default_flow_style=None))
    return folder / "experiment.yaml"


def _lens(box: Box, angle: float, size: np.ndarray, spacing: float) -> Lens:
    middle, scale = np.pad((box.lower + box.upper) / 2, (0, 3 - len(box.lower))), float(np.mean(box.upper - box.lower))
    lens = Lens.facing(
        spacing / _PIXELS_PER_NODE[len(box.lower)], _DISTANCE * scale, (size - 1) / 2, size, _BACKGROUND * scale
    )
    turn = np.array([[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]])
    return lens.relative_to(-turn @ middle, turn)


def _calibration(lens: Lens, extent: Extent) -> dict[str, Any]:
    matrix = np.diag([*lens.focal, 1.0])
    matrix[:2, 2] = lens.center
    camera = {"matrix": matrix, "rotation": lens.rotation, "translation": lens.translation}
    stated = {
        "camera": {key: (value.round(8) + 0).tolist() for key, value in camera.items()},
        "background": round(lens.background, 8),
    }
    return stated | ({"depth": round(float(extent.depth), 8)} if isinstance(extent, Slab) else {})


def _displacements(
    record: Record, refraction: Refraction, lens: Lens, size: np.ndarray, extent: Extent, voxels: Voxels
) -> Iterator[np.ndarray]:
    """For each frame (2, row, column), on every `_STEP`th edge between pixels."""
    columns, rows = (np.arange(0, count + 1, _STEP) - 0.5 for count in size)
    steps = lens.rays(columns, rows)
    near, far = extent.chords(lens.position, steps)
    count = int(np.ptp([near.min(), far.max()]) / voxels.spacing) + 1 if extent.dim == 3 else 8
    s = near[:, None] + (far - near)[:, None] * (np.arange(count) + 0.5) / count
    weights = ((1 - s / lens.background) * (far - near)[:, None] / count).astype(np.float32)
    along = sparse.csr_array((weights.ravel(), np.arange(s.size), np.arange(len(s) + 1) * count))
    sums = along @ voxels.sampling(extent.own(lens.position + s[..., None] * steps[:, None]).reshape(s.size, -1))
    for chunk in record.chunks(record.times):
        for temperature in chunk.frames("T"):
            index = refraction.index(np.nan_to_num(temperature, nan=refraction.ambient))
            margins = [(nodes.start, nodes.start) for nodes in voxels.shown[::-1]]
            fading = np.sin(np.pi / 2 * np.pad(np.ones_like(index), margins, "linear_ramp")) ** 2
            index = voxels.coefficients((fading * np.pad(index, margins, "edge"))[..., None])
            slopes = [resampled(index, extent.dim - 1 - i, axis, axis, 1).ravel() for i, axis in enumerate(voxels.axes)]
            turned = lens.rotation[:2, : extent.dim] @ (sums @ np.column_stack(slopes)).T
            yield -(lens.focal[:, None] * turned).reshape(2, len(rows), len(columns))


def _write_vectors(
    moved: Iterator[np.ndarray], times: np.ndarray, folder: Path, name: str, size: np.ndarray, rng: np.random.Generator
) -> dict[str, Any]:
    """Means over the windows by Simpson's rule. Windows that overlap share their noise."""
    means = np.array(list(moved), np.float32)
    for axis in (2, 3):
        means = ndimage.convolve1d(means, np.array([1, 4, 1]) / 6, axis)
    noise = ndimage.uniform_filter(2 * _NOISE * rng.standard_normal(means.shape, np.float32), 2, axes=(2, 3))
    u, v = (means + noise)[..., 1:-1, 1:-1].swapaxes(0, 1)
    x, y = (np.arange(_STEP, count, _STEP) - 0.5 for count in size)
    np.savez(folder / f"{name}.npz", t=times, y_px=y, x_px=x, u=u, v=v)
    return {"path": f"{name}.npz", "window": _WINDOW}


def _write_pictures(
    moved: Iterator[np.ndarray], times: np.ndarray, folder: Path, name: str, size: np.ndarray, rng: np.random.Generator
) -> dict[str, Any]:
    dots = ndimage.gaussian_filter((rng.random(size[::-1]) < 0.05).astype(float), 1.1)
    pattern, pixels = 220 * np.exp(-12 * dots), np.indices(dots.shape)

    def save(picture: np.ndarray, path: Path) -> None:
        lit = picture * (1 + _FLICKER * rng.standard_normal()) + _GREY_NOISE * rng.standard_normal(picture.shape)
        Image.fromarray(lit.round().clip(0, 255).astype(np.uint8)).save(path, compress_level=1)

    (folder / name).mkdir()
    save(pattern, folder / f"{name}_reference.png")
    for number, (dx, dy) in enumerate(moved):
        shift = [ndimage.map_coordinates(each, (pixels + 0.5) / _STEP, mode="nearest") for each in (dy, dx)]
        save(ndimage.map_coordinates(pattern, pixels - shift, mode="mirror"), folder / name / f"{number:05}.png")
    return {"path": f"{name}/*.png", "reference": f"{name}_reference.png", "dt": round(float(times[1] - times[0]), 9)}
