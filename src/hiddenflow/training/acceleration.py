"""Compile the step where that is possible and pays."""

import ctypes
import logging
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from hiddenflow.constraints.objective import Objective
from hiddenflow.model.jets import Kernels

log = logging.getLogger(__name__)

_SECONDS_WORTH_COMPILING = 40
_STEPS_WORTH_COMPILING = 3000
_WIDTH_WORTH_TF32 = 144
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def should_compile(setting: bool | str, seconds: float | None, steps: int | None) -> bool:
    if setting == "auto":
        setting = (seconds or 1e9) >= _SECONDS_WORTH_COMPILING and (steps or 1e9) >= _STEPS_WORTH_COMPILING
    if setting and not shutil.which(os.environ.get("CXX", "clang++" if platform.system() == "Darwin" else "g++")):
        log.warning("No C++ compiler was found, so training runs uncompiled and more slowly.")
        return False
    return bool(setting)


def compiled_kernels() -> Kernels:
    options: dict[str, Any] = {"max_pointwise_cat_inputs": 1}  # else CUDA recomputes the activation for each channel
    return Kernels(*(torch.compile(kernel, dynamic=False, fullgraph=True, options=options) for kernel in Kernels()))


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's arrays to the system, only to fault their pages in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)


@contextmanager
def accelerated(objective: Objective, compiled: bool) -> Iterator[None]:
    keep_freed_memory()
    is_wide = objective.network.layers[0].shape[0] >= _WIDTH_WORTH_TF32
    with _tensor_cores(is_wide), _compiled(objective) if compiled else nullcontext():
        yield


@contextmanager
def _tensor_cores(allowed: bool) -> Iterator[None]:
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = allowed or before
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before


@contextmanager
def _compiled(objective: Objective) -> Iterator[None]:
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # it warns of a missing GPU on a CPU
    objective.network.kernels = compiled_kernels()
    objective.evaluate = torch.compile(objective.losses, dynamic=False)
    try:  # every fit of a sweep adds its own variants of the same functions
        with torch._dynamo.config.patch(recompile_limit=4096, accumulated_recompile_limit=4096):
            yield
    finally:
        objective.network.kernels = Kernels()
        objective.evaluate = objective.losses
