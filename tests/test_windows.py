"""Long and large records: windows of time, and data that stays on disk."""

import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from flows import TAYLOR_GREEN, VISCOUS, sample, vortices
from hypothesis import given
from hypothesis import strategies as st

import hiddenflow
from hiddenflow.configure import configure
from hiddenflow.fields.blend import Blend, Window
from hiddenflow.fields.network import FieldNetwork
from hiddenflow.fitting.schedule import Budget
from hiddenflow.fitting.windows import plan_windows
from hiddenflow.physics.channels import Channels
from hiddenflow.problem import pose

SI = ("data.units.length=m", "data.units.time=s", "data.units.velocity=m/s")


def test_a_blend_has_the_derivatives_of_its_values():
    torch.manual_seed(0)
    networks = [FieldNetwork(2, 1, 2, 8, "sin", 1.0).start_from_waves([1, 1]).double() for _ in range(3)]
    blend = Blend([Window(start, start + 1.4, network) for start, network in enumerate(networks)])
    channels = Channels((0, 1), (((0, 0),), ((0, 1),)))
    points, step = np.column_stack([np.linspace(-0.2, 3.6, 400), np.full(400, 0.3)]), np.array([1e-6, 0])
    jets = blend.evaluate(points, channels)
    rates = (blend.evaluate(points + step, channels) - blend.evaluate(points - step, channels)) / 2e-6
    np.testing.assert_allclose(rates[:3], jets[[1, 3, 4]], atol=1e-4)
    np.testing.assert_allclose(blend.evaluate(np.array([[1.7, 0.3]])), networks[1].evaluate(np.array([[0, 0.3]])))


@given(st.integers(2, 400), st.integers(1, 60))
def test_windows_cover_the_record_with_overlaps_of_only_two(frames, wanted):
    problem = pose(configure(["case=mlp", f"train.windows={wanted}"]), vortices(frames=frames, nodes=3))
    spans = np.array(plan_windows(problem.experiment, wanted, Budget()))
    assert (spans[0, 0], spans[-1, 1]) == (0, frames) and len(spans) <= wanted
    assert (spans[:-1, 1] - spans[1:, 0] >= 3).all() and (spans[2:, 0] >= spans[:-2, 1] - 1).all()


@pytest.mark.slow
def test_a_long_record_is_one_run_with_no_seams_and_one_gauge(fit):
    drifting = {name: part.subs("t", 0).subs("x", "x - t") + int(name == "u") for name, part in TAYLOR_GREEN.items()}
    axis = np.linspace(0, 3, 12)
    truth = sample(drifting, "uvp", t=np.linspace(0, 18, 90), y=axis, x=axis)
    settings = ("case=piv", "fluid.nu=1e-9", "fluid.rho=2", "data.fields=[u,v]", "train.batch=128")
    run = hiddenflow.load(fit(truth, *settings, "train.max_steps=2100").path)
    assert (run.metrics["windows"], run.metrics["steps"]) == (3, 2100)
    dense = sample(drifting, "uvp", t=np.linspace(0, 18, 500), y=axis[1:-1], x=axis[1:-1])
    found = run.predict(t=dense["t"][:, None, None], y=dense["y"][:, None], x=dense["x"])
    assert np.std(found["u"] - dense["u"], axis=(1, 2)).max() < 0.03
    assert np.std(found["p"] - dense["p"], axis=(1, 2)).max() < 0.1
    middles = (axis[1:] + axis[:-1]) / 2
    assert (
        np.abs(run.predict(t=dense["t"][:, None, None], y=middles[:, None], x=middles)["p"].mean((1, 2))).max() < 0.02
    )


def write_frames(flow):
    for number in range(len(flow["t"])):
        np.savez(f"frame{number}.npz", **flow | {name: flow[name][number] for name in "tuv"})
    return "frame*.npz"


def write_hdf5(flow):
    with h5py.File("flow.h5", "w") as file:
        file.update(flow)
    return "flow.h5"


@pytest.mark.parametrize(
    "write",
    [
        write_frames,
        write_hdf5,
        *(lambda flow, f=f: f("flow.npz", **flow) or "flow.npz" for f in (np.savez, np.savez_compressed)),
    ],
    ids=["frames", "HDF5", "npz", "compressed npz"],
)
def test_a_streamed_record_is_the_record(write, monkeypatch):
    flow = vortices(frames=40, nodes=12)
    flow["u"][17, 5, 5] = 9
    settings = configure(["case=piv", *VISCOUS, *SI, f"data.path={write(flow)}", "prepare.crop.t=[0.1,1]"])
    whole = pose(settings).experiment.lead
    for name, value in {"data.sources.STREAM_ABOVE": 1000, "data.sources.PART_SIZE": 500}.items():
        monkeypatch.setattr(f"hiddenflow.{name}", value)
    monkeypatch.setattr("hiddenflow.data.readers.npz._BYTES_IN_MEMORY", 1000)
    streamed = pose(settings).experiment.lead
    assert streamed.record.is_streamed and not whole.record.is_streamed
    window = streamed.record.select(streamed.record.times[5:30])
    np.testing.assert_array_equal(window.fields["u"], whole.data.fields["u"][5:30])
    assert window.origin.rejected == 1


def test_a_record_of_eight_gigabytes_is_posed_in_little_memory():
    axis = np.linspace(0, 0.1, 80)
    with h5py.File("sparse.h5", "w") as file:
        file.update({"t": np.arange(4000) / 50, "z": axis, "y": axis, "x": axis})
        file.create_dataset("T", (4000, 80, 80, 80), "f4", chunks=(1, 80, 80, 80), fillvalue=293.15)[1, 40] = 300
    tracemalloc.start()
    problem = pose(
        configure(["case=bos", "fluid=air", "data.path=sparse.h5", *SI, "data.units.temperature=K", "data.y_axis=up"])
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    longest = max(stop - start for start, stop in plan_windows(problem.experiment, None, Budget()))
    assert peak < 4e8 and Path("sparse.h5").stat().st_size < 1e7 and longest * 80**3 <= 2**24
