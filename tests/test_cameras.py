"""The ray model, and what it makes of displacements."""

import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from optics import (
    AIR,
    BACKGROUND,
    COLUMNS,
    DISTANCE,
    FACING,
    FLAT,
    FOCAL,
    ROUND,
    ROWS,
    SIZE,
    UNEVEN,
    WINDOW,
    Lumps,
    at_pixels,
    camera_at,
    entry,
    in_windows,
    traced,
    vectors,
)

import hiddenflow
from hiddenflow import HiddenflowError, inspection
from hiddenflow.configure import configure
from hiddenflow.configure.keywords import Keywords
from hiddenflow.data import Record
from hiddenflow.data.arrays import from_arrays
from hiddenflow.data.preparation.refraction import refraction_of
from hiddenflow.fitting.stepper import Stepper
from hiddenflow.instruments.bos.drift import drift_of
from hiddenflow.output.report.maps import comparison_film
from hiddenflow.physics.fluids import air, water
from hiddenflow.problem import pose
from hiddenflow.simulate.cameras import write_cameras

ANGLES = (0, 36, 72, 108, 144)
AXISYMMETRIC = {"geometry": {"axisymmetric": True}}


def posed(instruments, case="mlp", **settings):
    keywords = Keywords.of({"instruments": instruments, "case": case} | settings)
    return pose(configure(keywords.overrides), None, keywords.arrays)


def rig_of(instruments, **settings):
    return posed(instruments, **settings).experiment.lead


def index_error(rig, lumps):
    data = rig.data
    true = lumps.index(np.pad(data.positions(), [(0, 0), (0, 3 - len(data.space))]))
    known = np.isfinite(found := data.fields["dn"].ravel())
    return np.linalg.norm((found - true)[known]) / np.linalg.norm(true[known])


def several(lumps=UNEVEN, **changed):
    return {f"c{angle}": entry(lumps, angle) | changed.get(f"c{angle}", {}) for angle in ANGLES}


@pytest.fixture
def coarse(monkeypatch):
    monkeypatch.setitem(hiddenflow.instruments.bos.arrangement._MOST_NODES, 3, 30**3)


def test_the_formula_for_small_angles_agrees_with_traced_rays():
    camera, columns, rows = camera_at(36), COLUMNS[[12, 16, 24]], ROWS[[12, 20]]
    rays = np.moveaxis([[traced(UNEVEN, camera, column, row) for column in columns] for row in rows], -1, 0)
    assert np.abs(at_pixels(UNEVEN, camera, columns, rows) - rays).max() < 0.005 * np.abs(rays).max()


def test_a_warm_lump_draws_the_pattern_inwards_by_the_analytic_amount():
    width, peak = 0.008, -3e-5
    lump = Lumps((0, 0, 0, width, width, width, peak))
    rig = rig_of({"camera": entry(lump)}, **AXISYMMETRIC)
    tomography = rig.reconstruction.tomography
    nodes = np.pad(tomography.voxels.nodes(), [(0, 0), (0, 1)])
    [(dx, _)] = tomography.seen(lump.index(nodes).reshape(*tomography.voxels.shape, 1))
    x, y = (np.meshgrid(COLUMNS, ROWS)[i] - (SIZE[i] - 1) / 2 for i in (0, 1))

    def projection(x):  # its mean over a window's height is that of a Gaussian which is wider by the window
        tall = np.hypot(wide := width * FOCAL / DISTANCE, WINDOW / 12**0.5)
        return peak * width * (2 * np.pi) ** 0.5 * np.exp(-((x / wide) ** 2) / 2 - (y / tall) ** 2 / 2) * wide / tall

    slope = (projection(x + WINDOW / 2) - projection(x - WINDOW / 2)) / WINDOW * FOCAL / DISTANCE
    exact = -FOCAL * (1 - DISTANCE / BACKGROUND) * slope
    assert np.abs(dx[..., 0] - exact).max() < 0.01 * np.abs(exact).max() and (exact * x <= 0).all()


@pytest.mark.parametrize(
    ("lumps", "instruments", "settings", "limit"),
    [
        (FLAT, lambda: {"c": entry(FLAT, depth=0.1)}, {}, 0.02),
        (ROUND, lambda: {"c": entry(ROUND)}, AXISYMMETRIC, 0.04),
        (UNEVEN, several, {}, 0.1),
    ],
    ids=["slab", "round", "volume"],
)
def test_each_geometry_gives_the_index_and_its_level(lumps, instruments, settings, limit, coarse):
    rig = rig_of(instruments(), **settings)
    assert index_error(rig, lumps) < limit and not rig.doubts
    [rays, *_] = rig.reconstruction.tomography.rays
    index, moved = torch.randn(*rays.shape, 2), torch.randn(2, len(ROWS), len(COLUMNS), 2)
    assert torch.isclose((rays(index) * moved).sum(), (index * rays.transposed(moved)).sum(), rtol=1e-3)


def test_both_forms_of_a_calibration_agree():
    general = entry(FLAT, depth=0.1)
    facing = general | {"camera": FACING | {"origin": [(SIZE[0] - 1) / 2, (SIZE[1] - 1) / 2]}}
    by_vector = general | {"camera": general["camera"] | {"rotation": [[np.pi], [0], [0]]}}
    first, *others = (rig_of({"c": each}).data.fields["dn"] for each in (general, facing, by_vector))
    assert all(np.allclose(each, first, atol=2e-8) for each in others)


@given(st.floats(-2, 2), st.floats(-0.3, 0.3), st.floats(-0.3, 0.3))
def test_shake_and_drift_are_told_from_the_flow(shift, growth, turn):
    x, y = np.meshgrid(*(np.linspace(-0.5, 0.5, len(axis)) for axis in (COLUMNS, ROWS)))
    drift = np.array([shift + growth * x - turn * y, -shift + growth * y + turn * x])
    flow = np.exp(-((x / 0.06) ** 2)) * np.array([x / 0.06, 0 * y]) + 0.01 * np.random.default_rng(0).standard_normal(
        drift.shape
    )
    assert np.abs(drift_of((flow + drift)[..., None])[..., 0] - drift).max() < 0.004


def test_the_noise_is_found_from_one_frame():
    [camera] = rig_of({"c": entry(FLAT, noise=0.02, depth=0.1)}).arrangement.cameras
    assert camera.spectrum.noise == pytest.approx(0.02, rel=0.15)


def test_the_axis_and_its_lean_are_found():
    camera, angle = camera_at(), np.radians(2)
    roll = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    tall = Lumps((0, 0, 0, 0.008, 0.04, 0.008, -3e-5))
    moved = in_windows(tall, camera | {"rotation": roll @ camera["rotation"], "translation": [0.007, 0, DISTANCE]})
    rig = rig_of({"c": entry(tall) | {"data": vectors(moved, 0.002)}}, **AXISYMMETRIC)
    assert rig.arrangement.axis == pytest.approx(0.007, abs=1e-4) and index_error(rig, tall) < 0.04


def test_a_flow_that_is_not_round_is_named():
    assert [doubt.name for doubt in rig_of({"c": entry(UNEVEN)}, **AXISYMMETRIC).doubts] == ["not_round"]


@pytest.mark.parametrize(
    ("change", "name"),
    [({"reversed": True}, "sign"), ({"camera": camera_at(72) | {"translation": [0, 0.012, DISTANCE]}}, "disagreement")],
)
def test_the_camera_that_is_wrong_is_named(change, name, coarse):
    [doubt] = rig_of(several(c72=change)).doubts
    assert doubt.name == name and doubt.text.startswith("c72")


def test_bounds_that_cut_through_the_flow_leave_the_rest_of_it_to_the_rays(coarse):
    cut, whole = (
        rig_of(several(), geometry={"bounds": {"x": [lowest, 0.04], "z": [-0.04, 0.04]}}) for lowest in (-0.005, -0.04)
    )
    assert cut.data.coords["x"][0] == pytest.approx(-0.005) and index_error(cut, UNEVEN) < 0.1 and not cut.doubts
    assert cut.arrangement.extent.box.lower[0] < -0.04 == whole.arrangement.extent.box.lower[0]


def test_a_revision_is_as_good_within_bounds_as_without():
    def error(bounds):
        experiment = posed({"c": entry(FLAT, depth=0.1)}, geometry={"bounds": bounds}).experiment
        scales = experiment.physics.scales

        def exact(points):
            index = FLAT.index(np.pad(scales.to_user(["x", "y"], points), [(0, 0), (0, 1)]))
            return scales.to_network(["dn"], index[:, None])[None]

        return index_error(experiment.lead.revised(exact, experiment.physics), FLAT)

    assert error({"x": [-0.04, 0.005]}) == pytest.approx(error({}), rel=0.2)


def test_masks_and_spurious_vectors_leave_the_rest_alone():
    from PIL import Image

    spoilt, mask = entry(FLAT, depth=0.1, mask="mask.png"), np.zeros(SIZE[::-1], np.uint8)
    mask[:80, :80] = 255
    Image.fromarray(mask).save("mask.png")
    spoilt["data"]["u"][:9, :9], spoilt["data"]["v"][20, 8] = 3.0, 5.0
    rig = rig_of({"c": spoilt})
    index = rig.data.fields["dn"]
    assert np.isnan(index[-6:, :6]).all() and np.isfinite(index[:6]).all() and index_error(rig, FLAT) < 0.02


@pytest.mark.parametrize(
    ("layout", "settings"),
    [
        (lambda x, y, u, v: (x, SIZE[1] - 1 - y, u, -v, "x [px],y [px],u [px],v [px]"), {"y_axis": "up"}),
        (lambda x, y, u, v: (v, u, y, x, "v,u,y,x"), {"y_axis": "down"}),
        (lambda x, y, u, v: (x, y, u, -v, "x,y,u,v"), {"flip_v": True}),
        (
            lambda x, y, u, v: (x / 5, y / 5, u / 10, v / 10, "x [mm],y [mm],u [m/s],v [m/s]"),
            {"pixel": 2e-4, "pulse": 2e-3},
        ),
    ],
    ids=["up", "down", "flipped", "calibrated"],
)
def test_displacements_read_alike_as_any_software_writes_them(layout, settings):
    plain = entry(FLAT, depth=0.1)
    *columns, header = layout(*np.meshgrid(COLUMNS, ROWS), plain["data"]["u"], plain["data"]["v"])
    np.savetxt("vectors.csv", np.reshape(columns, (4, -1)).T, delimiter=",", header=header, comments="")
    stated = {key: value for key, value in plain.items() if key != "data"} | {"path": "vectors.csv"} | settings
    assert index_error(rig_of({"c": stated}), FLAT) < 0.02


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"flip_v": True}, "sign wrong"),
        ({"background": 0.3}, "measured from the camera"),
        ({"depth": 1e-4}, "no temperature of this fluid"),
        ({"camera": FACING | {"matrix": np.eye(3)}}, "either matrix"),
        ({"camera": camera_at() | {"matrix": np.transpose(camera_at()["matrix"])}}, "transpose"),
        ({"camera": camera_at() | {"rotation": np.diag([1, 1, -1])}}, "not a rotation"),
        ({"camera": camera_at() | {"translation": [0, 0, -DISTANCE]}}, "does not face"),
        ({"blur": 0.001}, "does not apply"),
        ({"data": vectors(np.zeros((2, len(ROWS), len(COLUMNS))), 0.01)}, "shows no flow"),
    ],
)
def test_a_camera_that_cannot_be_right_is_refused(change, cause):
    with pytest.raises(HiddenflowError, match=cause):
        posed({"c": entry(FLAT, depth=0.1) | change}, "bos", fluid="air")


@pytest.mark.parametrize(
    ("change", "fields", "need"),
    [
        ({}, ["T", "density", "dn"], "a series of frames"),
        ({"depth": None}, ["opd"], "instruments.c.depth"),
        ({"camera": {}, "background": None}, ["projection"], "instruments.c.camera.pixel"),
    ],
)
def test_too_little_for_a_velocity_gives_what_it_can(fit, change, fields, need):
    stated = entry(FLAT, depth=0.1) | change
    run = hiddenflow.load(
        fit(None, "case=bos", "fluid=air", "train.max_steps=250", "train.batch=256", instruments={"c": stated}).path
    )
    [finding] = run.metrics["verdict"]["findings"]
    assert run.system.fields == fields and not finding["serious"] and need in finding["advice"]
    where, expected = {"x": 0.01, "y": 0.0}, {"T": 293.15 / (1 - 2e-5 / AIR) - 293.15, "opd": -2e-6}
    if fields == ["projection"]:
        where = {"x": (SIZE[0] - 1) / 2 + 0.01 * FOCAL / DISTANCE, "y": (SIZE[1] - 1) / 2}
    expected["projection"] = expected["opd"] * FOCAL**2 / DISTANCE * (1 - DISTANCE / BACKGROUND)
    found = run.predict(**where)[fields[0]] - 293.15 * (fields[0] == "T")
    assert found == pytest.approx(expected[fields[0]], rel=0.03)


def test_water_follows_the_iapws_formulation():
    def index(celsius, density):  # the release of 1997, at 589 nm
        t, d = (celsius + 273.15) / 273.15, density / 1000
        resonances = 2.45934259e-3 / (1 - 0.229202**2) + 0.90070492 / (1 - 5.432937**2)
        ratio = d * (
            0.244257733
            + 9.74634476e-3 * d
            - 3.73234996e-3 * t
            + 2.68678472e-4 * t
            + 1.5892057e-3
            + resonances
            - 1.66626219e-2 * d**2
        )
        return ((1 + 2 * ratio) / (1 - ratio)) ** 0.5

    refraction = refraction_of(water(293.15))
    changes = np.array([index(10, 999.70), index(30, 995.65)]) - index(20, 998.21)
    assert refraction.temperature(changes) - 293.15 == pytest.approx([-10, 10], rel=0.04)
    assert refraction.index(refraction.temperature(changes)) == pytest.approx(changes)


def test_an_optical_path_through_water_is_a_temperature():
    x = np.linspace(0, 0.1, 20)
    excess = 3 * np.exp(-(((x - 0.05) / 0.01) ** 2)) * np.ones((20, 1))
    data = {"x": x, "y": x, "opd": 0.02 * -1e-4 * excess}
    problem = pose(configure(["case=mlp", "fluid=water", "fluid.dn_dt=-1e-4", "data.depth=0.02"]), data)
    assert problem.experiment.lead.data.fields["T"] == pytest.approx(293.15 + excess, abs=1e-3)


def test_inspect_draws_the_rig_and_says_what_is_missing():
    words = []
    for name, stated in list(several().items())[:3]:
        np.savez(f"{name}.npz", **stated.pop("data"))
        words += Keywords.of({"instruments": {name: stated | {"path": f"{name}.npz"}}}).overrides
    found = inspection.inspect([], words, Path("rig.png"))
    assert Path("rig.png").stat().st_size and list(found["instruments"]) == ["c0", "c36", "c72"]
    assert found["needs"] == [
        "fluid=air or fluid=water",
        "a series of frames, or data.steady=true if the flow is steady",
    ]


def test_a_plume_is_recovered_from_its_pictures(fit, plume, monkeypatch):
    monkeypatch.setattr("hiddenflow.data.displacements.tracked.user_cache_path", lambda *_, **__: Path())
    monkeypatch.setattr("hiddenflow.fitting.revisions._FEWEST_STEPS", 500)
    truth = {name: values[:12] if name == "t" or values.ndim > 1 else values for name, values in plume.items()}
    record = Record.holding(from_arrays({name: truth[name] for name in "tyxT"}))
    run = fit(
        write_cameras(record, Path("rig"), 1, air(293.15), pictures=True), "train.max_steps=1000", "train.batch=512"
    )
    truth |= {name: truth[name][3:-3] for name in "yx"} | {name: truth[name][:, 3:-3, 3:-3] for name in "uvpT"}
    errors, misfit = hiddenflow.score(run, truth, 293.15), run.metrics["verdict"]["misfits"]["displacement"]
    assert errors["temperature"] < 4 and errors["plume_velocity"] < 10 and misfit["unexplained"] < 0.1
    assert hiddenflow.load(run.path).samples["camera"].fitted.keys() == {"dx", "dy"}
    assert hiddenflow.resume(run.path, "train.max_steps=2").metrics["steps"] == 1002


def test_a_fit_that_is_stopped_after_a_revision_resumes_exactly(fit, monkeypatch):
    monkeypatch.setattr("hiddenflow.fitting.revisions._FEWEST_STEPS", 1)
    lumps = [Lumps(*(FLAT.rows + np.array([0, 0.002 * frame, 0, 0, 0, 0, 0]))) for frame in range(3)]
    np.savez("camera.npz", **vectors(np.stack([in_windows(each, camera_at(), 0.1) for each in lumps], axis=1), 0.002))
    camera = {"kind": "bos", "path": "camera.npz", "camera": FACING, "background": BACKGROUND, "depth": 0.1}
    words = ("case=bos", "fluid=air", "train.max_steps=150", "train.batch=64", "model.width=16")
    advance, whole = Stepper.advance, fit(None, *words, instruments={"c": camera})

    def interrupting(stepper, rate):
        advance(stepper, rate)
        if stepper.steps == 130:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Stepper, "advance", interrupting)
        fit(None, *words, "run.dir=stopped", instruments={"c": camera})
    where = {"t": 0.02, "x": 0.01, "y": np.linspace(-0.02, 0.02, 5)}
    np.testing.assert_array_equal(hiddenflow.resume("stopped").predict(**where)["v"], whole.predict(**where)["v"])


def test_simulated_cameras_see_a_volume_that_reaches_its_sides(coarse):
    axes = {"t": np.arange(2) / 50} | dict.fromkeys("zyx", np.linspace(-0.02, 0.02, 21))
    points = np.stack(np.meshgrid(*(axes[axis] for axis in "zyx"), indexing="ij")[::-1], axis=-1)
    hot = Lumps(*(UNEVEN.rows * [1, 1, 1, 1, 1, 1, 5]))  # so small a rig sees little of a warm one
    temperature = np.tile(293.15 / (1 + hot.index(points) / AIR), (2, 1, 1, 1))
    path = write_cameras(Record.holding(from_arrays(axes | {"T": temperature})), Path("rig"), 6, air(293.15))
    rig = pose(configure([str(path), "case=mlp", "prepare.crop.t=[0,0]"])).experiment.lead
    inner = rig.data.take("x", np.abs(rig.data.coords["x"]) < 0.02).take("z", np.abs(rig.data.coords["z"]) < 0.02)
    assert index_error(replace(rig, data=inner), hot) < 0.15 and not rig.doubts


def test_cameras_and_a_probe_make_one_fit_and_one_report(fit, coarse):
    def rising(angle):
        lumps = [Lumps(*(UNEVEN.rows + np.array([0, 0.002 * frame, 0, 0, 0, 0, 0]))) for frame in range(3)]
        moved = np.stack([in_windows(each, camera_at(angle)) for each in lumps], axis=1)
        return entry(UNEVEN, angle) | {"data": vectors(moved, 0.002)}

    probe = {"data": {"t": [0.0, 0.03], "T": [293.2, 293.1]}, "position": {"x": 0.03, "y": 0.03, "z": 0}}
    instruments = {"front": rising(0), "side": rising(90), "probe": probe}
    run = fit(None, "case=bos", "fluid=air", "train.max_steps=3", "model.width=16", instruments=instruments)
    assert {"cameras.T", "front.displacement", "probe.T"} <= set(run.metrics["verdict"]["misfits"])
    film = comparison_film(run := hiddenflow.load(run.path), run.samples["side"], [0.02])
    assert [panel.title for panel in film.panels[:3]] == ["dx: measured", "dx: fit", "dx: fit less measured"]
    assert film.axes[0].get_ylim() == (ROWS[-1], ROWS[0])


@pytest.mark.slow
def test_swapped_pictures_are_named(fit, plume):
    record = Record.holding(from_arrays({name: plume[name] for name in "tyxT"}))
    run = fit(
        write_cameras(record, Path("rig"), 1, air(293.15)), "instruments.camera.reversed=true", "train.max_steps=800"
    )
    assert "sign" in [finding["name"] for finding in run.metrics["verdict"]["findings"]]


@pytest.mark.slow
def test_a_flow_that_is_not_as_deep_as_stated_is_named(fit, plume):
    record = Record.holding(from_arrays({name: plume[name] for name in "tyxT"}))
    path = write_cameras(record, Path("rig"), 1, air(293.15))
    run = fit(path, "instruments.camera.depth=2", "train.max_steps=800")
    assert "not_two_dimensional" in [finding["name"] for finding in run.metrics["verdict"]["findings"]]
