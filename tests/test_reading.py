from pathlib import Path

import numpy as np
import pytest
import xarray
from flows import vortices
from hypothesis import given
from hypothesis import strategies as st

from hiddenflow import HiddenflowError
from hiddenflow.data import read

GRID = vortices(frames=3, nodes=4)


def rows(data=GRID):
    columns = [*np.meshgrid(*(data[axis] for axis in "tyx"), indexing="ij"), data["u"], data["v"]]
    return np.stack([column.ravel() for column in columns], axis=1)


def assert_is_the_grid(data):
    assert data.gridded and set(data.fields) == {"u", "v"}
    for name, values in (data.coords | data.fields).items():
        np.testing.assert_allclose(values, GRID[name], rtol=1e-12, atol=1e-14)


@given(
    st.sampled_from([",", ";", "\t", " ", ", "]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff", "Run 7, repeated\n\n", "# "]),
    st.sampled_from(["t y x u v", "t Y X U V", '"t" "y" "x" "u" "v"']),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path_factory, separator, ending, top, header, commas, random):
    lines = [separator.join(map(repr, row)) for row in rows().tolist()]
    random.shuffle(lines)
    body = "\n".join(lines).replace(".", "," if commas and "," not in separator else ".")
    path = tmp_path_factory.mktemp("table") / "flow.csv"
    path.write_text(f"{top}{header.replace(' ', separator)}\n{body}\n\n", encoding="utf-8", newline=ending)
    assert_is_the_grid(read(path))


def test_descending_axes_meshgrids_and_xarray_give_the_same_grid():
    assert_is_the_grid(read(GRID | {"y": GRID["y"][::-1], "u": GRID["u"][:, ::-1], "v": GRID["v"][:, ::-1]}))
    assert_is_the_grid(read(GRID | dict(zip("xy", np.meshgrid(GRID["x"], GRID["y"]), strict=True))))
    assert_is_the_grid(read(GRID | {"z": 0.3}))
    dataset = xarray.Dataset({name: (tuple("tyx"), GRID[name]) for name in "uv"}, {axis: GRID[axis] for axis in "tyx"})
    assert_is_the_grid(read(dataset.transpose("x", "t", "y")))


def test_frames_are_timed_by_their_numbers_with_gaps_kept():
    for number, frame in zip((9, 10, 12), GRID["u"], strict=True):
        np.savez(f"run3_{number}.npz", x=GRID["x"], y=GRID["y"], u=frame)
    data = read("run3_*.npz", dt=0.5)
    np.testing.assert_array_equal(data.times, [0, 0.5, 1.5])
    np.testing.assert_array_equal(data.fields["u"], GRID["u"])
    assert read("run3_*.npz").origin.needs == {"time": "data.dt"}


def test_particles_stay_scattered_and_keep_their_times():
    x, y, u = np.random.default_rng(0).random((3, 4, 4))
    data = read({"t": np.arange(4), "x": x, "y": y, "u": np.ma.masked_greater(u, 0.9)})
    np.testing.assert_array_equal(data.points(np.array([6])), [[1, x[1, 2], y[1, 2]]])
    np.testing.assert_array_equal(np.isnan(data.fields["u"]), u.ravel() > 0.9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("t,x,y,u\n", "no rows"),
        ("t,x,y,u,u\n0,0,0,1,1\n", "more than one column"),
        ("t,x,y,u\n0,0,0,1,5\n0,1,1,2,5\n", "names 4 columns"),
        ("t,x,y,u\n0,0,0,fast\n", "u must hold numbers"),
        ("t,x,y,u\n0,0,0,1\n0,,1,1\n", "x is missing"),
        ("t,x,y,u\n#REF!,0,0,1\n", "t must hold numbers"),
        ("T,X,Y,U\n0,0,0,1\n", "time or temperature"),
        ("t,x,y,u\n0,0,0,inf\n", "infinite"),
        ("t,x,y,speed\n0,0,0,1\n", "none of the fields"),
        ("t,x,y,u,u_std\n0,0,0,1,0\n0,1,1,1,1\n", "u_std must be positive"),
    ],
)
def test_a_bad_table_names_the_file_and_the_cause(text, cause):
    Path("bad.csv").write_text(text)
    with pytest.raises(HiddenflowError, match=rf"^bad\.csv: .*{cause}"):
        read("bad.csv")


def test_bad_archives_name_the_file_and_the_cause():
    np.savez("turned.npz", **GRID | {"u": GRID["u"].T, "v": GRID["v"].T})
    np.savez("pickled.npz", **GRID | {"u": np.array([print])})
    Path("cut.npz").write_bytes(Path("turned.npz").read_bytes()[:400])
    for name, cause in {
        "turned": r"shaped \(t, y, x\)",
        "pickled": "pickle",
        "cut": "not a whole",
        "no": "no such",
    }.items():
        with pytest.raises(HiddenflowError, match=rf"^{name}\.npz: .*{cause}"):
            read(f"{name}.npz")
