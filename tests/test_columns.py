"""Encodings, workbooks, and which column has which meaning and unit."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vendors import Frame, assert_holds, rows

from hiddenflow import HiddenflowError, read
from hiddenflow.configure import configure
from hiddenflow.data.units import parse_unit

FRAME = Frame.random()
X, Y, U, V, _ = FRAME.columns(1, gap=np.nan)
COLUMN, ROW = (np.unique(values, return_inverse=True)[1] for values in (X, Y))


def table(columns, below=""):
    Path("a.csv").write_text(",".join(columns) + "\n" + below + rows(columns.values(), ","), "utf-8")
    return "a.csv"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "cp1250", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("title", ["", "Größe: 20 °C\r\n"])
def test_micrometres_and_degrees_in_each_encoding(encoding, title):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    text = f"{mark}{title}x [µm]\ty [µm]\tT [°C]\r\n" + rows([1e6 * X, 1e6 * Y, 20 + COLUMN], "\t")
    Path("a.txt").write_bytes(text.encode(encoding))
    data = read("a.txt")
    np.testing.assert_allclose(data.coords["x"], FRAME.x)
    np.testing.assert_allclose(data.fields["T"][0], 293.15 + np.arange(7))


def test_a_failed_copy_is_refused_without_being_read():
    with Path("a.csv").open("w") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(HiddenflowError, match=r"a\.csv: not text.*zero bytes"):
        read("a.csv")


def test_a_workbook_gives_its_one_table():
    book = openpyxl.Workbook()
    book.active.append(["Run 7; second try"])
    sheet = book.create_sheet("vectors")
    sheet.append([None, "Rig 2"])
    sheet.append([])
    sheet.append([None, "x [µm]", "y [µm]", "u", "v"])
    sheet.append([None, None, None, "m/s", "m/s"])
    for row in zip(1e6 * X, 1e6 * Y, U, V, strict=True):
        sheet.append([None, *("#N/A" if np.isnan(value) else value for value in row)])
    book.save("a.xlsx")
    assert_holds(read("a.xlsx"), FRAME)
    book.copy_worksheet(sheet)
    book.save("a.xlsx")
    with pytest.raises(HiddenflowError, match="vectors and vectors Copy both hold a table"):
        read("a.xlsx")
    Path("a.xlsx").write_bytes(Path("a.xlsx").read_bytes()[:900])
    with pytest.raises(HiddenflowError, match=r"a\.xlsx: not a whole"):
        read("a.xlsx")


SPEED = np.hypot(U, V)
RIVALS = {
    "a speed V": {"x": X, "y": Y, "Vx": U, "Vy": V, "V": SPEED},
    "a speed U": {"x": X, "y": Y, "U [m/s]": SPEED, "Ux [m/s]": U, "Uy [m/s]": V},
    "node numbers": {"x": COLUMN, "y": ROW, "x [mm]": 1e3 * X, "y [mm]": 1e3 * Y, "u [m/s]": U, "v [m/s]": V},
    "pixels": {"x [px]": 7 * X, "y [px]": 7 * Y, "x_m": X, "y_m": Y, "u_px": V, "v_px": U, "u [m/s]": U, "v [m/s]": V},
    "fluctuations": {"x": X, "y": Y, "u'": V, "v'": U, "u (rms) [m/s]": V, "u": U, "v": V},
    "a copy": {"x": X, "y": Y, "pos_x": X, "u": U, "v": V},
}


@pytest.mark.parametrize("name", RIVALS)
@given(random=st.randoms(use_true_random=False))
def test_the_right_columns_win_in_any_order(name, random):
    columns = dict(random.sample(list(RIVALS[name].items()), len(RIVALS[name])))
    data = read(table(columns), units={"length": "m"} if name == "a copy" else {})
    assert_holds(data.noting(needs={}), FRAME)


@pytest.mark.parametrize(
    ("others", "advice"),
    [
        ({"u": U, "v": V, "Vx": 2 * U, "Vy": 2 * V}, "data.columns.u=Vx"),
        ({"Vx": U, "V": SPEED}, "data.columns.v=null"),
        ({"Vx": U, "Vy": V, "w": SPEED}, "data.columns.w=null"),
        ({"u": U, "v": V, "x [mm]": 1e3 * X + 5}, r"data.columns.x=x \[mm\]"),
        ({"T": U, "temperature": V}, "data.columns.T=temperature"),
    ],
)
def test_rivals_that_nothing_decides_are_refused(others, advice):
    with pytest.raises(HiddenflowError, match=advice):
        read(table({"x": X, "y": Y} | others))


def test_choosing_one_component_chooses_its_style_and_labels_are_taken_as_typed():
    path = table({"x": X, "y": Y, "u [m/s]": V, "v [m/s]": U, "Vx [m/s]": U, "Vy [m/s]": V})
    settings = configure(["case=mlp", "data.columns.u=Vx [m/s]", "data.units.temperature=0.01 °C"]).data
    assert settings.units.temperature == "0.01 °C"
    assert_holds(read(path, columns=settings.columns), FRAME)


def test_a_stated_unit_beats_a_names_ending():
    path = table({"x_m": 1e3 * X, "y_m": 1e3 * Y, "u_ms": U, "v_ms": V})
    assert "velocity" in read(path).origin.needs
    assert_holds(read(path, units={"length": "mm", "velocity": "m/s"}), FRAME)
    assert_holds(read(table({"x_m": 1e3 * X, "y_m": 1e3 * Y, "u_ms": U, "v_ms": V}, "mm,mm,m/s,m/s\n")), FRAME)


def test_a_row_of_units_adds_to_the_names_and_may_not_contradict_them():
    columns = {"x [mm]": 1e3 * X, "y": 1e3 * Y, "u [m/s]": U, "v [m/s]": V}
    assert_holds(read(table(columns, "mm,mm,-,-\n")), FRAME)
    with pytest.raises(HiddenflowError, match=r"x \[mm\] has the unit cm below it"):
        read(table(columns, "cm,mm,-,-\n"))


def test_a_unit_that_cannot_be_read_can_be_stated():
    path = table({"x": X, "y": Y, "u [Meter pro Sekunde]": U, "v [Meter pro Sekunde]": V})
    with pytest.raises(HiddenflowError, match=r"data\.units\.velocity"):
        read(path)
    assert_holds(read(path, units={"length": "m", "velocity": "m/s"}), FRAME)


@pytest.mark.parametrize(
    ("text", "kind", "factor"),
    [
        *(("mPa", "pressure", 1e-3), ("MPa", "pressure", 1e6), ("KPA", "pressure", 1e3), ("µPa", "pressure", 1e-6)),
        *(("cK", "temperature", 0.01), ("mK", "temperature", 1e-3), ("0.01 K", "temperature", 0.01)),
        *(("℃", "temperature", 1), ("m s⁻¹", "velocity", 1), ("ms^-1", "velocity", 1), ("Mg/m³", "density", 1e3)),
    ],
)
def test_prefixes_keep_their_case(text, kind, factor):
    assert parse_unit(text, kind).factor == pytest.approx(factor)


def test_a_prefix_whose_case_was_lost_is_refused():
    assert read(table({"x": X, "y": Y, "p_mPa": 5 + 0 * X})).fields["p"].max() == pytest.approx(5e-3)
    with pytest.raises(HiddenflowError, match="m is milli and M mega"):
        read(table({"x": X, "y": Y, "P [MPA]": X}))


def test_advice_names_no_column_for_a_field_that_it_cannot_be():
    with pytest.raises(HiddenflowError, match=r"data\.columns\.u=NAME") as refusal:
        read(table({"x": X, "y": Y} | {f"c{number}": U for number in range(500)}))
    assert "=c" not in str(refusal.value) and len(str(refusal.value)) < 300
