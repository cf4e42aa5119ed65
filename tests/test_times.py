"""Times come from the data, or the series is refused."""

from pathlib import Path

import numpy as np
import pytest
from flows import vortices
from hypothesis import given
from hypothesis import strategies as st
from vendors import rows

from hiddenflow import HiddenflowError, read
from hiddenflow.base.settings import DataSettings
from hiddenflow.data.numbering import time_files
from hiddenflow.inspection import as_text, inspect


def series(stems, **settings):
    """The times of the files in the order of `stems`, and what was said of them."""
    Path("run2").mkdir(exist_ok=True)
    for number, stem in enumerate(stems.split()):
        np.savez(f"run2/{stem}.npz", x=[0, 1], y=[0, 1], u=np.full((2, 2), number))
    data = read("run2", **settings)
    return data.times[np.argsort(data.fields["u"][:, 0, 0])].tolist(), " ".join(data.origin.remarks)


@pytest.mark.parametrize(
    ("stems", "settings", "times"),
    [
        ("f_0.1 f_0.15 f_0.2", {"dt": 0.05}, [0, 0.05, 0.1]),
        ("f_0.10 f_0.15 f_0.25", {"dt": 0.05}, [0, 0.05, 0.15]),
        ("f_0.1 f_0.15 f_0.8", {"units": {"time": "ms"}}, [0, 5e-5, 7e-4]),
        ("t0 t0.5 t1 t1.5", {"dt": 0.5}, [0, 0.5, 1, 1.5]),
        ("t_0p9 t_1p0 t_1p1", {"dt": 0.1}, [0, 0.1, 0.2]),
        ("t_5e-03 t_1e-02 t_1.5e-02", {"dt": 0.005}, [0, 0.005, 0.01]),
        ("t_0.000 t_0.033 t_0.067 t_0.100", {"dt": 1 / 30}, np.arange(4) / 30),
        ("t_20ms t_40ms t_80ms", {}, [0, 0.02, 0.06]),
        ("t_20ms t_40ms t_80ms", {"dt": 0.02}, [0, 0.02, 0.06]),
        ("f_120058 f_120059 f_120100 f_120102", {"dt": 1}, [0, 1, 2, 4]),
        ("f_120050 f_120100 f_120110", {}, [0, 10, 20]),
        ("12-00-59.5 12-01-00.0 12-01-00.5", {"dt": 0.5}, [0, 0.5, 1]),
        ("20241231_235959 20250101_000000 20250101_000001", {}, [0, 1, 2]),
        ("a_120058_01 a_120058_02 a_120059_03", {"dt": 0.4}, [0, 0.4, 0.8]),
        ("cam1.9 cam1.10 cam1.11", {"dt": 2}, [0, 2, 4]),
        ("run1.0001 run1.0002 run1.0004", {"dt": 2}, [0, 2, 6]),
        ("B000001 B000002 B000004", {"dt": 0.1}, [0, 0.1, 0.3]),
        ("s000000 s000050 s000100 s000250", {"dt": 0.01}, [0, 0.5, 1, 2.5]),
        ("f_3170 f_3177 f_3184", {"dt": 0.2, "numbering": "order"}, [0, 0.2, 0.4]),
        ("f_0.1 f_0.15 f_0.2", {"dt": 3, "numbering": "order"}, [0, 3, 6]),
        ("B000058 B000059 B000100", {"dt": 2, "numbering": "frames"}, [0, 2, 84]),
    ],
)
def test_times_in_names(stems, settings, times):
    assert series(stems, **settings)[0] == pytest.approx(times)


@pytest.mark.parametrize(("stems", "step"), [("f_3170 f_3177 f_3184", 7), ("p_1-2 p_3-4 p_5-6", 2)])
def test_stepped_numbers_are_remarked_on(stems, step):
    times, remark = series(stems, dt=0.2)
    assert times == pytest.approx(0.2 * step * np.arange(3)) and f"go up by {step}" in remark


@pytest.mark.parametrize(
    "stems", ["f_0.1 f_0.15 f_0.2", "f_120058 f_120059 f_120100", "t_20ms t_40ms", "a1_1 a1_2 a2_1"]
)
def test_names_that_contradict_the_interval_are_refused(stems):
    with pytest.raises(HiddenflowError, match=r"data\.numbering=order"):
        series(stems, dt=0.3)


@given(st.integers(0, 5000), st.sampled_from([1, 2, 5, 25, 50]), st.integers(1, 3), st.integers(2, 30))
def test_decimal_times_as_python_prints_them(start, step, digits, count):
    names = [f"cam2/f_{(start + step * number) / 10**digits:g}.h5" for number in range(count)]
    if any(name.count(".") > 1 for name in names):
        found = time_files(names, DataSettings(dt=step / 10**digits))
        np.testing.assert_allclose(found.times, np.arange(count) * step / 10**digits)


def table(times, header="t,x,y,u,v"):
    flow = vortices(frames=len(times), nodes=4)
    frame, y, x = (a.ravel() for a in np.meshgrid(range(len(times)), flow["y"], flow["x"], indexing="ij"))
    lines = zip(frame, rows([x, y, flow["u"].ravel(), flow["v"].ravel()], ",").splitlines(), strict=True)
    Path("a.csv").write_text(f"{header}\n" + "".join(f"{times[number]},{line}\n" for number, line in lines))
    return flow


@pytest.mark.parametrize("times", [["1.7e9"] * 4, [0, 0.1, 0.1, 0.2, 0.3, 0.4, 0.5]])
def test_times_that_lost_digits_are_refused_with_advice_that_works(times):
    flow = table(times)
    with pytest.raises(HiddenflowError, match=r"lost digits.*data\.columns\.t=null, and give data\.dt"):
        read("a.csv")
    data = read("a.csv", columns={"t": None}, dt=0.05)
    np.testing.assert_allclose(data.times, 0.05 * np.arange(len(times)))
    np.testing.assert_allclose(data.fields["u"], flow["u"], atol=1e-9)


def test_frames_under_an_unknown_name_are_not_merged():
    table([0, 1, 2], "Zeit,x,y,u,v")
    assert read("a.csv").origin.needs == {"time": "data.dt"}


def test_repeated_times_of_particles_and_of_files_are_refused():
    x, y, u = np.random.default_rng(0).random((3, 30))
    with pytest.raises(HiddenflowError, match="3 frames have only 2 different times"):
        read({"frame": np.repeat([0, 1, 2], 10), "t": np.repeat([5.0, 5.0, 5.1], 10), "x": x, "y": y, "u": u})
    for number, time in enumerate([5.0, 5.0, 5.1]):
        np.savez(f"f{number}.npz", t=time, x=x + number, y=y, u=u)
    with pytest.raises(HiddenflowError, match="lost digits"):
        read("f*.npz")


@pytest.mark.parametrize("day", ["", "2024-05-01 ", "2024-05-01T"])
def test_a_column_of_clock_times(day):
    table([f"{day}12:00:59.5", f"{day}12:01:00", f"{day}12:01:00.25"])
    np.testing.assert_allclose(np.diff(read("a.csv").times), [0.5, 0.25])


def test_times_since_1970_are_shown_with_the_digits_that_differ():
    np.savez("a.npz", **vortices() | {"t": 1.7e9 + 0.02 * np.arange(6)})
    assert "t: 1700000000 to 1700000000.1 s" in as_text(inspect(["a.npz"], []))
