"""Classic Modulus Sym finds the same residuals as hiddenflow, on the same weights."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from hiddenflow.configure import configure
from hiddenflow.fields.network import FieldNetwork
from hiddenflow.fitting.residuals import Residuals
from hiddenflow.physics.channels import Channels
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System

EXAMPLE = Path(__file__).parents[1] / "examples" / "modulus_sym"
CLASSIC = os.environ.get("MODULUS_SYM_PYTHON")


def assert_same_residuals(path):
    saved = json.loads(path.read_text())
    system = System.from_classes(configure(["case=bos"]).equations, 2, time=True)
    names, channels = [*system.axes, *system.fields], Channels.for_system(system)
    network = FieldNetwork(3, 4, 2, 6, "tanh", 1.0).holding({"weights": list(map(np.array, saved["weights"]))})
    scales = Scales(1, 1, dict.fromkeys(names, 0.0), dict.fromkeys(names, 1.0))
    points = torch.tensor(saved["points"])
    residuals = Residuals(system, scales, saved["coefficients"], channels).float()
    found = residuals(points, network.infer(points, channels))
    np.testing.assert_allclose(found, [saved["residuals"][name] for name in system.equations], rtol=1e-4, atol=1e-5)


def test_residuals_that_classic_modulus_recorded():
    assert_same_residuals(Path(__file__).with_name("classic_residuals.json"))


@pytest.mark.skipif(not CLASSIC, reason="$MODULUS_SYM_PYTHON does not name the Python of classic Modulus")
def test_the_example_runs_in_classic_modulus():
    subprocess.run([CLASSIC, EXAMPLE / "residuals.py", "residuals.json"], check=True)
    assert_same_residuals(Path("residuals.json"))
    subprocess.run([CLASSIC, EXAMPLE / "plume.py", "training.max_steps=3"], check=True)
    assert list(Path().rglob("inferencers/plume.vti"))
