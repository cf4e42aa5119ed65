"""Fit real PIV with some vectors withheld, and compare the prediction of those with cubic interpolation's.

python benchmarks/experiments.py piv_jet piv_cylinder --seconds 120
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from cases import DATA
from scipy.interpolate import griddata

import hiddenflow

EXPERIMENTS = {
    "piv_jet": ("jet.npz", "case=piv", "fluid=air", "data.units.time=s", "data.units.velocity=m/s"),
    "piv_cylinder": ("karman_piv.npz", "case=piv_continuity"),
}


def withheld(shape, rng):
    """5 % of the vectors singly, and 3 % in blocks of 4 x 4."""
    frame, row, column = np.indices(shape)
    blocks = (rng.random(shape) < 0.03)[frame, row // 4, column // 4]
    return {"single": (rng.random(shape) < 0.05) & ~blocks, "blocks": blocks}


def compare(name, seconds, folder):
    file, *overrides = EXPERIMENTS[name]
    arrays = dict(np.load(DATA / name / file))
    x, y = (next(values for key, values in arrays.items() if key.startswith(axis)) for axis in "xy")
    measured = np.stack([arrays["u"], arrays["v"]], axis=-1)
    is_good = (arrays.get("mask", 0) == 0) & measured.any(axis=-1)
    groups = {kind: rows & is_good for kind, rows in withheld(is_good.shape, np.random.default_rng(0)).items()}
    hidden = groups["single"] | groups["blocks"]
    given = arrays | {component: np.where(hidden, np.nan, arrays[component]) for component in "uv"}
    run = hiddenflow.fit(given, *overrides, train={"max_seconds": seconds, "progress": False}, run={"dir": folder})

    grid, frames = np.stack(np.meshgrid(x, y), axis=-1), np.linspace(0, len(measured) - 1, 11).astype(int)
    scale = 1e-3 if "x_mm" in arrays else 1
    found = run.predict(t=run.times[frames, None, None], x=scale * x, y=scale * y[:, None])
    ours = np.stack([found["u"], found["v"]], axis=-1)
    known = (arrays.get("mask", np.zeros_like(hidden)) == 0) & ~hidden
    cubic = np.array([griddata(grid[known[i]], measured[i][known[i]], grid, "cubic") for i in frames])
    for kind, rows in groups.items():
        rows = rows[frames] & np.isfinite(cubic[..., 0])
        errors = [np.linalg.norm((each - measured[frames])[rows], axis=-1) for each in (ours, cubic)]
        rms, medians = ([statistic(e) for e in errors] for statistic in (lambda e: np.mean(e**2) ** 0.5, np.median))
        print(f"{name}, {kind}: RMS {rms[0]:.4f} (cubic {rms[1]:.4f}), median {medians[0]:.4f} ({medians[1]:.4f})")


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
