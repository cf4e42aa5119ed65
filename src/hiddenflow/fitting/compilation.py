"""Compile a CUDA step in another process, which fills PyTorch's cache while this one trains.

A thread would not do: tracing holds the interpreter's lock, and patches `torch.nn.Module` for every thread.
"""

import logging
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

import torch

from hiddenflow.fields.jets import Kernels
from hiddenflow.fitting.acceleration import warn_uncompiled
from hiddenflow.fitting.objective import Objective

_STEPS_BEFORE_BUILDING = 400  # shorter fits, such as the verdict's trials, would end before their build


class Build:
    """A process that compiles the step of an objective. It is stopped if this one ends first."""

    def __init__(self, objective: Objective) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="hiddenflow-")
        self.failed = False
        job = Path(self.folder.name) / "objective.pt"
        torch.save((objective, torch.backends.cuda.matmul.fp32_precision, torch.get_num_threads()), job)
        with job.with_name("cause.txt").open("w") as cause:
            command = [sys.executable, "-P", "-m", __name__, str(job)]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=cause, stderr=subprocess.DEVNULL)
        weakref.finalize(self, self.process.kill)

    def has_succeeded(self) -> bool:
        if self.process.poll() and not self.failed:
            cause = (Path(self.folder.name) / "cause.txt").read_text("ascii", "ignore")
            self.fail(cause or f"the compiler's process ended with status {self.process.returncode}")
        return self.process.returncode == 0 and not self.failed

    def fail(self, cause: str) -> None:
        self.failed = True
        warn_uncompiled(cause)


_builds: dict[str, Build | None] = {}  # by the kind of step, since windows and refits share theirs


class Compilation:
    """Gives an objective its compiled step as soon as that is in the cache."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        shapes = [(name, tensor.shape) for name, tensor in objective.state_dict().items() if not name.endswith("rows")]
        equations = [each.tree for part in objective.modules() for each in getattr(part, "formulas", ())]
        batches = [term.batch for term in objective.terms]
        self.kind = repr((objective.names, objective.field.describe(), shapes, equations, batches))

    def adopt(self, step: int) -> bool:
        """Call between steps, until it returns true: the objective is then compiled."""
        if self.kind not in _builds and step >= _STEPS_BEFORE_BUILDING:
            _builds[self.kind] = None
            try:
                _builds[self.kind] = Build(self.objective)
            except Exception as error:  # no room for the job, no process to be had, or a term that cannot be pickled
                warn_uncompiled(str(error))
        if not (build := _builds.get(self.kind)) or not build.has_succeeded():
            return False
        try:
            compile_now(self.objective)
        except Exception as error:
            self.objective.field.kernels, self.objective.evaluate = Kernels(), Objective.losses
            build.fail(str(error))
        return not build.failed


def compiled_kernels() -> Kernels:
    options: dict = {"max_pointwise_cat_inputs": 1}  # else CUDA recomputes the activation for each channel
    return Kernels(*(torch.compile(kernel, dynamic=False, fullgraph=True, options=options) for kernel in Kernels()))


def compile_now(objective: Objective) -> None:
    """Compile, or load from the cache, by taking one gradient."""
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # it warns of a missing GPU on a CPU
    objective.field.kernels = compiled_kernels()
    objective.evaluate = torch.compile(Objective.losses, dynamic=False)
    with torch._dynamo.config.patch(recompile_limit=4096, accumulated_recompile_limit=4096):  # a sweep has many kinds
        parameters = [parameter for parameter in objective.parameters() if parameter.requires_grad]
        torch.autograd.grad(objective().sum(), parameters, materialize_grads=True)


def _build(job: str) -> None:
    """`job` was pickled by the parent, into a folder that only its user can write to."""
    try:
        objective, precision, threads = torch.load(job, weights_only=False)
        Path(job).unlink()
        torch.backends.cuda.matmul.fp32_precision = precision
        torch.set_num_threads(threads)
        if (device := next(objective.parameters()).device).type == "cuda":
            torch.cuda.set_device(device)
        compile_now(objective)
    except Exception as error:
        print(error)
        sys.exit(1)


if __name__ == "__main__":
    _build(sys.argv[1])
