"""Images, matrices and arrays that bring no coordinates, or bring them in one array."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import xarray
from PIL import Image, ImageOps
from scipy.io import savemat
from vendors import Frame, assert_holds

from hiddenflow import HiddenflowError, read

PICTURE = np.random.default_rng(0).integers(29000, 31000, (4, 6)).astype(np.uint16)
THERMAL = {"columns": {"T": "image"}, "pixel": 2e-3}
STACK = np.random.default_rng(0).uniform(1, 2, (3, 4, 6))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("compression", ["lzw", "packbits", "zstd"])
def test_a_tiff_is_read_as_a_viewer_shows_it(orientation, compression):
    tifffile.imwrite("a.tif", PICTURE, compression=compression, extratags=[(274, "H", 1, orientation)])
    (shown := Image.fromarray(PICTURE)).getexif()[274] = orientation
    data = read("a.tif", **THERMAL, units={"temperature": "cK"})
    np.testing.assert_allclose(data.fields["T"][::-1], np.asarray(ImageOps.exif_transpose(shown)) / 100)


def _lines(separator, lead=lambda row: "", end=""):
    return "".join(lead(i) + separator.join(map(str, row / 100)) + end + "\r\n" for i, row in enumerate(PICTURE))


MATRICES = {
    "bare": _lines(","),
    "titled": "Filename = a.seq\r\nUnits = Temperature (K)\r\nFrameNumber = 1\r\n\r\n" + _lines(","),
    "labelled": "File:,a.jpg\r\n\r\n" + _lines(",", lambda row: "," if row else "Frame 1,"),
    "decimal commas": _lines(";", end=";").replace(".", ","),
    "numbered": ",0,1,2,3,4,5\r\n" + _lines(",", lambda row: f"{row},"),
    "spaced": _lines("  "),
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_thermal_cameras_matrix(name):
    Path("a.csv").write_text(MATRICES[name], newline="")
    with pytest.raises(HiddenflowError, match=r"data\.columns\.T=image"):
        read("a.csv")
    data = read("a.csv", **THERMAL, units={"temperature": "K"})
    np.testing.assert_allclose(data.fields["T"][::-1], PICTURE / 100)
    assert (data.coords["x"][-1], data.origin.needs) == (0.01, {})


def test_matrices_one_below_another_are_not_one_picture():
    Path("a.csv").write_text(MATRICES["bare"] + "\r\n" + MATRICES["bare"], newline="")
    with pytest.raises(HiddenflowError, match="several matrices"):
        read("a.csv", **THERMAL)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["velocity"] = np.stack([STACK, -STACK], axis=-1)


def write_netcdf(path, dims=("nt", "ny", "nx")):
    xarray.Dataset({"u": (dims, STACK), "v": (dims, -STACK)}).transpose(*dims[::-1]).to_netcdf(path)


CONTAINERS = {
    "a.npz": (lambda path: np.savez(path, u=STACK, v=-STACK), {}),
    "a.h5": (write_hdf5, {}),
    "a.mat": (lambda path: savemat(path, {"u": STACK.transpose(1, 2, 0), "v": -STACK.transpose(1, 2, 0)}), {}),
    "a.nc": (write_netcdf, {}),
    "b.nc": (lambda path: write_netcdf(path, ("shot", "up", "along")), {"frame": "shot", "y": "up", "x": "along"}),
    "a.npy": (lambda path: np.save(path, STACK), {"u": "image"}),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_arrays_with_no_axes_are_in_pixels_and_frames(name):
    write, columns = CONTAINERS[name]
    write(name)
    assert {"length": "data.pixel", "time": "data.dt"}.items() <= read(name, columns=columns).origin.needs.items()
    data = read(name, columns=columns, pixel=0.5, dt=0.1, units={"velocity": "m/s"})
    np.testing.assert_array_equal(data.fields["u"], STACK)
    assert [data.coords[axis][-1] for axis in "tyx"] == [0.2, 1.5, 2.5]


def test_frames_or_a_volume_is_not_guessed():
    arrays = dict.fromkeys("uvw", STACK)
    with pytest.raises(HiddenflowError, match=r"data\.columns\.z=dim0"):
        read(arrays)
    assert (read(arrays, columns={"z": "dim0"}).axes, read(arrays, dt=1).axes) == (list("xyz"), list("txy"))


def test_axes_under_unknown_names_are_not_replaced_by_indices():
    with pytest.raises(HiddenflowError, match=r"data\.columns\.x=NAME"):
        read({"across": np.arange(6) / 7, "up": np.arange(4) / 7, "u": STACK[0]})


@pytest.mark.parametrize("frames", [2, 3, 5])
def test_points_by_components_by_times(frames):
    frame = Frame.random()
    x, y, u, v, _ = frame.columns(1, gap=np.nan)
    velocity = np.stack([u, v], axis=1)[..., None] * np.arange(frames, 0, -1)
    clock = {"t": 0.1 * np.arange(frames)[:, None]}
    savemat("star.mat", clock | {"X_star": np.stack([x, y], axis=1), "U_star": velocity})
    savemat("own.mat", clock | {"where": np.stack([x, y], axis=1), "what": velocity})
    columns = {"x": "where:0", "y": "where:1", "u": "what:0", "v": "what:1"}
    for data in (read("star.mat"), read("own.mat", columns=columns)):
        assert_holds(data.take("t", slice(-1, None)).noting(needs={}), frame)
