"""Choose the device to train on."""

import logging
import os
import warnings
from functools import cache

import torch

from hiddenflow.base.errors import HiddenflowError

log = logging.getLogger(__name__)


@cache
def choose_device(name: str) -> torch.device:
    """`auto` is CUDA if there is a card that PyTorch's kernels run on."""
    if name == "cpu":
        return torch.device("cpu")
    with warnings.catch_warnings(action="ignore"):  # PyTorch gives an old card or driver a page
        has_card = torch.cuda.is_available()
        fault = _fault_of_card() if has_card else "PyTorch finds no CUDA device"
    if fault and name == "cuda":
        raise HiddenflowError(f"train.device=cuda, but {fault}")
    if fault and has_card:
        log.warning("Training runs on the CPU, as %s.", fault)
    return torch.device("cpu" if fault else "cuda")


def _fault_of_card() -> str:
    try:
        torch.ones(2, device=torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))).sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"this PyTorch cannot use the GPU ({str(error).strip().splitlines()[0]})"
    return ""
