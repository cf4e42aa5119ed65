"""Each binary format, on files that its own library writes."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import xarray
import zarr
from scipy.io import savemat
from vendors import CALIBRATED, PIXEL, PULSE, Frame, assert_holds
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkRectilinearGrid
from vtkmodules.vtkIOLegacy import vtkDataSetWriter

from hiddenflow import HiddenflowError, read

FRAME = Frame.random()
TIMES = np.array([0.0, 20.0, 40.0])
SERIES = {name: np.tile(np.where(FRAME.bad, np.nan, getattr(FRAME, name)), (3, 1, 1)) for name in "uv"}
UNITS = {"units": {"length": "mm", "velocity": "m/s", "time": "ms"}}
ARRAYS = {"time": TIMES, "X": 1e3 * FRAME.x, "Y": 1e3 * FRAME.y, "Vx": SERIES["u"], "Vy": SERIES["v"]}


def dataset():
    fields = {name: (("time", "Y", "X"), ARRAYS[name], {"units": "m s-1"}) for name in ("Vx", "Vy")}
    coords = {name: (name, ARRAYS[name], {"units": "ms" if name == "time" else "mm"}) for name in ("time", "X", "Y")}
    return xarray.Dataset(fields, coords).transpose("X", "time", "Y")


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        for name, values in ARRAYS.items():
            file[f"run/{name}"] = values.T


def write_zarr(path):
    group = zarr.open_group(path, mode="w", zarr_format=2)
    for name, values in ARRAYS.items():
        group.create_array(name, data=values)


def as_matlab(arrays):
    return {name: np.moveaxis(a, 0, -1) if a.ndim == 3 else a[None] for name, a in arrays.items()}


def write_matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in as_matlab(ARRAYS).items():
            file[name] = values.T


def write_meshes(path):
    savemat(path, {"piv": as_matlab(ARRAYS) | dict(zip("XY", np.meshgrid(ARRAYS["X"], ARRAYS["Y"]), strict=True))})


WRITERS = {
    "netcdf4.nc": (lambda path: dataset().to_netcdf(path, engine="netcdf4"), {}),
    "netcdf3.nc": (lambda path: dataset().to_netcdf(path, engine="scipy"), {}),
    "named.zarr": (lambda path: dataset().to_zarr(path, consolidated=False), {}),
    "unnamed.zarr": (write_zarr, UNITS),
    "groups.h5": (write_hdf5, UNITS),
    "version5.mat": (lambda path: savemat(path, as_matlab(ARRAYS)), UNITS),
    "version73.mat": (write_matlab_73, UNITS),
    "meshes.mat": (write_meshes, UNITS),
    "names.npz": (lambda path: np.savez(path, **ARRAYS), UNITS),
}


@pytest.mark.parametrize("name", WRITERS)
def test_arrays_read_the_same_from_each_container(name):
    write, settings = WRITERS[name]
    write(name)
    data = read(name, **settings)
    np.testing.assert_allclose(data.times, TIMES / 1e3)
    assert_holds(data.take("t", slice(2, 3)), FRAME)
    assert set(read(name).origin.needs) == {"y_axis", *settings.get("units", ())}


@pytest.mark.parametrize("name", [name for name in WRITERS if "zarr" not in name])
@pytest.mark.parametrize("share", [0, 0.6, 0.95])
def test_a_cut_container_names_itself(name, share):
    WRITERS[name][0](name)
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(HiddenflowError, match=f"^{name}: "):
        read(name)


def test_a_zarr_store_is_not_unpickled():
    write_zarr("flow.zarr")
    description = Path("flow.zarr/X/.zarray")
    description.write_text(json.dumps(json.loads(description.read_text()) | {"filters": [{"id": "pickle"}]}))
    with pytest.raises(HiddenflowError, match="pickled"):
        read("flow.zarr")


def test_a_pivpy_dataset_needs_its_calibration_and_loses_its_flagged_vectors():
    shift = {
        name: (("y", "x", "t"), PULSE / PIXEL * getattr(FRAME, name)[..., None], {"units": "pix"}) for name in "uv"
    }
    coords = {axis: (axis, getattr(FRAME, axis) / PIXEL, {"units": "pix"}) for axis in "xy"}
    data = xarray.Dataset(
        shift | {"chc": (("y", "x"), 1.0 - FRAME.bad)}, coords | {"t": ("t", [0], {"units": "frame"})}
    )
    assert read(data).origin.needs["velocity"] == "data.pixel and data.pulse"
    assert_holds(read(data, **CALIBRATED), FRAME)


def test_pivlab_exports_give_the_measured_vectors_with_y_turned_up():
    def cells(*frames):
        return np.array([*frames, None], object)[:-1, None]

    x, y, u, v, bad = (column.reshape(5, 7) for column in FRAME.columns(1, y_down=True))
    found = {"x": x, "y": y, "u_original": u, "v_original": v, "u_filtered": 0 * u, "typevector_original": 1 + 0 * bad}
    variables = {name: cells(a, a) for name, a in found.items()} | {"typevector_filtered": cells(1 + bad, np.empty(0))}
    savemat("gui.mat", variables | {"calxy": PIXEL, "calu": PIXEL / PULSE, "units": "[m] respectively [m/s]"})
    data = read("gui.mat", dt=0.1)
    assert_holds(data.take("t", slice(1)), FRAME)
    assert (data.origin.flagged, data.origin.pulse) == (1, pytest.approx(PULSE))


@pytest.mark.parametrize("version", [5, 7.3])
@pytest.mark.parametrize("y_sign", [1, -1])
def test_a_pivlab_session_is_calibrated_and_its_mean_left_out(version, y_sign):
    measured = [column.reshape(5, 7) for column in FRAME.columns(PIXEL, PIXEL / PULSE, y_down=True)]
    results = np.empty((11, 3), object)
    for row, frame in np.ndindex(results.shape):
        results[row, frame] = [*measured[:4], 1.0 - measured[4]][row] if row < 5 else np.zeros((0, 0))
    session = {"calxy": PIXEL, "calu": PIXEL / PULSE, "calv": y_sign * PIXEL / PULSE, "ismean": [0, 0, 1]}
    session |= {"size_of_the_image": [100, 200], "offset_y_true": 100 * PIXEL * (y_sign < 0)}
    if version == 5:
        savemat("session.mat", {"pivlab_data": session | {"resultslist": results}})
    else:
        with h5py.File("session.mat", "w") as file:
            file.update({name: np.atleast_2d(value) for name, value in session.items()})
            cells = file.create_dataset("resultslist", results.T.shape, h5py.ref_dtype)
            for index in np.ndindex(cells.shape):
                cells[index] = file.create_dataset(f"#refs#/{index}", data=results.T[index].T).ref
    data = read("session.mat", dt=0.1)
    assert_holds(data.take("t", slice(1)), FRAME)
    assert (data.times.tolist(), data.origin.pulse) == ([0, 0.1], pytest.approx(PULSE))


def test_pivlab_for_paraview_has_its_unit_in_the_title():
    x, y, u, v, _ = FRAME.columns(1, gap=np.nan, y_down=True, y_fastest=True)
    points, vectors = (np.stack([a, b, 0 * b], axis=1).astype(">f4").tobytes() for a, b in ((x, y), (u, v)))
    header = b"# vtk DataFile Version 3.0\nVTK from PIVlab [m/s]\nBINARY\n\nDATASET STRUCTURED_GRID\n"
    header += b"DIMENSIONS 5 7 1\nPOINTS 35 float\n"
    Path("a.vtk").write_bytes(header + points + b"\nPOINT_DATA 35\nVECTORS velocity_vectors float\n" + vectors)
    assert_holds(read("a.vtk"), FRAME)


def test_a_tiff_stack_is_frames_with_the_top_row_first():
    stack = 290 + np.arange(5 * 4 * 6, dtype=np.float32).reshape(5, 4, 6)
    tifffile.imwrite("stack.tif", stack, photometric="minisblack")
    with pytest.raises(HiddenflowError, match=r"data\.columns\.T=image"):
        read("stack.tif")
    data = read("stack.tif", columns={"T": "image"}, pixel=1e-3, dt=0.5, units={"temperature": "K"})
    np.testing.assert_array_equal(data.fields["T"], stack[:, ::-1])
    assert (data.coords["y"].tolist(), data.times[-1], data.origin.needs) == ([-0.003, -0.002, -0.001, 0], 2, {})


def test_legacy_vtk_is_read_and_a_cut_one_refused():
    grid = vtkRectilinearGrid()
    grid.SetDimensions(7, 5, 1)
    grid.SetXCoordinates(numpy_to_vtk(FRAME.x, deep=True))
    grid.SetYCoordinates(numpy_to_vtk(FRAME.y, deep=True))
    velocity = numpy_to_vtk(np.stack([SERIES["u"][0], SERIES["v"][0], 0 * FRAME.u], -1).reshape(-1, 3), deep=True)
    velocity.SetName("Velocity")
    grid.GetPointData().SetVectors(velocity)
    writer = vtkDataSetWriter()
    writer.SetFileName("flow.vtk")
    writer.SetInputData(grid)
    writer.SetFileTypeToBinary()
    writer.Write()
    assert_holds(read("flow.vtk", units={"length": "m", "velocity": "m/s"}), FRAME)
    Path("flow.vtk").write_bytes(Path("flow.vtk").read_bytes()[:-200])
    with pytest.raises(HiddenflowError, match=r"flow\.vtk: not a whole"):
        read("flow.vtk")


@pytest.mark.parametrize("planes", [1, 3])
def test_davis_scalar_planes_and_volumes(planes):
    lvpyio = pytest.importorskip("lvpyio")
    celsius = 20 + np.arange(planes * 20, dtype=np.float32).reshape(planes, 4, 5)
    buffer = lvpyio.arrays_to_buffer([celsius[0]])
    frame = buffer[0]
    frame.components["PIXEL"].planes = list(celsius)
    frame.components.pop("MASK", None)
    lengths = (lvpyio.Scale(slope, 1.0, "mm") for slope in (2.0, -2.0, 2.0))
    frame.scales = lvpyio.Scales(*lengths, lvpyio.Scale(1.0, 0.0, "°C", "temperature"))
    lvpyio.write_buffer(buffer, "B00001.im7")
    data = read("B00001.im7")
    np.testing.assert_allclose(data.fields["T"], 273.15 + celsius[:, ::-1].squeeze())
    np.testing.assert_allclose(data.coords["y"], [-0.006, -0.004, -0.002, 0], atol=1e-9)
    Path("B00002.im7").write_bytes(Path("B00001.im7").read_bytes()[:300])
    with pytest.raises(HiddenflowError, match=r"B00002\.im7: "):
        read("B00002.im7")
