"""Real files of each vendor, against numbers taken from their raw text or bytes by other means."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, netcdf_file

from hiddenflow import read

VENDOR = Path(os.environ.get("HIDDENFLOW_DATA", Path(__file__).parents[2] / "shared" / "data")) / "vendor"
pytestmark = pytest.mark.skipif(not VENDOR.is_dir(), reason="the reference data is not at $HIDDENFLOW_DATA")

MM, PX = ("m", "m/s", 1e-3), ("", "", 1)
# The file, its header lines, its shape, (length unit, velocity unit, factor of y), v's column, and which rows are bad.
TEXT = [
    ("dantec/porous-a_p1.5l29h12d.000000.csv", 6, (74, 101), MM, 3, lambda c: c[4] != 0),
    ("davis_dat/airfoil/B00001.dat", 3, (78, 101), PX, 3, lambda c: c[4] == 0),
    ("davis_txt/davis8_decimal_comma/B00001.txt", 1, (64, 64), MM, 3, lambda c: (c[2] == 0) & (c[3] == 0)),
    ("openpiv/exp1_001_b.vec", 0, (22, 30), PX, 3, lambda c: c[4] < 0),
    ("openpiv/vortex.txt", 1, (59, 63), PX, 3, lambda c: c[4] + c[5] > 0),
    ("pivlab/pivlab_2017_ascii_first48rows.txt", 3, (12, 4), ("m", "m/frame", -1), 3, lambda c: np.isnan(c[2])),
    ("pivview/avg.dat", 21, (15, 31), MM, 4, lambda c: c[7] != 3),
    ("plain/Res00001.dat", 1, (60, 114), MM, 3, lambda c: np.isnan(c[2])),
    ("tsi_insight/soap_film_mm/Run000001.T000.D000.P000.H001.L.vec", 1, (63, 63), MM, 3, lambda c: c[4] <= 0),
    ("tsi_insight/stereo/Ely_May28th01000.v3d", 1, (103, 157), MM, 4, lambda c: c[6] <= 0),
]


@pytest.mark.parametrize(("name", "skip", "shape", "units", "column", "is_bad"), TEXT, ids=[each[0] for each in TEXT])
def test_text_samples(name, skip, shape, units, column, is_bad):
    lines = (VENDOR / name).read_text().replace(",", "." if "decimal_comma" in name else " ").splitlines()
    raw = np.loadtxt(lines[skip:]).T
    data = read(VENDOR / name)
    assert (data.shape, data.origin.units["length"], data.origin.units["velocity"]) == (shape, *units[:2])
    assert np.isnan(data.fields["v"]).sum() == data.origin.flagged == is_bad(raw).sum()
    order = np.lexsort([raw[0], units[2] * raw[1]])
    np.testing.assert_allclose(np.repeat(data.coords["y"], shape[1]), units[2] * raw[1, order])
    np.testing.assert_allclose(
        data.fields["v"].ravel(), np.sign(units[2]) * np.where(is_bad(raw), np.nan, raw[column])[order]
    )


@pytest.mark.parametrize(
    ("name", "shape", "slope", "pulse"),
    [
        ("davis7_jet/B00001.VC7", (128, 128), 2.87812, 4e-5),
        ("readim/2C.VC7", (43, 57), 0.0250682, 1e-2),
        ("readim/3C.VC7", (30, 42), 0.235246, 2e-4),
    ],
)
def test_davis_vectors(name, shape, slope, pulse):
    """The raw V counts image rows downwards."""
    parts = pytest.importorskip("lvpyio").read_buffer(str(VENDOR / "davis_vc7" / name))[0].components
    data = read(VENDOR / "davis_vc7" / name)
    v, enabled = data.fields["v"].reshape(shape)[::-1], parts["ENABLED"][0] != 0
    first_choice = enabled & (parts["ACTIVE_CHOICE"][0] == 0)
    np.testing.assert_allclose(v[first_choice], -slope * parts["V0"][0][first_choice], rtol=1e-5)
    np.testing.assert_array_equal(np.isnan(v), ~enabled)
    assert (data.origin.units["velocity"], data.origin.pulse) == ("m/s", pytest.approx(pulse))


def test_davis_series_have_time_stamps_or_none():
    pytest.importorskip("lvpyio")
    np.testing.assert_allclose(read(VENDOR / "davis_vc7/davis7_jet").times, [1.529976, 1.778899])
    data = read(VENDOR / "davis_set/dtau04.0.set")
    assert (data.shape, data.origin.pulse, data.origin.y_axis) == ((4, 64, 64), None, "turned up")
    assert data.origin.units == {"length": "px", "velocity": "px/frame", "time": "frame"}
    assert data.origin.flagged == 4 * (64**2 - 62**2)  # the rim


def test_pivlab_from_the_command_line():
    raw, data = (load(VENDOR / "pivlab/jet_commandline_result.mat") for load in (loadmat, read))
    v, kinds = (np.stack(raw[name][:, 0]) for name in ("v", "typevector_filt"))
    np.testing.assert_array_equal(data.fields["v"], np.where(kinds == 1, -v, np.nan)[:, ::-1])
    assert (data.shape, data.coords["y"][-1], data.origin.units["velocity"]) == ((10, 64, 86), -17, "px/frame")


def test_pivview_agrees_with_its_own_average_on_the_grid():
    data, average = read(VENDOR / "pivview"), read(VENDOR / "pivview/avg.dat")
    with netcdf_file(VENDOR / "pivview/E00A2.nc", mmap=False) as file:
        np.testing.assert_array_equal(data.fields["v"][1], file.variables["velocity"][0, :, :, 1])
    np.testing.assert_allclose(data.coords["y"], average.coords["y"], rtol=1e-5)
    assert (data.shape, data.origin.flagged, data.origin.pulse) == ((3, 15, 31), 0, pytest.approx(6e-5))


def test_vtk_one_cell_thick_is_a_plane():
    data, content = read(VENDOR / "vtk"), (VENDOR / "vtk/Re60_3170.vtk").read_bytes()
    raw = struct.unpack_from(">24702f", content.partition(b"\nU 3 8234 float\n")[2])
    np.testing.assert_array_equal(data.fields["v"], raw[1::3])
    assert (data.axes, set(data.fields), data.origin.units["velocity"]) == (["x", "y"], {"u", "v", "p"}, "")


def test_tecplot_block_sample():
    data = read(VENDOR / "tecplot/simp3dbk.dat")
    assert (data.shape, *data.points(np.array([35]))[0], data.fields["density"][35]) == ((36,), 3.9, 5.4, 3.2, 65.9)
