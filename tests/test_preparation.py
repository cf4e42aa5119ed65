"""Units, outliers, masks, BOS quantities and fluids."""

import numpy as np
import pytest
from flows import lamb_oseen, sample, vortices
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.interpolate import make_interp_spline

from hiddenflow import HiddenflowError, read
from hiddenflow.configure import configure
from hiddenflow.data.preparation.outliers import reject_outliers
from hiddenflow.data.preparation.temperature import hot_temperature
from hiddenflow.data.units import parse_unit
from hiddenflow.fields.splines import resampled
from hiddenflow.physics.fluids import air, water
from hiddenflow.problem import pose

AIR = ("case=bos", "fluid=air")


def posed(data, *overrides):
    return pose(configure(overrides), data).experiment


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("µm", "length", ("m", 1e-6, 0)),
        ("MM", "length", ("m", 1e-3, 0)),
        ("pixel", "length", ("px", 1, 0)),
        ("cm s-1", "velocity", ("m/s", 0.01, 0)),
        ("mm/frame", "velocity", ("m/frame", 1e-3, 0)),
        ("C", "temperature", ("K", 1, 273.15)),
        ("°F", "temperature", ("K", 5 / 9, 255.3722222)),
        ("hPa", "pressure", ("Pa", 100, 0)),
        ("g/cm3", "density", ("kg/m^3", 1000, 0)),
    ],
)
def test_units(text, kind, expected):
    unit = parse_unit(text, kind)
    assert (unit.base, unit[1:]) == (expected[0], pytest.approx(expected[1:]))


@given(st.text(max_size=12))
def test_any_text_is_a_unit_or_an_error(text):
    try:
        assert parse_unit(text, "length").factor > 0
    except HiddenflowError as error:
        assert "not a unit of length" in str(error)


def test_what_the_equations_need_is_asked_for_by_name(plume):
    data = {"t [s]": plume["t"], "y_mm": 1e3 * plume["y"], "x_mm": 1e3 * plume["x"], "Temp": plume["T"] - 273.15}
    with pytest.raises(HiddenflowError, match=r"data\.units\.temperature; data\.y_axis"):
        posed(data, *AIR)
    upside_down = posed(data | {"y_mm": -data["y_mm"]}, *AIR, "data.units.temperature=C", "data.y_axis=down").lead.data
    np.testing.assert_allclose(upside_down.fields["T"], plume["T"], atol=1e-4)
    np.testing.assert_allclose(upside_down.coords["y"], plume["y"])
    with pytest.raises(HiddenflowError, match=r"gives y in mm, but data\.units\.length is cm"):
        posed({name.replace("_mm", " [mm]"): values for name, values in data.items()}, *AIR, "data.units.length=cm")


def test_a_flag_of_unknown_sense_is_not_guessed():
    flow = vortices()
    flow["mask"] = (flow["u"] > -0.9).astype(int)
    with pytest.raises(HiddenflowError, match=r"data\.columns\.valid=mask"):
        read(flow)
    assert read(flow, columns={"valid": "mask"}).origin.flagged == (flow["mask"] == 0).sum() > 0


@given(st.integers(0, 100), st.sampled_from([0.0, 0.003]))
def test_spurious_vectors_are_rejected_and_good_ones_kept(seed, noise):
    flow, rng = vortices(nodes=40), np.random.default_rng(seed)
    spurious = rng.random(flow["u"].shape) < 0.02
    flow["u"] += noise * rng.standard_normal(spurious.shape) + spurious * rng.choice([-1, 1], spurious.shape)
    rejected = np.isnan(reject_outliers(read(flow)).fields["v"])
    assert rejected[spurious].mean() > 0.93 and rejected[~spurious].mean() < 0.001


def test_a_jet_two_nodes_wide_is_not_spurious():
    x = np.arange(20.0)
    jet = np.tile(np.exp(-((x - 9) ** 2) / 2), (20, 1))
    assert reject_outliers(read({"x": x, "y": x, "u": 0 * jet, "v": jet})).origin.rejected == 0


@given(st.floats(0, 1), st.floats(0, 1))
def test_a_vortex_whose_core_is_one_node_wide_is_not_spurious(right, up):
    axis = np.arange(40.0) - 20
    flow = sample(lamb_oseen(1.0), "uv", y=axis + up, x=axis + right)
    assert reject_outliers(read(flow | {"u": flow["u"] + 0.6})).origin.rejected == 0


def test_crops_strides_and_masks():
    flow = vortices(nodes=20, frames=9)
    cuts = ("prepare.crop.t=[0.25,1]", "prepare.crop.x=[1,3]", "prepare.every_frame=3", "prepare.every_node=2")
    np.testing.assert_array_equal(posed(flow, "case=mlp", *cuts).lead.data.fields["u"], flow["u"][2::3, ::2, 7::2])
    picture = np.zeros((40, 44), np.uint8)
    picture[:10, :22] = 255
    Image.fromarray(picture).save("mask.png")
    masks = ("prepare.mask=mask.png", "prepare.polygons=[[[2.05,0],[4,0],[4,1],[2.05,1]]]")
    expected = (flow["y"][:, None] < 1) & (flow["x"] > 2.05)
    expected[15:, :11] = True
    np.testing.assert_array_equal(np.isnan(posed(flow, "case=mlp", *masks).lead.data.fields["u"][4]), expected)


def test_a_body_written_as_zeros_is_a_hole():
    flow = vortices(nodes=30)
    for name in "uv":
        flow[name][:, 10:18, 10:18] = 0
    experiment = posed({"x_px": flow.pop("x"), **flow}, "case=piv_continuity", "data.units.length=px")
    assert experiment.physics.domain.contains(np.array([[1.3, 1.4], [2.5, 1.4]])).tolist() == [False, True]


@pytest.mark.parametrize("name", ["n", "dn", "density", "opd"])
def test_bos_quantities_become_temperature(plume, name):
    """By the espresso paper's T = T0 rho0 G / (n - 1)."""
    refractivity = 293.15 * 1.204 * 0.2268e-3 / plume["T"].astype(float)
    change = refractivity - 1.204 * 0.2268e-3
    values = {"n": 1 + refractivity, "dn": change, "density": refractivity / 0.2268e-3, "opd": 0.3 * change}[name]
    data = {axis: plume[axis] for axis in "tyx"} | {name: values}
    with pytest.raises(HiddenflowError, match=r"data\.depth"):
        posed(data, *AIR)
    experiment = posed(data, *AIR, "data.depth=0.3")
    np.testing.assert_allclose(experiment.lead.data.fields["T"], plume["T"], atol=1e-3)
    assert hot_temperature(experiment.lead.data) == pytest.approx(plume["T"].max(axis=(1, 2)).mean())


def test_the_ambient_is_that_of_the_far_field_unless_it_is_stated():
    flow = vortices(nodes=40)
    warm = (
        293.3 + 20 * np.maximum(flow.pop("u"), 0) ** 4 + 0.1 * np.random.default_rng(0).normal(size=flow.pop("v").shape)
    )
    assert posed(flow | {"T": warm}, *AIR).physics.coefficients["ambient"] == pytest.approx(293.3, abs=0.02)
    assert posed(flow | {"T": warm}, *AIR, "fluid.temperature=293.3").physics.coefficients["ambient"] == 293.3
    assert posed(flow | {"T": warm}, *AIR, "fluid.ambient=293.15").physics.coefficients["ambient"] == 293.15


@pytest.mark.parametrize(("room", "sign"), [(293.15, 1), (296.15, 1), (291.0, 1), (330.0, 1), (298.0, -1)])
def test_a_plume_that_fills_the_view_still_shows_its_room(plume, room, sign):
    noise = np.random.default_rng(0).normal(0, 0.2, plume["T"].shape)
    data = {axis: plume[axis] for axis in "tyx"} | {"T": room + sign * (plume["T"] - 293.15) + noise}
    found = posed(data, *AIR).physics.coefficients
    assert [found["ambient"], found["beta"]] == pytest.approx([room, air(room)["beta"]], rel=2e-4)


def test_the_ambient_is_asked_for_if_the_data_neither_shows_it_nor_reaches_the_presets():
    flow = vortices()
    cells = {axis: flow[axis] for axis in "tyx"}
    assert posed(cells | {"T": 293.5 + flow["u"]}, *AIR).physics.coefficients["ambient"] == 293.15
    with pytest.raises(HiddenflowError, match=r"set fluid\.ambient"):
        posed(cells | {"T": 295 + flow["u"]}, *AIR)


def test_fluids_agree_with_handbook_tables():
    """Air at 350 K and water at 25 and 70 degrees Celsius, none of which the presets hold."""
    assert [air(350)[name] for name in ("nu", "rho")] == pytest.approx([2.069e-5, 1.0085], rel=0.01)
    assert [water(298.15)[name] for name in ("nu", "rho", "beta")] == pytest.approx(
        [8.927e-7, 997.05, 2.573e-4], rel=0.003
    )
    assert water(343.15)["nu"] == pytest.approx(4.127e-7, rel=0.003)


def test_a_fluid_has_the_properties_of_its_stated_ambient():
    flow = vortices()
    warm = {axis: flow[axis] for axis in "tyx"} | {"T": 333.15 + flow["u"]}
    found = posed(warm, "case=bos", "fluid=water", "fluid.ambient=333.15").physics.coefficients
    assert [found["nu"], found["beta"]] == pytest.approx([4.74e-7, 5.23e-4])
    apart = posed(
        warm, "case=bos", "fluid=water", "fluid.ambient=333.15", "fluid.temperature=303.15"
    ).physics.coefficients
    assert [apart["nu"], apart["ambient"]] == pytest.approx([8.007e-7, 333.15])
    with pytest.raises(HiddenflowError, match=r"fluid\.ambient is in kelvin.*data\.units\.temperature"):
        posed(warm | {"T": 60 + flow["u"]}, "case=bos", "fluid=water", "fluid.ambient=60")


def test_celsius_is_noticed_even_if_its_range_reaches_the_ambient():
    flow = vortices(nodes=30)
    hot = {axis: flow[axis] for axis in "tyx"} | {"T": 20 + 300 * np.maximum(flow["u"], 0) ** 4}
    with pytest.raises(HiddenflowError, match=r"data\.units\.temperature=C"):
        posed(hot, *AIR)


def passing_eddies(t, x, y, strength=0.05):
    return {"u": 0.03 + strength * np.sin(x - t) * np.cos(y), "v": -strength * np.cos(x - t) * np.sin(y)}


@pytest.mark.parametrize("frames", [4, 19])
def test_a_mean_of_few_frames_keeps_its_stresses(frames):
    axes = {"t": 2 * np.pi * np.arange(frames) / frames, "y": np.linspace(0, 6, 24), "x": np.linspace(0, 6, 24)}
    flow = axes | passing_eddies(axes["t"][:, None, None], axes["x"], axes["y"][:, None])
    experiment = posed(flow, "case=piv", "fluid=water", "data.steady=true")
    np.testing.assert_allclose(experiment.lead.data.fields["uu"][:, 5], (0.05 * np.cos(axes["y"])) ** 2 / 2, atol=1e-12)
    assert "uu" in experiment.physics.system.fields and "uncertain by about" in experiment.lead.data.origin.remarks[0]
    with pytest.raises(HiddenflowError, match="these equations have no Reynolds stresses"):
        posed(flow, *AIR, "data.steady=true")


def test_scattered_samples_that_fluctuate_are_told_from_noisy_ones():
    rng = np.random.default_rng(0)
    points = {"t": np.repeat(np.arange(10.0), 300), "x": rng.uniform(0, 6, 3000), "y": rng.uniform(0, 6, 3000)}
    steady = ("case=piv", "fluid.nu=1", "fluid.rho=1", "data.steady=true")
    with pytest.raises(HiddenflowError, match=r"fluctuate by \d+% of the speed.*data\.laminar=true"):
        posed(points | passing_eddies(**points), *steady)
    noisy = {name: rng.normal(values, 0.01) for name, values in passing_eddies(**points | {"t": 0}).items()}
    assert "no Reynolds stresses" in posed(points | noisy, *steady).lead.data.origin.remarks[0]


def test_the_spline_of_a_long_axis_is_that_of_the_whole():
    nodes = np.cumsum(np.random.default_rng(0).uniform(0.8, 1.2, 700))
    values, points = np.sin(nodes / [[3], [7]]).astype(np.float32), np.linspace(nodes[0], nodes[-1], 700)
    whole = make_interp_spline(nodes, values, k=5, axis=1)(points, 2)
    np.testing.assert_allclose(resampled(values, 1, nodes, points, order=2), whole, atol=1e-5)
