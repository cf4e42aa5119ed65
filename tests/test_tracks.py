"""Particle tracks: trajectories through noisy positions, and the accelerations that they show."""

from pathlib import Path

import numpy as np
import pytest
import sympy
from flows import TAYLOR_GREEN, VISCOUS, t, vortices, x, y
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from hiddenflow import load, read
from hiddenflow.configure import configure
from hiddenflow.problem import pose

ALL = ["u", "v", "ax", "ay"]
FRAMES = np.arange(30) * 0.1


def orbits(times=FRAMES, noise=0.0, seed=0, count=60):
    """Particles that circle the origin at one radian a second, as (time, particle) arrays."""
    rng = np.random.default_rng(seed)
    place = rng.uniform(1, 2, count) * np.exp(1j * (rng.uniform(0, 7, count) + times[:, None]))
    jitter = noise * rng.standard_normal((2, *place.shape))
    numbers = np.tile(np.arange(count), (len(times), 1))
    return {"t": times, "x": place.real + jitter[0], "y": place.imag + jitter[1], "track": numbers}


def errors(data):
    """Of the velocity and of the acceleration, at each sample."""
    place, found = data.coords["x"] + 1j * data.coords["y"], data.fields
    speeding = found["ax"] + 1j * found["ay"] if "ax" in found else np.nan
    return np.abs(found["u"] + 1j * found["v"] - 1j * place), np.abs(speeding + place)


def rms(values):
    return np.sqrt(np.nanmean(values**2))


def test_long_steps_along_a_curve_give_its_tangent_and_not_its_chord():
    velocity, acceleration = errors(data := read(orbits(np.arange(12) * 0.6), ALL))
    chord = 1.5 * (np.sin(0.3) / 0.3 - np.cos(0.3))
    assert rms(velocity) < chord / 10 and rms(acceleration.reshape(-1, 11)[:, 1:-1]) < 0.01
    assert rms(acceleration / data.std["ax"]) < 1.5  # a track's ends are less sure, and say so


@given(st.integers(0, 100))
def test_noise_is_averaged_along_a_track_and_its_size_is_known(seed):
    data = read(orbits(noise=0.002, seed=seed, count=20), ALL)
    velocity, acceleration = errors(data)
    assert rms(velocity) < 0.4 * 0.002 * 2 / 0.1 and data.origin.rejected == 0
    assert 0.7 < rms(acceleration / data.std["ax"]) / 2**0.5 < 1.4


def test_gaps_unlinked_particles_and_wrong_links_leave_no_wrong_vector():
    tracks, rng = orbits(noise=1e-4), np.random.default_rng(1)
    for axis in "xy":
        tracks[axis][17:, :6] = tracks[axis][17:, 5::-1].copy()  # six tracks go on with another's particle
    tracks["x"][8, 10] += 0.2
    tracks["y"][-1, 11] += 0.2
    tracks["track"][rng.random(tracks["x"].shape) < 0.05] = -1
    data = read(tracks, ALL)
    velocity, acceleration = errors(data)
    assert velocity.max() < 0.01 and np.nanmax(acceleration) < 0.2
    assert 8 <= data.origin.rejected <= 12 and data.size > 0.92 * 29 * 60


def test_two_pulses_give_a_velocity_and_four_an_acceleration_too():
    pairs = read(orbits(np.array([0, 0.05])), ALL)
    assert list(pairs.fields) == ["u", "v"] and errors(pairs)[0].max() < 1e-3
    velocity, acceleration = errors(read(orbits(np.array([0, 0.02, 0.16, 0.18]), noise=1e-5), ALL))
    assert len(velocity) == 3 * 60 and velocity.max() < 0.004 and rms(acceleration) < 0.05


def shake_the_box(unit):
    rng, rows = np.random.default_rng(0), []
    for frame in range(3):
        table = np.column_stack([rng.uniform(0, 9, (150, 3)), np.ones((150, 3)), np.arange(150), np.full((150, 3), 40)])
        rows += [f'ZONE T="Snapshot"\nSOLUTIONTIME={frame / 1000}\nI=150, J=1, K=1\nDATAPACKING = POINT']
        rows += [" ".join(map(str, row)) for row in table]
    names = ["x[mm]", "y[mm]", "z[mm]", "Vx[m/s]", "Vy[m/s]", "Vz[m/s]", "trackID", *(f"A{a}{unit}" for a in "xyz")]
    Path("stb.dat").write_text("\n".join(["VARIABLES = " + " ".join(f'"{name}"' for name in names), *rows, ""]))
    return ["case=piv", "fluid=water", "data.path=stb.dat", "data.units.time=s"]


@pytest.mark.parametrize(
    ("unit", "stated", "expected"),
    [
        ("[m/s^2]", [], 40),
        ("[mm/s²]", [], 0.04),
        ("[m/s^2]", ["data.y_axis=down"], -40),
        ("", ["data.units.acceleration=cm/s^2"], 0.4),
        ("", [], None),
        ("[m/s^2]", ["data.steady=true", "data.laminar=true"], None),
    ],
)
def test_a_files_own_accelerations_are_used_if_their_unit_is_known(unit, stated, expected):
    data = pose(configure([*shake_the_box(unit), *stated])).experiment.lead.data
    assert data.fields["ay"] == pytest.approx(expected) if expected else "Ay" + unit in data.origin.ignored


def test_a_grid_keeps_to_its_vectors():
    flow = vortices()
    assert pose(configure(["case=piv", *VISCOUS]), flow | {"ax": flow["u"]}).experiment.lead.recorded == ["u", "v"]


def tracked_vortices(times, count, noise):
    """Each row of `times` has its own particles."""
    flow, rng, parts = sympy.lambdify([t, x, y], list(TAYLOR_GREEN.values())), np.random.default_rng(0), []
    for number, own in enumerate(np.atleast_2d(times)):
        start = rng.uniform(0.05, np.pi - 0.05, 2 * count)
        paths = solve_ivp(
            lambda now, at: np.ravel(flow(now, *at.reshape(2, -1))[:2]), own[[0, -1]], start, t_eval=own, rtol=1e-8
        )
        across, up = paths.y.reshape(2, -1) + noise * rng.standard_normal((2, count * len(own)))
        parts.append([np.tile(own, count), across, up, np.repeat(number * count + np.arange(count), len(own))])
    return dict(zip(["t", "x", "y", "track"], np.hstack(parts), strict=True))


def vortex_errors(run, time):
    """Of the velocity and of the pressure, relative to their variation."""
    where = np.random.default_rng(1).uniform(0.3, 2.8, (2, 200))
    u, _, p = sympy.lambdify([t, x, y], list(TAYLOR_GREEN.values()))(time, *where)
    found = run.predict(t=time, x=where[0], y=where[1])
    return np.std(found["u"] - u) / np.std(u), np.std(found["p"] - p) / np.std(p)


def test_noisy_positions_give_the_flow_and_its_pressure(fit):
    tracks = tracked_vortices(np.linspace(0, 1, 8), 150, 2e-4)
    run = fit(tracks, "case=piv", *VISCOUS, "train.max_steps=500", "train.batch=256")
    assert run.metrics["misfit_held_out/ax"] < 0.02 and run.metrics["verdict"]["units"]["ax"] == "m/s^2"
    velocity, pressure = vortex_errors(run, 0.5)
    assert velocity < 0.01 and pressure < 0.03


@pytest.mark.parametrize(
    ("step", "noise", "is_advected"), [(0.1, 0, False), (0.1, 0.01, False), (0.6, 0, True), (1.5, 0, True)]
)
def test_steps_are_advected_if_they_are_long_and_not_because_they_are_noisy(step, noise, is_advected):
    problem = pose(configure(["case=piv", *VISCOUS]), orbits(np.arange(12) * step, noise, count=200))
    assert problem.experiment.lead.is_advected(problem.system) == is_advected
    assert ("ax" in problem.experiment.lead.recorded) != is_advected


@pytest.mark.parametrize("overrides", [(), ("data.y_axis=down",), ("data.steady=true", "data.laminar=true")])
def test_the_exact_flow_carries_each_particle_along_its_long_step(overrides):
    problem = pose(configure(["case=piv", *VISCOUS, *overrides]), orbits(np.arange(8) * 0.5))
    physics, tracers, spin = problem.experiment.physics, problem.experiment.lead, -1 if "down" in str(overrides) else 1
    scales, axes = physics.scales, physics.system.axes

    def turning(points, channels):
        at = dict(zip(axes, scales.to_user(axes, points).T, strict=True))
        jets = np.zeros((channels.count, len(points), 3))
        jets[0, :, :2] = scales.to_network(["u", "v"], spin * np.column_stack([-at["y"], at["x"]]))
        jets[-1, :, 0], jets[-2, :, 1] = -spin / scales.unit_of("u__y"), spin / scales.unit_of("v__x")
        return jets

    samples, sight = tracers.samples(physics, 1000, None, False, np.random.default_rng(0)), tracers.sight(physics)
    along_steps, at_middles = (sight.read(turning, where) for where in (samples.places, samples.points))
    assert rms(along_steps - samples.targets) < 2e-4 * rms(samples.targets) < rms(at_middles - samples.targets) / 50


def test_pairs_of_pulses_far_apart_give_the_flow_and_not_its_chords(fit):
    pairs = np.arange(8)[:, None] * 0.2 + [0, 1]
    run = fit(tracked_vortices(pairs, 120, 1e-4), "case=piv", *VISCOUS, "train.max_steps=600", "train.batch=256")
    velocity, pressure = vortex_errors(load(run.path), 1.2)
    assert velocity < 0.005 and pressure < 0.02 and run.metrics["verdict"]["passed"]
