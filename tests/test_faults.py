"""Fits that are killed, interrupted, starved of disk or made to diverge."""

import errno
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from flows import QUIET, VISCOUS, vortices

import hiddenflow
from hiddenflow import HiddenflowError
from hiddenflow.fitting.checkpoints import Checkpoints
from hiddenflow.fitting.stepper import Stepper
from hiddenflow.results.folders import claimed, is_unfinished

SMALL = ("case=piv", *VISCOUS, *QUIET, "data.path=flow.npz", "train.batch=64", "model.width=16", "model.layers=2")
OFTEN = "train.checkpoint_seconds=0.001"


@pytest.fixture(autouse=True)
def flow(in_scratch_folder):
    flow, rng = vortices(frames=24), np.random.default_rng(0)
    np.savez("flow.npz", **flow | {name: rng.normal(flow[name], 0.02) for name in "uv"})


def small_fit(*overrides):
    return hiddenflow.fit(None, *SMALL, *overrides)


def weights(folder):
    return np.concatenate([layer.ravel() for layer in np.load(f"{folder}/weights.npz").values()])


def fit_or_resume(cwd, folder, *overrides):
    os.chdir(cwd)
    torch.set_num_threads(1)
    if is_unfinished(Path(folder)) or Path(folder, "run.json").exists():
        hiddenflow.resume(folder)
    else:
        small_fit(*overrides, f"run.dir={folder}")


@pytest.mark.slow
def test_a_fit_killed_twenty_times_ends_with_the_same_weights():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["hiddenflow.resuming", "pytorch_optimizer", "scipy.stats", "torch._dynamo", "pandas", "test_faults"]
    )
    settings = ("train.max_steps=3000", "train.windows=2", "infer=[nu]", "train.diagnose=false", OFTEN)

    def start(folder):
        process = context.Process(target=fit_or_resume, args=(Path.cwd(), folder, *settings))
        process.start()
        return process

    def written():
        return {path.stat().st_mtime_ns for path in Path("killed").glob("checkpoint/*.pt")}

    start("whole").join()
    pace = hiddenflow.load("whole").metrics["seconds"] / 60  # half the time between checkpoints
    for number, delay in enumerate(np.random.default_rng(0).uniform(0, pace, 20)):
        before, process = written(), start("killed")
        while number % 4 and written() == before and process.is_alive():  # every fourth dies while it starts
            time.sleep(0.005)
        time.sleep(delay)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    start("killed").join()
    np.testing.assert_array_equal(weights("killed"), weights("whole"))
    assert not is_unfinished(Path("killed"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_usable_run_that_resumes_exactly(number, monkeypatch):
    advance, whole = Stepper.advance, small_fit("train.max_steps=250", "run.dir=whole")

    def interrupting(stepper, rate):
        advance(stepper, rate)
        if stepper.steps == 137:
            signal.raise_signal(number)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Stepper, "advance", interrupting)
        small_fit("train.max_steps=250", "run.dir=run")
    partial = hiddenflow.load("run")
    assert partial.metrics["steps"] == 137 and not partial.metrics["verdict"]["passed"]
    assert partial.predict(t=0, x=1, y=1)["u"] == pytest.approx(whole.predict(t=0, x=1, y=1)["u"], abs=0.3)
    with pytest.raises(HiddenflowError, match="resume it"):
        small_fit("run.dir=run")
    Path("elsewhere").mkdir()
    monkeypatch.chdir(Path(shutil.move("run", "elsewhere")).parent)
    hiddenflow.resume("run")
    np.testing.assert_array_equal(weights("run"), weights("../whole"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_that_keep_coming_do_not_cut_the_saving_short(number, monkeypatch):
    advance, fsync, stopping = Stepper.advance, os.fsync, []

    def interrupting(stepper, rate):
        advance(stepper, rate)
        if stepper.steps == 20:
            stopping.extend([signal.raise_signal(number), signal.raise_signal(number)])

    monkeypatch.setattr(Stepper, "advance", interrupting)
    monkeypatch.setattr(os, "fsync", lambda file: (stopping and signal.raise_signal(number), fsync(file)))
    with pytest.raises(KeyboardInterrupt):
        small_fit("train.max_steps=250", "run.dir=run")
    assert hiddenflow.load("run").metrics["steps"] == 20 and is_unfinished(Path("run"))


def test_the_command_exits_as_a_terminated_process_does():
    process = subprocess.Popen(
        [sys.executable, "-m", "hiddenflow", "fit", *SMALL, OFTEN, "train.max_steps=2999", "run.dir=run"]
    )
    while not Path("run/checkpoint/0.pt").exists() and process.poll() is None:
        time.sleep(0.02)
    with pytest.raises(HiddenflowError, match="in use"):
        hiddenflow.resume("run")
    process.terminate()
    assert process.wait() == 143 and hiddenflow.load("run").metrics["ended_by"] == "interruption"
    assert hiddenflow.resume("run", "train.max_steps=5").metrics["ended_by"] == "budget"


def test_a_finished_run_is_extended_only_with_its_own_data_and_settings():
    first = small_fit("train.max_steps=150", "run.dir=run").metrics
    assert hiddenflow.resume("run").metrics["steps"] == 150
    with pytest.raises(HiddenflowError, match=r"fluid\.nu cannot change"):
        hiddenflow.resume("run", "train.max_steps=9", "fluid.nu=1")
    with pytest.raises(HiddenflowError, match="is not what"):
        hiddenflow.resume("run", "train.max_steps=9", data=vortices(frames=23))
    second = hiddenflow.resume("run", train={"max_steps": 300}).metrics
    assert second["steps"] == second["history"][-1]["step"] == 450
    assert second["misfit_seen/u"] < 0.024 < first["misfit_seen/u"]  # the noise is 0.02


@pytest.mark.parametrize("target", ["this.Flow", "this"])
def test_resuming_imports_nothing_that_a_run_names(target):
    small_fit("train.max_steps=2", "run.dir=run")
    config = yaml.safe_load(Path("run/config.yaml").read_text()) | {"equations": {"flow": target}}
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    with pytest.raises(HiddenflowError, match="if you trust"):
        hiddenflow.resume("run", "train.max_steps=2")
    assert "this" not in sys.modules


def test_a_loss_that_is_not_finite_is_rolled_back(monkeypatch):
    advance, spoilt = Stepper.advance, []

    def spoiling(stepper, rate):
        advance(stepper, rate)
        if stepper.steps == 150 and not spoilt:
            spoilt.append(stepper.optimizer.parameters[0].data.fill_(np.nan))

    monkeypatch.setattr(Stepper, "advance", spoiling)
    run = small_fit("train.max_steps=300", "run.dir=run")
    assert (run.metrics["rollbacks"], run.metrics["steps"]) == (1, 300) and run.metrics["misfit_seen/u"] < 0.1


def test_a_full_disk_keeps_the_last_checkpoint(monkeypatch):
    writes = iter(range(3))  # the plan and two checkpoints

    def fsync(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    small_fit("train.max_steps=450", "run.dir=whole")
    with monkeypatch.context() as patch, pytest.raises(HiddenflowError, match=r"run: No space.*resume"):
        patch.setattr(os, "fsync", fsync)
        small_fit("train.max_steps=450", OFTEN, "run.dir=run")
    assert sorted(path.name for path in Path("run/checkpoint").iterdir()) == ["0.pt", "plan.pt"]
    hiddenflow.resume("run")
    np.testing.assert_array_equal(weights("run"), weights("whole"))


def test_an_export_too_large_for_the_disk_is_refused_with_its_size(vortex_run):
    with pytest.raises(HiddenflowError, match=r"needs about [\d,.e+]+ GB"):
        hiddenflow.export(vortex_run, "out", refine=2000, frames=100_000)
    assert not Path("out").exists()


def test_two_fits_cannot_share_a_folder():
    with claimed(Path("run")), pytest.raises(HiddenflowError, match="in use"):
        small_fit("train.max_steps=2", "run.dir=run")


def torchrun(*arguments):
    ranks = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, "-m", "torch.distributed.run", *ranks, *arguments]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True, timeout=200).stdout


def test_two_ranks_give_the_gradient_of_one_on_the_joined_batch():
    found = json.loads(torchrun(Path(__file__).with_name("two_ranks.py")))
    assert found["batches_differ"] and found["gradient_error"] < 1e-5


@pytest.mark.parametrize("windows", [1, 2])
def test_two_ranks_make_one_run(windows):
    output = torchrun(
        *("-m", "hiddenflow", "fit", *SMALL, "train.device=cpu"),
        *("train.max_steps=400", f"train.windows={windows}", "run.dir=run"),
    )
    metrics = hiddenflow.load("run").metrics
    assert (metrics["ranks"], metrics["windows"], metrics["steps"], output.count("Verdict")) == (2, windows, 400, 1)
    assert metrics["misfit_seen/u"] < 0.1 and len(list(Path("run/tensorboard").iterdir())) == 1


def test_a_checkpoint_of_a_plane_that_is_now_a_slab_is_refused(monkeypatch):
    advance = Stepper.advance

    def interrupting(stepper, rate):
        advance(stepper, rate)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Stepper, "advance", interrupting)
        small_fit("train.max_steps=9", "run.dir=run")
    checkpoints = Checkpoints(Path("run/checkpoint"))
    plan = checkpoints.read("plan")
    plan["settings"]["data"] |= {"planar": False, "approximate_pressure": True}
    checkpoints.write("plan", plan)
    with pytest.raises(HiddenflowError, match="other equations"):
        hiddenflow.resume("run")
