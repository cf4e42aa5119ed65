"""On one GPU: check CUDA against the CPU, fit reference flows, time a step, and run the tests that fit."""

import argparse
import copy
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from accuracy import measure
from cases import CASES, source_of

from hiddenflow.configure import configure
from hiddenflow.fitting.acceleration import tensor_cores
from hiddenflow.fitting.compilation import compile_now
from hiddenflow.fitting.terms.sampler import Batch
from hiddenflow.problem import pose

# These drive every kind of term, and saving, resuming, windows, rollback, the verdict and the uncertainty.
TESTS = "faults cameras training windows trust instruments round hot_gas boundaries slab tracks studies runs regimes"
SECONDS = {"plume3d": 300, "plume2d": 30, "wake_tracks": 60}


def run_tests():
    files = [Path(__file__).parents[1] / "tests" / f"test_{name}.py" for name in TESTS.split()]
    command = [sys.executable, "-m", "pytest", "--quiet", "--maxprocesses=10", *files]
    subprocess.run(command, env=os.environ | {"HIDDENFLOW_TEST_DEVICE": "cuda"}, check=True)


def loss_and_gradient(objective, batches):
    like = objective.field.layers[0]
    for term, (rows, weights, cells) in zip(objective.terms, batches, strict=True):
        term.draw = partial(Batch, rows.to(like), weights.to(like), cells.to(like.device))
    losses = objective()
    gradients = torch.autograd.grad(losses.sum(), list(objective.field.parameters()))
    return [part.detach().double().cpu() for part in (losses, torch.cat([g.flatten() for g in gradients]))]


def check_agreement(name):
    """The compiled CUDA loss and gradient against the CPU's in double precision, after 200 captured steps."""
    data, _ = CASES[name].inputs()
    problem = pose(configure([source_of(data), *CASES[name].overrides, "train.device=cuda", "train.max_steps=200"]))
    solver = problem.recipe.solver(problem.experiment)
    for _ in solver.train():
        pass
    assert solver.stepper.graph is not None
    torch.cuda.set_sync_debug_mode("error")
    solver.stepper.step()
    torch.cuda.set_sync_debug_mode("default")
    objective, batches = solver.objective, [term.draw() for term in solver.objective.terms]
    expected = loss_and_gradient(copy.deepcopy(objective).to("cpu", torch.float64), batches)
    with tensor_cores(objective):
        compile_now(objective)
        found = loss_and_gradient(objective, batches)
    losses, gradient = (float((a - b).norm() / b.norm()) for a, b in zip(found, expected, strict=True))
    print(f"{name}: no synchronisation in a step; relative to the CPU, losses {losses:.1e}, gradient {gradient:.1e}")
    assert losses < 1e-2 and gradient < 5e-2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["agreement", "fits", "step", "tests"])
    parts = parser.parse_args().parts
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__, flush=True)
    if "agreement" in parts:
        for name in ("plume2d_combined", "plume3d", "wake_plane", "wake_tracks"):
            check_agreement(name)
    if "fits" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            for name, seconds in SECONDS.items():
                result = measure(name, Path(scratch) / name, [f"train.max_seconds={seconds}", "export.enabled=false"])
                print(name, f"{seconds} s:", *(f"{key}={value:.3g}" for key, value in result.items()), flush=True)
    if "step" in parts:  # in its own process, as importing DeepXDE changes PyTorch's default device
        subprocess.run([sys.executable, Path(__file__).with_name("step.py"), "--device=cuda"], check=True)
    if "tests" in parts:
        run_tests()


if __name__ == "__main__":
    main()
