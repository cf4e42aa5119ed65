"""Budgets, repeatability, the papers' presets and the step itself."""

import numpy as np
import pytest
import torch
from flows import BELTRAMI, VISCOUS, sample, vortices
from pytorch_optimizer import SOAP
from torch.utils._python_dispatch import TorchDispatchMode

from hiddenflow import HiddenflowError
from hiddenflow.configure import configure
from hiddenflow.fitting.optimizers import BETAS, Optimizer
from hiddenflow.fitting.schedule import Schedule
from hiddenflow.problem import pose

PIV = ("case=piv", *VISCOUS, "train.batch=64")


def test_a_seed_and_a_step_count_repeat_a_fit(fit):
    a, b, c = (fit(vortices(), *PIV, "train.max_steps=30", f"train.seed={seed}") for seed in (1, 1, 2))
    assert torch.equal(a.field.windows[0].field.layers[1], b.field.windows[0].field.layers[1])
    assert not torch.equal(a.field.windows[0].field.layers[1], c.field.windows[0].field.layers[1])


def test_the_rate_spans_the_time_that_preparation_leaves(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: now)
    schedule, now = Schedule(1.0, "decay", max_seconds=100, max_steps=None, started=0), 20
    schedule.begin_stepping()
    now = 60
    assert schedule.rate(500, schedule.progress(500)) == pytest.approx(0.5)
    now = 100
    assert (schedule.rate(900, 1), schedule.progress(900)) == (0, 1)


def test_a_diverged_fit_is_not_saved(fit, tmp_path):
    with pytest.raises(HiddenflowError, match="diverged"):
        fit(vortices(), *PIV, "train.max_steps=20", "train.optimizer=adam", "train.learning_rate=1e20", "run.dir=run")
    assert not (tmp_path / "run" / "run.json").exists()


def test_a_step_reads_nothing_back_from_the_device(plume):
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            seen.add(operation.overloadpacket.__name__)
            return operation(*args, **kwargs or {})

    settings = ["case=bos", "fluid=air", "data.fields=[T]", "infer=[nu]", "geometry.walls=[x_min]", "train.max_steps=9"]
    problem = pose(configure([*settings, "train.compile=false"]), plume)  # a GPU takes no fused CPU kernels
    stepper, seen = problem.recipe.solver(problem.experiment).stepper, set()
    stepper.advance(1e-3)
    with Recorder():
        stepper.step()
    assert "randint_like" in seen
    assert not seen & {"_local_scalar_dense", "nonzero", "lift_fresh", "masked_select"}


def test_the_capturable_optimiser_takes_the_steps_of_the_library():
    torch.manual_seed(0)
    ours, theirs = torch.zeros(2, 5, 5).unbind()
    wrapped = Optimizer([ours], "soap")
    wrapped.rate.fill_(0.1)
    library = SOAP([theirs], 0.1, BETAS, weight_decay=0, precondition_frequency=3, correct_bias=False)
    for step in range(12):
        theirs.grad = 0.1 * torch.randn(5, 5)
        wrapped.step((theirs.grad.clone(),))
        library.step()
        if step and step % 3 == 0:
            wrapped.refresh()
    assert ours.abs().max() > 0.05
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("case", "shape", "equations"),
    [
        ("espresso_paper", (10, 150, "tanh"), 4),
        ("piv_paper_pinn1", (10, 96, "sin"), 3),
        ("piv_paper_pinn2", (10, 96, "sin"), 1),
        ("piv_paper_mlp", (10, 96, "sin"), 0),
    ],
)
def test_the_papers_presets_train(fit, plume, case, shape, equations):
    data = {name: plume[name] for name in ("tyxT" if case == "espresso_paper" else "tyxuvp")}
    run = fit(data, f"case={case}", "fluid=air", "train.max_steps=300", "train.batch=32")
    first, *_, last = (sum(v for k, v in entry.items() if k.startswith("loss/")) for entry in run.metrics["history"])
    assert last < first
    assert tuple(run.field.windows[0].field.architecture[key] for key in ("layers", "width", "activation")) == shape
    assert len(run.system.equations) == equations
    if case == "espresso_paper":
        richardson = 9.76 * (plume["T"].max(axis=(1, 2)).mean() - 293.15) / 45.05  # the paper's, at our hot temperature
        assert [run.metrics[name] for name in ("Re", "Pe", "Ri")] == pytest.approx([428.8, 313.4, richardson], rel=1e-3)


def test_scattered_3d_data_with_one_component_missing_at_each_point(fit):
    axis = np.linspace(0, 1.5, 7)
    truth = sample(BELTRAMI, "uvwp", t=axis[:4], z=axis, y=axis, x=axis)
    columns = dict(zip("tzyx", np.meshgrid(*(truth[a] for a in "tzyx"), indexing="ij"), strict=True)) | {
        n: truth[n] for n in "uvw"
    }
    rows = np.random.default_rng(0).choice(truth["u"].size, 450, replace=False)
    data = {name: values.ravel()[rows] for name, values in columns.items()}
    for offset, name in enumerate("uvw"):
        data[name][offset::3] = np.nan
    run = fit(data, "case=piv", *VISCOUS, "train.max_steps=600", "train.batch=128", "model.width=48")
    found = run.predict(t=axis[2], z=axis[:, None, None], y=axis[:, None], x=axis)
    assert np.std(found["p"] - truth["p"][2]) < 0.1 * np.std(truth["p"][2])
