"""Whatever marks a gap gives NaN, and true values that look like one stay."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from flows import vortices
from hypothesis import given
from hypothesis import strategies as st
from vendors import Frame, assert_holds, rows
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

from hiddenflow import read

FRAME = Frame.random()
SI = {"units": {"length": "m", "velocity": "m/s"}}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("isNaN", 0, 1), ("is_nan?", "FALSE", "TRUE"), ("outlier", 0, 1), ("vtkValidPointMask", 1, 0), ("Good", 1, 0)],
)
def test_flag_columns(name, good, bad):
    *values, marks = FRAME.columns(1, gap=np.inf)
    lines = zip(rows(values, ",").splitlines(), marks, strict=True)
    Path("a.csv").write_text(f"x,y,u,v,{name}\n" + "".join(f"{line},{bad if mark else good}\n" for line, mark in lines))
    assert_holds(read("a.csv"), FRAME)


@pytest.mark.parametrize(
    "word",
    [
        "NAN",
        "-nan(ind)",
        "1.#QNAN",
        "-1.#IND00",
        "NaNQ",
        "NA",
        "n/a",
        "#N/A",
        "#NV",
        "null",
        "None",
        "-",
        "---",
        "******",
        "?",
    ],
)
@pytest.mark.parametrize(
    ("header", "separator"),
    [("x,y,u,v\n", ","), ("x;y;u;v\n", ";"), ("", " "), ('VARIABLES = "x" "y" "u" "v"\nZONE I=7, J=5\n', " ")],
)
def test_any_spelling_of_nan_even_in_the_first_row(word, header, separator):
    frame = Frame.random()
    frame.bad[-1, 0] = True
    text = rows(frame.columns(1, gap=np.nan)[:4], separator).replace("nan", word)
    Path("a.dat").write_text(header + (text.replace(".", ",") if separator == ";" else text))
    assert_holds(read("a.dat", **SI), frame)


@pytest.mark.parametrize("sentinel", [-999, 9999, -999.25, -99.99, 999.9, 1e30, -3.4028235e38, 9.99e9, -32768])
@pytest.mark.parametrize("dtype", [np.float32, float])
def test_sentinels(sentinel, dtype):
    x, y, u, v, _ = FRAME.columns(1, gap=sentinel)
    assert_holds(read({"x": x, "y": y, "u": u.astype(dtype), "v": v.astype(dtype)}), FRAME)


@given(st.sampled_from([0, 99, 999, -999, 9999]), st.integers(0, 99))
def test_a_true_extreme_that_looks_like_a_sentinel_stays(extreme, seed):
    values = extreme + (-extreme or 1) * np.random.default_rng(seed).random((9, 9))
    values[3, 3] = extreme
    assert not read({"x": np.arange(9), "y": np.arange(9), "T": values}).origin.flagged


def test_dead_pixels_and_two_sentinels_at_once():
    values = np.random.default_rng(0).uniform(290, 330, (6, 6))
    values[0, :3] = 0, 65535, -999
    assert np.flatnonzero(np.isnan(read({"x": range(6), "y": range(6), "T": values}).fields["T"])).tolist() == [0, 1, 2]


def test_a_moving_patch_of_zeros_is_a_gap_and_a_wall_is_not():
    flow = vortices(nodes=20)
    body = np.array([np.hypot(flow["x"] - 0.6 - t, flow["y"][:, None] - 1.5) < 0.3 for t in flow["t"]])
    body[3] = True  # a lost frame
    for name in "uv":
        flow[name][body] = flow[name][:, 0] = 0
    data = read(flow)
    np.testing.assert_array_equal(np.isnan(data.fields["v"]), body)
    assert data.origin.flagged == body.sum() and "exactly zero" in data.origin.remarks[0]


def test_fluid_at_rest_that_was_rounded_to_zero_stays():
    x = np.linspace(-4, 4, 60)
    swirl = np.exp(-(x**2) - x[:, None] ** 2)
    data = read({"x": x, "y": x, "u": (-x[:, None] * swirl).round(3), "v": (x * swirl).round(3)})
    assert (data.fields["u"] == 0).mean() > 0.4 and not data.origin.flagged


def test_lost_particles_are_left_out():
    x, y = np.random.default_rng(0).random((2, 1, 5)) + 0.1 * np.arange(4)[:, None]
    x[2:, 0] = y[2:, 0] = np.nan
    x[0, 1] = y[0, 1] = -9999
    data = read({"t": np.arange(4.0), "x": x, "y": y, "track": np.tile(np.arange(5), (4, 1))})
    np.testing.assert_allclose(data.fields["u"], np.full(12, 0.1))


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize(
    ("dtype", "attributes", "gap"),
    [
        ("f4", {}, None),
        ("i2", {"scale_factor": 1e-3, "add_offset": 1.0}, None),
        ("f8", {"valid_range": [-2.5, 2.5]}, 3.0),
        ("f4", {"valid_min": np.float32(-2.5)}, -3.0),
        ("i2", {"scale_factor": 1e-3, "valid_range": np.array([-2500, 2500], "i2")}, 3.0),
    ],
)
def test_netcdf_values_never_written_or_out_of_range(format, dtype, attributes, gap):
    with netCDF4.Dataset("a.nc", "w", format=format) as file:
        for axis in "yx":
            file.createDimension(axis, len(getattr(FRAME, axis)))
            file.createVariable(axis, "f8", axis)[:] = getattr(FRAME, axis)
        (u := file.createVariable("u", dtype, ("y", "x"))).setncatts(attributes)
        for index in np.ndindex(u.shape):
            if gap or not FRAME.bad[index]:
                u[index] = gap if FRAME.bad[index] else FRAME.u[index]
    np.testing.assert_allclose(read("a.nc").fields["u"], np.where(FRAME.bad, np.nan, FRAME.u), atol=1e-3)


def test_hdf5_attributes_mark_gaps_and_packing():
    with h5py.File("a.h5", "w") as file:
        file["x"], file["y"], file["u"] = FRAME.x, FRAME.y, np.where(FRAME.bad, -1, 1e3 * FRAME.u).astype("i2")
        file["u"].attrs.update({"_FillValue": -1, "scale_factor": 1e-3})
    np.testing.assert_allclose(read("a.h5").fields["u"], np.where(FRAME.bad, np.nan, FRAME.u), atol=1e-3)


@pytest.mark.parametrize(
    ("values_on", "marks_on", "name", "marks", "gaps"),
    [
        ("Point", "Point", "vtkGhostType", [0, 2] + [0] * 10, [1]),
        ("Point", "Point", "vtkValidPointMask", [1] * 11 + [0], [11]),
        ("Cell", "Cell", "vtkGhostType", [0, 32, 16, 0, 1, 0], [1, 4]),
        ("Point", "Cell", "vtkGhostType", [32, 32, 0, 0, 0, 0], [0, 1]),
    ],
)
def test_vtk_ghosts_and_invalid_points(values_on, marks_on, name, marks, gaps):
    image = vtkImageData()
    image.SetDimensions(4, 3, 1)
    values = 300.0 + np.arange(12 if values_on == "Point" else 6)
    for place, label, numbers in ((values_on, "T", values), (marks_on, name, np.array(marks, np.uint8))):
        (array := numpy_to_vtk(numbers, deep=True)).SetName(label)
        getattr(image, f"Get{place}Data")().AddArray(array)
    writer = vtkXMLImageDataWriter()
    writer.SetFileName("a.vti")
    writer.SetInputData(image)
    writer.Write()
    values[gaps] = np.nan
    np.testing.assert_array_equal(read("a.vti").fields["T"].ravel(), values)
