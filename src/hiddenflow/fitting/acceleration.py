"""Make the step as fast as the machine allows, without needing a toolchain or waiting for one."""

import ctypes
import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from hiddenflow.fields.jets import Kernels
from hiddenflow.fitting.objective import Objective
from hiddenflow.physics.channels import Channels

log = logging.getLogger(__name__)

_WIDTH_WORTH_TF32 = 144  # narrower products gain no speed for the digits that they lose
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def cpu_kernels() -> Kernels | None:
    """The fused kernels, on as many threads as PyTorch has; None if they do not work here."""
    if kernels := _built_cpu_kernels():
        import numba

        numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    return kernels


@cache
def _built_cpu_kernels() -> Kernels | None:
    threads = torch.get_num_threads()
    try:
        from hiddenflow.fields.cpu_kernels import FusedKernels

        with torch.device("cpu"), torch.enable_grad():
            layer = torch.zeros(1, 2, dtype=torch.float32, requires_grad=True)
            FusedKernels().propagate(layer.new_zeros(1, 1, 1), "sin", Channels(), [layer]).backward()
    except Exception as error:  # Numba may not load, compile, or find a folder for its cache
        warn_uncompiled(str(error))
        return None
    finally:
        torch.set_num_threads(threads)  # starting Numba's threads resets OpenMP's count
    return FusedKernels()


def warn_uncompiled(error: str) -> None:
    log.warning("Training runs uncompiled, and more slowly: %s", error.strip().partition("\n")[0])


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's arrays to the system, only to fault their pages in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)


@contextmanager
def tensor_cores(objective: Objective) -> Iterator[None]:
    """`fp32_precision` can be read whichever switch the caller has used. The older `allow_tf32` cannot."""
    matmul = torch.backends.cuda.matmul
    before = matmul.fp32_precision
    if before == "tf32" or objective.field.width < _WIDTH_WORTH_TF32:
        yield
        return
    matmul.fp32_precision = "tf32"
    try:
        yield
    finally:
        matmul.fp32_precision = before
