"""Each text format, on files written from one known flow."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vendors import FORMATS, PULSE, Frame, assert_holds, rows

from hiddenflow import HiddenflowError, read

EACH = pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)


@EACH
@settings(max_examples=8)
@given(
    shape=st.tuples(st.integers(3, 30), st.integers(3, 12)),
    top=st.sampled_from(["", "\ufeff", "\n\n", "Rig 2, second try\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    bottom=st.sampled_from(["", "\n", "\n\n\n"]),
)
def test_every_format_gives_the_same_measurements(tmp_path_factory, format, shape, top, ending, bottom):
    frame, path = Frame.random(*shape), tmp_path_factory.mktemp("text") / f"B1{format.suffix}"
    path.write_text(top + format.write(frame).rstrip() + bottom, encoding="utf-8", newline=ending)
    assert_holds(read(path, **format.settings), frame)


@EACH
@settings(max_examples=15)
@given(share=st.floats(0, 0.97))
def test_a_cut_file_is_refused_or_read_as_far_as_it_goes(tmp_path_factory, format, share):
    """Only the last number of the last row can be wrong unnoticed."""
    frame, path = Frame.random(), tmp_path_factory.mktemp("cut") / f"B1{format.suffix}"
    text = format.write(frame)
    path.write_text(text[: int(share * len(text))])
    try:
        data = read(path, **format.settings)
    except HiddenflowError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        u = data.fields["u"][np.isfinite(data.fields["u"])]
        assert np.isclose(u[:, None], frame.u.ravel()).any(axis=1).all()


@pytest.mark.parametrize("name", [name for name, format in FORMATS.items() if format.counted])
def test_missing_rows_are_noticed(name):
    path = Path("B1").with_suffix(FORMATS[name].suffix)
    path.write_text("".join(FORMATS[name].write(Frame.random()).splitlines(keepends=True)[:-2]))
    with pytest.raises(HiddenflowError, match=r"^B1\..*cut short"):
        read(path, **FORMATS[name].settings)


def test_a_series_is_ordered_by_the_number_that_varies_and_the_pulse_is_not_its_interval():
    Path("run").mkdir()
    Path("run/notes.txt").write_text("calibrated on Monday")
    for number in (9, 10, 12):
        Path(f"run/Run{number}.T000.H001.L.vec").write_text(FORMATS["TSI"].write(Frame.random(seed=number)))
    untimed, timed = read("run"), read("run/*.vec", dt=0.1)
    assert (untimed.origin.pulse, untimed.origin.needs) == (PULSE, {"time": "data.dt"})
    np.testing.assert_allclose(timed.times, [0, 0.1, 0.3])
    assert_holds(timed.take("t", slice(1, 2)), Frame.random(seed=10))
    Path("run/Run11.T000.H001.L.vec").write_text(FORMATS["TSI"].write(Frame.random(6)))
    with pytest.raises(HiddenflowError, match=r"Run11.*grid differs.*Run9"):
        read("run")


def test_tecplot_zones_are_frames_and_tetrahedra_are_points():
    zone = "ZONE I=2, J=2, DATAPACKING=BLOCK, SOLUTIONTIME={0}\n0 1 0 1 2*0 2*1\n4*{0}\n"
    Path("zones.dat").write_text('VARIABLES = X Y "P"\n' + zone.format(0.5) + zone.format(1.5))
    np.testing.assert_array_equal(read("zones.dat").fields["p"][:, 1, 1], read("zones.dat").times)
    corners = "0 0 0 5\n1 0 0 6\n0 2 0.5 7\n0.3 0.1 3 8\n1 2 3 4\n"
    Path("mesh.dat").write_text(f'VARIABLES = "X", "Y", "Z", "P"\nZONE N=4, E=1, F=FEPOINT, ET=TETRAHEDRON\n{corners}')
    assert read("mesh.dat").fields["p"].tolist() == [5, 6, 7, 8]


def test_tracks_and_openptv_links_give_the_particles_velocity():
    start, velocity = np.random.default_rng(0).uniform(-20, 20, (2, 3, 6))
    for number in range(3):
        positions = (start + 0.01 * number * velocity)[:, :: -1 if number == 1 else 1]
        links = np.full(6, -2) if number == 2 else np.arange(6)[::-1]
        Path(f"ptv_is.{10001 + number}").write_text("6\n" + rows([links, links, *positions], " "))
    lines = [rows([np.arange(6), [number] * 6, *(start + 0.01 * number * velocity)], ",") for number in range(3)]
    Path("tracks.csv").write_text("particle,frame,x [mm],y [mm],z [mm]\n" + "".join(lines))
    for data in (read("ptv_is.*", dt=0.01), read("tracks.csv", dt=0.01)):
        order = np.lexsort([data.coords["x"], data.coords["t"]])[:6]
        expected = np.argsort(start[0] + 0.005 * velocity[0])
        np.testing.assert_allclose(data.values(order).T, 1e-3 * velocity[:, expected], atol=1e-8)
        np.testing.assert_allclose(data.coords["z"][order], 1e-3 * (start + 0.005 * velocity)[2, expected], atol=1e-9)


def test_davis_names_its_reynolds_stresses_by_the_axes():
    Path("mean.csv").write_text(FORMATS["DaVis 10 table"].write(Frame.random()))
    assert np.nanmin(read("mean.csv", ["u", "v", "uv"]).fields["uv"]) == 0.25


def test_myptv_trajectories_leave_out_the_unlinked():
    start = np.random.default_rng(0).uniform(0, 20, (3, 6))
    number = np.array([1, 2, 3, 4, -1, -1])
    lines = [rows([number, *(start + frame), *np.zeros((4, 6)), [frame] * 6], "\t") for frame in range(3)]
    Path("trajectories").write_text("".join(lines))
    for columns in ({}, {"track": 1, "x": 2, "y": 3, "z": 4, "frame": 9}):
        data = read("trajectories", columns=columns, dt=0.002, units={"length": "mm"})
        np.testing.assert_allclose(data.values(np.arange(data.size)), np.full((8, 3), 0.5))


def test_an_empty_zone_is_passed_over_and_words_are_not_variables():
    zone = 'ZONE T="Snapshot"\nSOLUTIONTIME={}\nI={}, J=1, K=1\nDATAPACKING = POINT\n'
    points = "0 0 5\n1 2 6\n3 1 7\n"
    Path("a.dat").write_text(
        'VARIABLES = "x" "y" "p"\n' + zone.format(0, 3) + points + zone.format(1, 0) + zone.format(2, 3) + points
    )
    assert read("a.dat").times.tolist() == [0, 2]
    Path("a.dat").write_text("VARIABLES = x y p\nmeasured in June\n" + 2 * points)
    with pytest.raises(HiddenflowError, match="'0 0 5' does not have a value for each"):
        read("a.dat")
