"""Fit a reference flow, add its uncertainty, and compare that with the true error of the velocity.

python benchmarks/intervals.py plume2d plume2d_noisy cylinder_noisy
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from cases import CASES

import hiddenflow


def compare(run, truth, ambient):
    """The share within 1.96 sigma by region, and RMS error over RMS sigma in each fifth of the points by sigma."""
    known = hiddenflow.read(truth)
    found = run.predict(**dict(zip(known.coords, np.ix_(*known.coords.values()), strict=True)))
    error = np.array([found[name] - known.fields[name] for name in "uv"])
    sigma = np.array([found[f"{name}_std"] for name in "uv"])
    regions = {"all": np.ones(known.shape, bool)}
    if ambient:
        regions = {"plume": known.fields["T"] > ambient + 1, "outside": known.fields["T"] <= ambient + 1}
    for name, inside in regions.items():
        print(f"  {name}: {np.mean((np.abs(error) < 1.96 * sigma)[:, inside]):.1%} covered", end=";")
    fifths = np.array_split(np.argsort(sigma, axis=None), 5)
    ratios = [np.linalg.norm(error.flat[rows]) / np.linalg.norm(sigma.flat[rows]) for rows in fifths]
    print(" error / sigma by fifths:", *(f"{ratio:.2f}" for ratio in ratios))
    speed = np.array([known.fields[name] for name in "uv"])
    for name, inside in {"determined": found["determined"], "not determined": ~found["determined"]}.items():
        if inside.any():
            relative = np.linalg.norm(error[:, inside]) / np.linalg.norm(speed[:, inside])
            print(f"  {name}: {inside.mean():.0%} of the points, velocity error {relative:.1%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--seconds", type=float, help="for each fit (default: the case's own)")
    parser.add_argument("--keep", type=Path, help="leave the runs in this folder, and use those that it holds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.cases:
            case, folder = CASES[name], (options.keep or Path(scratch)) / name
            data, truth = case.inputs()
            train = {"max_seconds": options.seconds or case.seconds, "progress": False}
            if not folder.exists():
                hiddenflow.fit(data, *case.overrides, train=train, run={"dir": folder})
            started = time.monotonic()
            run = hiddenflow.add_uncertainty(folder, data=data if isinstance(data, dict) else None)
            cost = (time.monotonic() - started) / run.metrics["seconds"]
            errors = {key: round(value, 2) for key, value in hiddenflow.score(run, truth, case.ambient).items()}
            print(f"{name}: {errors}; verdict passed: {run.metrics['verdict']['passed']}; cost {cost:.2f}x the fit")
            compare(run, truth, case.ambient)


if __name__ == "__main__":
    main()
