from pathlib import Path

import numpy as np
import pytest
import trimesh
from flows import VISCOUS, vortices
from hypothesis import given
from hypothesis import strategies as st

from hiddenflow.configure import configure
from hiddenflow.geometry import Box, Cylinder, Domain, Mesh, cover_grid, cover_points
from hiddenflow.problem import pose

CUBE = Box(-2 * np.ones(3), 2 * np.ones(3))


@given(st.integers(0, 10**6))
def test_a_turned_mesh_contains_what_the_turned_box_does(seed):
    rng = np.random.default_rng(seed)
    turn, half = np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.uniform(0.3, 1.2, 3)
    box, points = trimesh.creation.box(2 * half), CUBE.sample(2000, rng)
    found = Mesh(box.vertices @ turn.T, box.faces).contains(points)
    np.testing.assert_array_equal(found, (np.abs(points @ turn) < half).all(axis=1))


def test_an_stl_ring_keeps_its_hole_and_has_a_section_in_2d():
    trimesh.creation.annulus(500, 1000, 1000).export("ring.stl")
    ring = Mesh.from_stl(Path("ring.stl"), scale=1e-3)
    assert ring.contains(np.array([[0, 0], [0.75, 0], [0, -0.75], [1.2, 0]])).tolist() == [False, True, True, False]
    assert not ring.contains(np.array([[0.75, 0, 0.6]])).any()


def test_surface_points_lie_on_a_tilted_cylinder():
    axis = np.array([0.6, 0, 0.8])
    domain = Domain(CUBE, CUBE, [Cylinder(np.zeros(3), 0.5, axis)])
    points = domain.sample_surface(domain.solids[0], 500, np.random.default_rng(0))
    assert len(points) > 20
    np.testing.assert_allclose(np.linalg.norm(np.cross(points, axis), axis=1), 0.5, atol=1e-4)


def test_coverage_bridges_gaps_but_not_holes():
    rng = np.random.default_rng(0)
    axis = np.linspace(-1, 1, 60)
    nodes = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    outside = np.linalg.norm(nodes, axis=-1) > 0.5
    dense, sparse = (outside & (rng.random(outside.shape) < share) for share in (0.97, 0.3))
    for region in (cover_grid([axis, axis], dense), cover_grid([axis, axis], sparse), cover_points(nodes[sparse])):
        assert region.contains(nodes[outside]).mean() > 0.995
        assert not region.contains(nodes[np.linalg.norm(nodes, axis=-1) < 0.2]).any()


@pytest.mark.parametrize(
    "solid",
    [
        "{shape:box,lower:[1,1],upper:[2,2]}",
        "{shape:cylinder,center:[1.5,1.5],radius:0.71}",
        "{shape:stl,path:block.stl}",
        "{shape:mask,path:mask.npz}",
    ],
)
def test_no_residual_or_measurement_is_taken_in_a_solid(solid):
    trimesh.creation.box(bounds=[[1, 1, -1], [2, 2, 1]]).export("block.stl")
    np.savez("mask.npz", x=[0.5, 1.5, 2.5, 3.5], y=[0.5, 1.5, 2.5], solid=[[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]])
    data = vortices(nodes=30)
    data = {axis: data[axis] for axis in "tyx"} | {"T": 293 + data["u"]}
    problem = pose(configure(["case=bos", "fluid=air", f"geometry.solids=[{solid}]", "train.max_steps=1"]), data)
    terms = problem.recipe.solver(problem.experiment).objective.terms
    assert len(terms) == 3
    for term in terms:
        positions = problem.experiment.physics.scales.to_user(["x", "y"], term.rows[:, 1:3].cpu().numpy())
        assert 0.499 < np.abs(positions - 1.5).max(axis=1).min() < 0.6


def test_a_no_slip_wall_brings_the_fluid_to_rest_beyond_the_data(fit):
    y = np.linspace(0.5, 1, 6)
    shear = {"y": y, "x": np.linspace(0, 1, 8), "u": np.tile(y[:, None] ** 2, 8), "v": np.zeros((6, 8))}
    walls = ("geometry.bounds.y=[0,1]", "geometry.walls=[y_min]")
    run = fit(shear, "case=piv", *VISCOUS, "data.steady=true", *walls, "train.max_steps=400", "train.batch=128")
    near_wall = run.predict(x=0.5, y=[0, 0.25])
    np.testing.assert_allclose(near_wall["u"], [0, 0.0625], atol=0.015)
    assert near_wall["valid"].all()


def test_what_a_file_holds_in_and_next_to_a_solid_has_no_effect(fit):
    data = vortices(nodes=24)
    is_near = np.hypot(data["x"] - 1.5, data["y"][:, None] - 1.5) < 0.55
    spoilt = data | {name: np.where(is_near, 0.3, data[name]) for name in "uv"}
    solid = "geometry.solids=[{shape:cylinder,center:[1.5,1.5],radius:0.5}]"
    settings = ("case=piv", *VISCOUS, solid, "train.max_steps=20", "prepare.reject_outliers=false")
    clean, other = (fit(each, *settings).predict(t=0.5, x=1, y=1)["p"] for each in (data, spoilt))
    assert clean == other
