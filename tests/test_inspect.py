"""The command that `inspect` prints runs, in the user's shell."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from flows import QUIET, vortices
from vendors import FORMATS, Frame

from hiddenflow.base.shells import command_line
from hiddenflow.cli import main
from hiddenflow.inspection import as_text, inspect

FLOW = vortices(nodes=24)
AXES = {axis: FLOW[axis] for axis in "tyx"}
SNAPSHOT = {name: FLOW[name][0] if name in "uv" else FLOW[name] for name in "xyuv"}
WARM = 20 * np.maximum(FLOW["u"], 0) ** 4
CASES = {
    "velocity": (FLOW, "fluid=water", "case=piv"),
    "no fluid": (FLOW, "", "case=piv_continuity"),
    "half a fluid": (FLOW, "fluid.nu=0.1 case=piv", "case=piv_continuity"),
    "snapshot": (SNAPSHOT, "fluid=water", "case=piv_continuity"),
    "a mean without stresses": (SNAPSHOT, "fluid=water data.steady=true", "case=piv_continuity"),
    "a mean with stresses": (SNAPSHOT | dict.fromkeys(("uu", "uv", "vv"), FLOW["u"][0] ** 2), "fluid=air", "case=piv"),
    "v mirrored": (FLOW | {"v": -FLOW["v"]}, "fluid=water", "case=mlp"),
    "one component": (AXES | {"u": FLOW["u"]}, "fluid=water", "case=mlp"),
    "temperature": (AXES | {"T": 293.15 + WARM}, "", "case=bos"),
    "a warm room": (AXES | {"T": 298 + WARM}, "", "case=bos"),
    "Celsius": (AXES | {"T": 20 + WARM}, "", "case=mlp"),
    "Celsius, stated": (AXES | {"T": 20 + WARM}, "data.units.temperature=°C", "case=bos"),
    "no direction of y": (AXES | {"T [C]": 20 + WARM}, "", "case=mlp"),
    "one thermal frame": ({"x": FLOW["x"], "y": FLOW["y"], "T": 293.15 + WARM[0]}, "", "case=mlp"),
}


def assert_runs(found):
    words = shlex.split(as_text(found).splitlines()[-1])
    assert main([*words[1:], "train.max_steps=6", "train.batch=32", "model.width=8", *QUIET]) == 0
    return words


@pytest.mark.parametrize("name", CASES)
def test_the_command_is_for_the_most_that_can_be_done(name):
    arrays, settings, case = CASES[name]
    np.savez("[day 1] it's $5.npz", **arrays)
    found = inspect(["[day 1] it's $5.npz"], settings.split())
    assert case in assert_runs(found) and bool(found["needs"]) == (case in ("case=mlp", "case=piv_continuity"))


def test_files_that_the_shell_listed():
    names = [f"B{number}.vec" for number in (1, 2, 3)]
    for name in names:
        Path(name).write_text(FORMATS["TSI"].write(Frame.random()))
    assert "data.path=B*.vec" in assert_runs(inspect(names, []))
    assert "data.path=['B1.vec','B2.vec']" in assert_runs(inspect(names[:2], []))


def test_no_command_is_printed_where_none_would_run():
    np.savez("a.npz", **AXES, n=1.00027 - 1e-6 * WARM)
    found = inspect(["a.npz"], [])
    assert found["command"] is None and {"fluid=air", "data.depth"} <= set(found["needs"])


def test_windows_gets_the_quotes_that_its_shells_take():
    words = ["data.path=C:\\PIV\\*.vc7", "run.dir=D:\\my runs\\", "data.columns={x:1,y:2}", "data.path=$a's"]
    assert command_line(words, windows=True) == (
        "data.path=C:\\PIV\\*.vc7 \"run.dir=D:\\my runs\\\\\" \"data.columns={x:1,y:2}\" 'data.path=$a''s'"
    )
