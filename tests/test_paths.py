"""The particle paths' residual, on exact solutions and with no fit."""

import numpy as np
import pytest
import sympy
import torch
from flows import BUOYANT_FLUID, buoyant_layers, sample, strained_blob, t, window_means, x, y

from hiddenflow.configure import configure
from hiddenflow.configure.overrides import as_overrides
from hiddenflow.fitting.terms.paths import PathTerm
from hiddenflow.problem import pose

AXIS = np.linspace(0, 2, 28)
_a, _b = x * sympy.cos(2 * t) + y * sympy.sin(2 * t), y * sympy.cos(2 * t) - x * sympy.sin(2 * t)
TURNING = {"u": -2 * y, "v": 2 * x, "T": 300 + sympy.exp(-0.2 * 13 * t) * sympy.sin(3 * _a) * sympy.cos(2 * _b)}
STEADY = {"u": 0.2 + 0 * x, "v": 0.2 + 0 * x, "T": 300 + sympy.exp(x) + sympy.exp(y)}


def velocity_error(solution, data, *overrides, factor=1.0, alpha=0.2):
    """The RMS error in velocity that the paths find in the exact velocity times `factor`, relative to its speed."""
    fluid = as_overrides({"fluid": BUOYANT_FLUID | {"alpha": alpha}})
    problem = pose(configure(["case=bos", *fluid, "train.max_steps=1", "train.device=cpu", *overrides]), data)
    objective, physics = problem.recipe.solver(problem.experiment).objective, problem.experiment.physics
    [term] = [each for each in objective.terms if isinstance(each, PathTerm)]
    system, scales, rows = physics.system, physics.scales, term.draw().rows
    points = scales.to_user(system.axes, rows[:, : len(system.axes)].double().numpy())
    jets = np.zeros((1 + len(system.axes), len(rows), len(system.fields)), np.float32)
    for column, name in enumerate(system.velocity):
        for channel, along in enumerate([(), *((axis,) for axis in system.axes)]):
            exact = sympy.lambdify(system.axes, sympy.diff(solution[name], *along) if along else solution[name])
            jets[channel, :, column] = factor * exact(*points.T) / scales.unit_of("__".join([name, *along]))
    mismatch, steepness = term.mismatch(rows, torch.as_tensor(jets))
    usable = steepness.isfinite()
    return float(mismatch[usable, 0].norm() / steepness[usable].sum().sqrt() / np.linalg.norm(jets[0], axis=1).mean())


@pytest.mark.parametrize(
    ("solution", "axes", "overrides", "alpha"),
    [
        (TURNING, {"t": np.arange(8) / 40, "y": AXIS - 1, "x": AXIS - 1}, (), 0.2),
        (STEADY, {"y": AXIS, "x": AXIS}, ("data.steady=true",), 0.2),
        (
            buoyant_layers((0, 1, 0), (0.6, 0, 0.8), 9.8),
            {"t": np.arange(6) / 10, **dict.fromkeys("zyx", AXIS[::2])},
            (),
            0.2,
        ),
        (strained_blob(0.05), {"t": np.arange(8) / 30, "y": AXIS, "x": AXIS}, ("geometry.axisymmetric=true",), 0.05),
    ],
    ids=["turning", "steady", "volume", "round"],
)
def test_the_true_flow_has_no_residual_and_another_has(solution, axes, overrides, alpha):
    data = sample(solution, "T", **axes)
    assert velocity_error(solution, data, *overrides, alpha=alpha) < 0.004
    assert velocity_error(solution, data, *overrides, alpha=alpha, factor=1.2) > 0.03


def test_a_stated_window_is_undone():
    blob = {"u": x, "v": -y, "T": 300 + sympy.sin(3 * x * sympy.exp(-t)) * sympy.cos(2 * y * sympy.exp(t))}
    data = window_means(blob, "T", 0.5, t=np.arange(8) / 40, y=AXIS - 1, x=AXIS - 1)
    assert velocity_error(blob, data, "data.window=0.5", alpha=1e-9) < velocity_error(blob, data, alpha=1e-9) / 5
