import os

import pytest
import torch
from flows import QUIET, VISCOUS, vortices
from hypothesis import settings

import hiddenflow
from hiddenflow.simulate.plume import Plume

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side
torch.set_num_threads(1)
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fit(request, monkeypatch):
    """A quiet fit. One that is long enough to show it must have lowered its loss."""

    if request.module.__name__ not in ("test_ownership", "test_faults"):  # the picture takes longer than most fits here
        monkeypatch.setattr("hiddenflow.launching.draw_overview", lambda run, path: path.touch())

    def checked(data, *overrides, **settings):
        run = hiddenflow.fit(data, *QUIET, *overrides, **settings)
        losses = [sum(v for k, v in entry.items() if k.startswith("loss/")) for entry in run.metrics["history"]]
        assert len(losses) < 3 or run.metrics["windows"] > 1 or losses[-1] < losses[0]
        return run

    return checked


@pytest.fixture(scope="session")
def plume():
    return Plume().record()


@pytest.fixture(scope="session")
def vortex_run(tmp_path_factory):
    """Taylor-Green vortices fitted from their velocity, around a solid that the flow ignores."""
    solid = "geometry.solids=[{shape:cylinder,center:[1.5,1.5],radius:0.3}]"
    folder = tmp_path_factory.mktemp("runs") / "vortices"
    overrides = ("case=piv", *VISCOUS, solid, "train.max_steps=600", "train.batch=256", f"run.dir={folder}")
    return hiddenflow.fit(vortices(), *QUIET, *overrides, "export.enabled=true")
