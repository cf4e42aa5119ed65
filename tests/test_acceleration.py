"""Training depends on no compiler, and copes with the devices and switches that it finds."""

import gc
import os
import shutil
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
from flows import QUIET, VISCOUS, vortices

from hiddenflow import HiddenflowError
from hiddenflow.configure import configure
from hiddenflow.fields import cpu_kernels as fused
from hiddenflow.fitting import acceleration, compilation
from hiddenflow.fitting.devices import choose_device
from hiddenflow.fitting.schedule import Budget
from hiddenflow.fitting.solver import Solver
from hiddenflow.fitting.team import Team
from hiddenflow.problem import pose

PIV = ("case=piv", *VISCOUS, "train.batch=64", "model.width=16", "model.layers=2")


def solver_of(*overrides, steps=5):
    problem = pose(configure([*PIV, *QUIET, *overrides]), vortices())
    return problem.recipe.solver(problem.experiment, Budget(steps=steps))


def test_a_first_fit_is_fused_with_no_toolchain_and_keeps_the_thread_count(tmp_path):
    np.savez("flow.npz", **vortices())
    code = "import sys, torch, hiddenflow; torch.set_num_threads(1); run = hiddenflow.fit('flow.npz', *sys.argv[1:]);"
    code += "print(run.metrics['compiled'], torch.get_num_threads())"
    environment = os.environ | {"PATH": "", "CXX": "none", "NUMBA_CACHE_DIR": str(tmp_path), "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", code, *PIV, *QUIET, "train.max_steps=3"]
    assert subprocess.check_output(command, env=environment, text=True).split() == ["True", "1"]


def test_kernels_that_fail_cost_one_line(fit, monkeypatch, caplog, request):
    def failing(*arguments):
        raise RuntimeError("no locator available\nfor this file")

    monkeypatch.setattr(fused, "_on_threads", failing)
    acceleration._built_cpu_kernels.cache_clear()
    request.addfinalizer(acceleration._built_cpu_kernels.cache_clear)
    run = fit(vortices(frames=24), *PIV, "train.max_steps=4", "train.windows=2")
    assert (run.metrics["steps"], run.metrics["compiled"]) == (4, False)
    assert [line for line in caplog.messages if "uncompiled" in line] == [
        "Training runs uncompiled, and more slowly: no locator available"
    ]


def train_beside_a_build(monkeypatch):
    """The arrangement of a CUDA fit, on the CPU. Returns the solver, which has stepped until the build was over."""
    monkeypatch.setattr(compilation, "_builds", {})
    solver = solver_of("train.compile=false", "infer=[nu]", steps=10**6)
    solver.compilation = compilation.Compilation(solver.objective)
    for _ in solver.train():
        if solver.compiled or any(build.failed for build in compilation._builds.values()):
            return solver


@pytest.mark.skipif(not shutil.which("g++"), reason="PyTorch needs a C++ compiler to stand in for Triton")
@pytest.mark.slow
def test_steps_go_on_while_another_process_compiles_and_its_kernels_are_then_loaded(monkeypatch):
    from torch._dynamo.utils import counters

    counters.clear()
    solver = train_beside_a_build(monkeypatch)
    assert solver.compiled and solver.stepper.steps > 500 and solver.effort().misfits["u"].seen < 0.02
    assert counters["inductor"]["fxgraph_cache_hit"] and not counters["inductor"]["fxgraph_cache_miss"]


def test_a_build_that_fails_costs_one_line(monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    solver = train_beside_a_build(monkeypatch)
    [line] = [line for line in caplog.messages if "uncompiled" in line]
    assert not solver.compiled and "\n" not in line and "compiler" in line


@pytest.fixture
def old_card(monkeypatch):
    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available\nSearch for it")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    choose_device.cache_clear()
    yield
    choose_device.cache_clear()


def test_a_card_too_old_for_pytorch_is_passed_over(old_card, caplog):
    assert choose_device("auto").type == choose_device("auto").type == "cpu"
    assert caplog.messages == [
        "Training runs on the CPU, as this PyTorch cannot use the GPU (CUDA error: no kernel image is available)."
    ]
    with pytest.raises(HiddenflowError, match="no kernel image"):
        choose_device("cuda")


def test_cpu_ranks_on_a_gpu_node_use_gloo(monkeypatch):
    backends = []
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda backend, **_: backends.append(backend))
    for name, value in {"get_rank": 1, "get_world_size": 2, "new_group": None}.items():
        monkeypatch.setattr(torch.distributed, name, lambda value=value, **_: value)
    assert Team.assemble("cpu") == Team(1, 2) and backends == ["gloo"]


@pytest.mark.parametrize(
    ("switch", "value"),
    [("fp32_precision", "tf32"), ("fp32_precision", "ieee"), ("allow_tf32", True), ("allow_tf32", False)],
)
def test_tensor_cores_suit_either_of_the_callers_switches(switch, value):
    matmul = torch.backends.cuda.matmul
    setattr(matmul, switch, value)
    try:
        with acceleration.tensor_cores(solver_of("model.width=144").objective):
            assert matmul.fp32_precision == "tf32"
        assert getattr(matmul, switch) == value
    finally:
        matmul.allow_tf32 = False
        matmul.fp32_precision = "none"


def test_adam_from_a_gpu_goes_on_on_a_cpu():
    first, second = solver_of("train.optimizer=adam"), solver_of("train.optimizer=adam")
    first.stepper.advance(1e-3)
    state = first.state()
    state["stepper"]["optimizer"]["param_groups"][0]["capturable"] = True
    for solver, saved in ((first, first.state()), (second, state)):
        solver.restore(saved)
        solver.stepper.advance(1e-3)
    np.testing.assert_array_equal(first.field.state()["weights"][1], second.field.state()["weights"][1])


def test_a_finished_windows_pools_are_freed_at_once(fit, monkeypatch):
    start, objectives, alive = Solver.__init__, [], []

    def noting(solver, *arguments, **options):
        alive.append(sum(reference() is not None for reference in objectives))
        start(solver, *arguments, **options)
        objectives.append(weakref.ref(solver.objective.terms[-1]))

    fit(vortices(), *PIV, "train.max_steps=2")  # imports leave cycles of their own
    monkeypatch.setattr(Solver, "__init__", noting)
    gc.disable()
    try:
        fit(vortices(frames=30), *PIV, "train.max_steps=9", "train.windows=3")
    finally:
        gc.enable()
    assert alive == [0, 0, 0]
