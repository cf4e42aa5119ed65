"""Exports, read back with VTK and compared with the exact flow."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray
from flows import BELTRAMI, NU, sample
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

import hiddenflow
from hiddenflow import HiddenflowError


def frames(index):
    """The time, the points as VTK places them, and the arrays of each frame."""
    for entry in ElementTree.parse(index).iter("DataSet"):
        reader = vtkXMLImageDataReader()
        reader.SetFileName(str(index.parent / entry.get("file")))
        reader.Update()
        image = reader.GetOutput()
        data = image.GetPointData()
        arrays = {data.GetArrayName(i): vtk_to_numpy(data.GetArray(i)) for i in range(data.GetNumberOfArrays())}
        points = np.array([image.GetPoint(i) for i in range(image.GetNumberOfPoints())])
        yield float(entry.get("timestep")), points, arrays


def test_the_default_series_holds_the_flow_and_blanks_the_solid(vortex_run):
    series = list(frames(vortex_run.path / "vtk" / "fields.pvd"))
    np.testing.assert_allclose([time for time, *_ in series], np.linspace(0, 1, 6))
    for time, points, arrays in series:
        x, y, _ = points.T
        solid, decay = np.hypot(x - 1.5, y - 1.5) < 0.3, np.exp(-2 * NU * time)
        assert len(x) == 14 * 16 and solid.any()
        velocity = decay * np.column_stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x])
        np.testing.assert_allclose(arrays["velocity"][~solid], velocity[~solid], atol=0.02)
        np.testing.assert_allclose(
            arrays["vorticity"][~solid, 2], (2 * decay * np.sin(x) * np.sin(y))[~solid], atol=0.15
        )
        assert np.abs(arrays["residual_momentum_x"][~solid]).mean() < 0.02
        for flags in (arrays["valid"] == 0, arrays["vtkGhostType"] == 2, np.isnan(arrays["p"])):
            np.testing.assert_array_equal(flags, solid)


def test_refined_frames_staged_on_disk_equal_those_in_memory(vortex_run, monkeypatch):
    [(time, points, in_memory)] = frames(hiddenflow.export(vortex_run, "a", refine=3, times=[0.25]))
    monkeypatch.setattr("hiddenflow.output.sampling._BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("hiddenflow.output.sampling.CHUNK", 500)
    [(_, _, staged)] = frames(hiddenflow.export(vortex_run, "b", refine=3, times=[0.25]))
    assert (time, len(points)) == (0.25, 40 * 46)
    for name, values in in_memory.items():
        np.testing.assert_allclose(staged[name], values, atol=1e-5)


def test_a_slice_of_a_volume_has_the_curl_of_its_velocity(fit):
    axis = np.linspace(0, 1, 5)
    data = sample(
        BELTRAMI | {name: BELTRAMI[name].subs("t", 0) for name in "uvw"}, "uvw", z=axis, y=2 * axis, x=3 * axis
    )
    run = fit(data, "case=piv_continuity", "train.max_steps=20", "model.width=16")
    [(_, points, arrays)] = frames(hiddenflow.export(run, plane={"y": 0.7}))
    assert len(points) == 25 and np.allclose(points[:, 1], 0.7)

    def velocity(at):
        return np.column_stack([run.predict(**dict(zip("xyz", at.T, strict=True)))[name] for name in "uvw"])

    curl = sum(np.cross(e, velocity(points + 1e-3 * e) - velocity(points - 1e-3 * e)) for e in np.eye(3)) / 2e-3
    np.testing.assert_allclose(arrays["velocity"], velocity(points), atol=1e-5)
    np.testing.assert_allclose(arrays["vorticity"], curl, atol=0.01)


def test_the_default_export_is_bounded(vortex_run, monkeypatch):
    monkeypatch.setattr("hiddenflow.output.request._DEFAULT_NODES", 50)
    monkeypatch.setattr("hiddenflow.output.request._DEFAULT_SAMPLES", 220)
    series = list(frames(hiddenflow.export(vortex_run, "small")))
    assert sum(len(points) for _, points, _ in series) <= 220
    assert (series[0][0], series[-1][0]) == (0, 1)


def test_probes_give_time_series(vortex_run):
    table = pd.read_csv(hiddenflow.export(vortex_run, "probes", probes=[[1, 0.5], [1.5, 1.5]], frames=11))
    fluid, solid = (table[table["probe"] == number] for number in (0, 1))
    np.testing.assert_allclose(fluid["u"], np.sin(1) * np.cos(0.5) * np.exp(-2 * NU * np.linspace(0, 1, 11)), atol=0.01)
    assert solid["u"].isna().all() and not solid["valid"].any()


@pytest.mark.parametrize(
    "options",
    [{"refine": 0}, {"refine": 1e6}, {"frames": 0}, {"plane": {"z": 0}}, {"plane": {"x": 9}}, {"probes": [[1]]}],
)
def test_impossible_exports_write_nothing(vortex_run, options, tmp_path):
    with pytest.raises(HiddenflowError):
        hiddenflow.export(vortex_run, "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("format", ["vtk", "netcdf", "matlab", "tecplot", "csv"])
def test_each_format_reads_back_as_the_prediction(vortex_run, format):
    units = {"length": "m", "time": "s", "velocity": "m/s", "pressure": "Pa"}
    stated = {"vtk": units, "tecplot": {"time": "s"}}.get(format, {})
    data = hiddenflow.read(hiddenflow.export(vortex_run, "out", format=format, frames=3), units=stated)
    assert data.shape == (3, 14, 16) and data.origin.units == units
    found = vortex_run.predict(t=data.times[:, None, None], y=data.coords["y"][:, None], x=data.coords["x"])
    for name in "uvp":
        np.testing.assert_allclose(data.fields[name], np.where(found["valid"], found[name], np.nan), atol=1e-5)


def test_quantities_and_means_are_exported_with_their_units(vortex_run):
    with xarray.open_dataset(hiddenflow.export(vortex_run, "all", format="netcdf", quantities=["all"])) as series:
        assert (series["dissipation"].units, series["acceleration_y"].units) == ("W/kg", "m/s^2")
        with xarray.open_dataset(hiddenflow.export(vortex_run, "mean", format="netcdf", mean=True)) as mean:
            np.testing.assert_allclose(mean["uv"], xarray.cov(series["u"], series["v"], "t", ddof=0), atol=1e-6)
            assert mean["uv"].units == "(m/s)^2"
