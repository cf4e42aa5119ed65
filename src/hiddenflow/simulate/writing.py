"""Write a simulated flow as an experiment would leave it, beside the truth."""

import math
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.files import require_empty
from hiddenflow.data import Record
from hiddenflow.data.arrays import from_arrays
from hiddenflow.physics.fluids import air
from hiddenflow.simulate.cameras import write_cameras
from hiddenflow.simulate.plume import Cup, Plume
from hiddenflow.simulate.wake import Wake

FLOWS: dict[str, Any] = {"plume": Plume, "cup": Cup, "wake": Wake}
_CAMERAS = {"plume": range(1, 2), "cup": range(2, 25)}
_TRUTH_VALUES = 2**25


def simulate(
    flow: str, folder: Path, noise: float = 0.0, seed: int = 0, cameras: int = 0, pictures: bool = False, **options: Any
) -> list[Path]:
    """Write the measurements and `truth.npz`. `noise` is in kelvin, or for the wake a share of each value.

    With `cameras`, there is also an experiment file, and the displacements or the `pictures` that they would record.
    """
    cameras = cameras or pictures * (6 if flow == "cup" else 1)
    if cameras and cameras not in _CAMERAS.get(flow, ()):
        raise HiddenflowError("the plume can be seen by one camera, and the cup by 2 to 24")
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
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    if cameras:
        exact = Record.holding(from_arrays({name: truth[name] for name in measured}))
        written.append(write_cameras(exact, folder, cameras, air(Plume.ambient), pictures, seed))
    stride = math.ceil(truth["u"].size / _TRUTH_VALUES)
    truth |= {name: values[::stride] for name, values in truth.items() if name == "t" or values.ndim > 1}
    files = {folder / ("velocity.npz" if flow == "wake" else "temperature.npz"): measured, folder / "truth.npz": truth}
    for path, arrays in files.items():
        np.savez(path, **arrays)
    return [*written, *files]
