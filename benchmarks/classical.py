"""The classical route to a pressure, and SPICY, each with the smoothing that the truth favours.

python benchmarks/classical.py wake_plane wake_snapshots wake_tracks wake_tracks_sparse duct [--spicy]

Vectors are smoothed by a Gaussian on a grid, and by radial basis functions elsewhere. The momentum equation then gives
the pressure's gradient, which is integrated by least squares. SPICY's own pressure solver is for steady flows, so it
supplies the velocity alone, with its penalty on divergence, and shares the rest.
"""

import argparse
import itertools

import numpy as np
from cases import CASES, DATA, WATER
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

import hiddenflow
from hiddenflow.configure import configure
from hiddenflow.data.preparation.averaging import average
from hiddenflow.data.record import Record
from hiddenflow.physics.fluids import properties
from hiddenflow.results.trust.through_plane import potential

ORDERS, FOURTH_ORDER = (2, 4), np.array([1, -8, 0, 8, -1]) / 12


def pressure(fluid, velocity, rate, spacing, stresses=None, order=2):
    """Of vectors shaped (component, [z,] y, x), with the `spacing` along x, y[, z], by differences of that `order`."""

    def slope(values, axis):
        found = np.gradient(values, spacing[axis], axis=-1 - axis, edge_order=2)
        if order == 4:
            inner = (..., slice(2, -2), *[slice(None)] * axis)
            found[inner] = ndimage.correlate1d(values, FOURTH_ORDER, axis=-1 - axis)[inner] / spacing[axis]
        return found

    axes, slopes = range(len(spacing)), []
    for i, u in enumerate(velocity):
        force = -rate[i] + sum(fluid["nu"] * slope(slope(u, j), j) - velocity[j] * slope(u, j) for j in axes)
        if stresses:
            force -= sum(slope(stresses["".join(sorted("uvw"[i] + "uvw"[j]))], j) for j in axes)
        slopes.append(fluid["rho"] * force)
    return potential(slopes[::-1], spacing[::-1])


def errors(truth, velocity, pressures=None):
    """In percent. `velocity` is shaped (component, ...), and `pressures` has one array for each frame."""
    true = np.array([truth[name] for name in "uvw"[: len(velocity)]])
    found = {"velocity": 100 * np.linalg.norm(velocity - true) / np.linalg.norm(true)}
    if pressures is not None:
        ours, theirs = (np.reshape(each, (len(pressures), -1)) for each in (pressures, truth["p"]))
        ours, theirs = (each - each.mean(axis=1, keepdims=True) for each in (ours, theirs))
        found["pressure"] = 100 * np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    return found


def steps_of(truth):
    return [truth[axis][1] - truth[axis][0] for axis in "xyz" if axis in truth]


def on_plane(fluid, data, truth):
    frames = [np.abs(data.times - time).argmin() for time in truth["t"]]
    for in_time, in_space in itertools.product((0, 0.4, 0.7), (0, 0.5, 0.75, 1, 1.5)):
        widths = (0, in_time, in_space, in_space)
        smooth = ndimage.gaussian_filter(np.array([data.fields[name] for name in "uv"]), widths, mode="nearest")
        rates = ndimage.correlate1d(smooth, FOURTH_ORDER, axis=1) / np.diff(data.times).mean()
        for order in ORDERS:
            pressures = [pressure(fluid, smooth[:, i], rates[:, i], steps_of(truth), order=order) for i in frames]
            yield errors(truth, smooth[:, frames], pressures)


def on_mean(fluid, data, truth):
    mean = average(Record.holding(data)).fields
    for width, order in itertools.product((0, 0.4, 0.7, 1), ORDERS):
        smooth = {name: ndimage.gaussian_filter(values, width, mode="nearest") for name, values in mean.items()}
        velocity = np.array([smooth["u"], smooth["v"]])
        yield errors(truth, velocity, [pressure(fluid, velocity, 0 * velocity, steps_of(truth), smooth, order)])


def by_rbf(positions, values, places, size):
    for kernel, smoothing in (("thin_plate_spline", 1e-6), ("cubic", 1e-6), ("quintic", 1e-8)):
        yield RBFInterpolator(positions / size, values, kernel=kernel, smoothing=smoothing)(places / size)


def by_spicy(positions, values, places, size):
    from spicy_vki import Spicy

    for per_basis in (3, 6):
        per_basis *= 1 + len(positions) // 5000  # its matrices are dense
        regression = Spicy(list(values.T), list(positions.T / size), basis="gauss", model="laminar", verbose=0)
        regression.collocation([per_basis, 10 * per_basis], method="semirandom", r_mM=[0.05, 1.5], eps_l=0.8)
        regression.Assembly_Regression(alpha_div=0.01)
        regression.Solve(K_cond=1e10)
        yield np.transpose(regression.get_sol(list(places.T / size)))


def on_particles(fluid, data, truth, regress):
    def frame(number, places):
        rows = np.flatnonzero(data.coords["t"] == data.times[number])
        return np.array(list(regress(data.points(rows)[:, 1:], data.values(rows), places, data.view_size())))

    if "p" not in truth:
        found = frame(np.abs(data.times - truth["t"][0]).argmin(), np.column_stack([truth[axis] for axis in "xyz"]))
        yield from (errors(truth, each.T) for each in found)
        return
    z, y, x = np.meshgrid(truth["z"], truth["y"], truth["x"], indexing="ij")
    places, later = np.column_stack([x.ravel(), y.ravel(), z.ravel()]), np.searchsorted(data.times, truth["t"])
    frames = np.array([[frame(number, places) for number in later + shift] for shift in (-2, -1, 0, 1)])
    frames = frames.transpose(2, 0, 1, 4, 3).reshape(-1, 4, len(later), 3, *x.shape)
    step = np.diff(data.times).mean()
    for first, before, after, last in frames:  # samples of tracks lie midway between the truth's times
        velocity = (before + after) / 2
        for rate, order in itertools.product(((after - before) / step, (last - first) / (3 * step)), ORDERS):
            pressures = [
                pressure(fluid, *each, steps_of(truth), order=order) for each in zip(velocity, rate, strict=True)
            ]
            yield errors(truth, velocity.swapaxes(0, 1), pressures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="+", choices=[name for name in CASES if name.startswith(("wake", "duct", "turb"))]
    )
    parser.add_argument("--spicy", action="store_true", help="regress scattered vectors by SPICY")
    options = parser.parse_args()
    for name in options.cases:
        source, truth = CASES[name].inputs()
        if not CASES[name].overrides:  # an experiment file of the wake's plane
            source = DATA / "wake3d" / "plane.npz"
        fluid = properties(configure(CASES[name].overrides or WATER).fluid)
        data, truth = hiddenflow.read(source), truth if isinstance(truth, dict) else dict(np.load(truth))
        if data.gridded:
            trials = list((on_plane if "t" in truth else on_mean)(fluid, data, truth))
        else:
            trials = list(on_particles(fluid, data, truth, by_spicy if options.spicy else by_rbf))
        print(name, *(f"{key}={min(each[key] for each in trials):.3g}" for key in trials[0]), flush=True)


if __name__ == "__main__":
    main()
