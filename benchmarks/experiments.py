"""Fit real planar PIV with some vectors withheld, and compare the prediction of those with a smoothing spline's.

python benchmarks/experiments.py piv_jet piv_cylinder --seconds 120

The spline is given the same vectors, after the same rejection of outliers. It has the smoothing, in space and time,
that best predicts the withheld vectors, which the fit never sees.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
from cases import DATA
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

import hiddenflow
from hiddenflow.data.preparation.outliers import reject_outliers
from hiddenflow.data.texture import fill_gaps

# The cylinder's record has no calibration. This one makes it 13.4 mm wide, in water at 0.11 m/s: Re = 1,500.
PIXEL, PULSE, INTERVAL = 1e-4, 1.9e-3, 3.8e-3
CYLINDER = {"shape": "cylinder", "center": [724 * PIXEL, 207 * PIXEL], "radius": 67 * PIXEL, "no_slip": True}
SCORED = 240_000  # vectors, in the middle frames


def jet():
    arrays = dict(np.load(DATA / "piv_jet" / "jet.npz"))
    arrays |= {axis: 1e-3 * arrays.pop(f"{axis}_mm") for axis in "xy"}
    return arrays, {"fluid": "air"}


def cylinder():
    raw = np.load(DATA / "piv_cylinder" / "karman_piv.npz")
    arrays = {name: np.where(raw["mask"] == 0, raw[name] * PIXEL / PULSE, np.nan) for name in "uv"}
    arrays |= {"t": INTERVAL * np.arange(len(raw["u"])), "y": PIXEL * raw["y_px"], "x": PIXEL * raw["x_px"]}
    return arrays, {"fluid": "water", "geometry": {"solids": [CYLINDER]}}


EXPERIMENTS = {"piv_jet": jet, "piv_cylinder": cylinder}


def withheld(shape, rng):
    """5 % of the vectors singly, and 3 % in blocks of 4 x 4."""
    frame, row, column = np.indices(shape)
    blocks = (rng.random(shape) < 0.03)[frame, row // 4, column // 4]
    return {"singly": (rng.random(shape) < 0.05) & ~blocks, "in blocks": blocks}


def smoothed(fields, stiffness, coupling, order):
    """Least squares on (field, t, y, x) with a penalty on derivatives, which is diagonal in cosine modes."""
    t, y, x = np.ix_(*(2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in fields.shape[1:]))
    penalty, known = (stiffness * (coupling * t + y + x) ** order).astype(np.float32), np.isfinite(fields).ravel()

    def penalised(values):
        modes = fft.dctn(values.reshape(fields.shape), axes=(1, 2, 3), norm="ortho")
        return known * values + fft.idctn(penalty * modes, axes=(1, 2, 3), norm="ortho").ravel()

    shape, start = (fields.size,) * 2, fill_gaps(fields.reshape(-1, *fields.shape[2:])).ravel()
    system = LinearOperator(shape, penalised, dtype=np.float32)
    scaling = LinearOperator(shape, lambda values: values / (known + penalty.mean()), dtype=np.float32)
    return cg(system, np.nan_to_num(fields).ravel(), start, rtol=1e-6, maxiter=200, M=scaling)[0].reshape(fields.shape)


def best_spline(given, measured, rows):
    choices = itertools.product((1e-3, 0.03, 1), (0.0, 0.1, 1.0), (2, 3))
    splines = (smoothed(given.astype(np.float32), *choice) for choice in choices)
    return min(splines, key=lambda spline: np.mean((spline - measured)[:, rows] ** 2))


def compare(name, seconds, folder):
    arrays, settings = EXPERIMENTS[name]()
    whole = hiddenflow.read(arrays)
    groups = withheld(whole.shape, np.random.default_rng(0))
    given = whole.without(groups["singly"] | groups["in blocks"])
    train = {"max_seconds": seconds, "progress": False}
    run = hiddenflow.fit(given, case="piv", train=train, run={"dir": folder}, **settings)

    count = SCORED // whole.fields["u"][0].size
    frames = slice((len(whole.times) - count) // 2, (len(whole.times) + count) // 2)
    found = run.predict(t=whole.times[frames, None, None], y=whole.coords["y"][:, None], x=whole.coords["x"])
    ours = np.array([found[name] for name in "uv"])
    measured, screened = (np.array([reject_outliers(each).fields[n][frames] for n in "uv"]) for each in (whole, given))
    groups = {kind: rows[frames] & np.isfinite(measured[0]) & found["valid"] for kind, rows in groups.items()}
    spline = best_spline(screened, measured, groups["singly"] | groups["in blocks"])
    for kind, rows in groups.items():
        errors = [np.linalg.norm((each - measured)[:, rows], axis=0) for each in (ours, spline)]
        rms, medians = ([statistic(e) for e in errors] for statistic in (lambda e: np.mean(e**2) ** 0.5, np.median))
        print(f"{name}, {kind}: RMS {rms[0]:.3g} (spline {rms[1]:.3g}), median {medians[0]:.3g} ({medians[1]:.3g}) m/s")
    print("verdict passed:", run.metrics["verdict"]["passed"])
    if run.domain.solids:
        wall, force = hiddenflow.surface_loads(run), hiddenflow.body_force(run)
        front = wall["x"].argmax()
        print(f"Cp at the stagnation point {wall['cp'][front]:.2f} +- {1.96 * wall['cp_std'][front]:.2f}", end="; ")
        print(f"Cd {force['cd'].mean():.2f} +- {1.96 * force['cd_std'].mean():.2f} at {force['speed']:.3f} m/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=EXPERIMENTS)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--keep", type=Path, help="leave the runs in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names:
            compare(name, options.seconds, (options.keep or Path(scratch)) / name)


if __name__ == "__main__":
    main()
