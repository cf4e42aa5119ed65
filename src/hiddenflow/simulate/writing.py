"""Write a simulated flow as an experiment would leave it, beside the truth."""

import math
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.files import require_empty
from hiddenflow.simulate.plume import Cup, Plume
from hiddenflow.simulate.wake import Wake

FLOWS: dict[str, Any] = {"plume": Plume, "cup": Cup, "wake": Wake}
_TRUTH_VALUES = 2**25


def simulate(flow: str, folder: Path, noise: float = 0.0, seed: int = 0, **options: Any) -> list[Path]:
    """Write the measurements and `truth.npz`. `noise` is in kelvin, or for the wake a share of each value."""
    require_empty(folder, "choose another folder")
    if not 0 <= noise < math.inf:
        raise HiddenflowError(f"noise must be 0 or more, not {noise}")
    if unknown := set(options) - {field.name for field in fields(FLOWS[flow])}:
        raise HiddenflowError(f"the {flow} has no option {min(unknown)}")
    truth, rng = FLOWS[flow](**options).record(), np.random.default_rng(seed)
    measured = {axis: truth[axis] for axis in "tzyx" if axis in truth}
    for name in "uv" if flow == "wake" else "T":
        error = noise * rng.standard_normal(truth[name].shape, np.float32) if noise else 0
        measured[name] = truth[name] + error * (truth[name] if flow == "wake" else 1)
    stride = math.ceil(truth["u"].size / _TRUTH_VALUES)
    truth |= {name: values[::stride] for name, values in truth.items() if name == "t" or values.ndim > 1}
    files = {folder / ("velocity.npz" if flow == "wake" else "temperature.npz"): measured, folder / "truth.npz": truth}
    folder.mkdir(parents=True, exist_ok=True)
    for path, arrays in files.items():
        np.savez(path, **arrays)
    return list(files)
