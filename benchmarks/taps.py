"""Fit real mean PIV around a cylinder, and compare its wall pressure with pressure taps that the fit never saw.

python benchmarks/taps.py [--picture docs/taps.png]
"""

import argparse
import tempfile

import numpy as np
from cases import DATA
from matplotlib.figure import Figure

import hiddenflow

RADIUS, HEIGHT = 0.0254, -0.06
DYNAMIC_PRESSURE = 1.204 * 3.9**2 / 2
FIRST_IN_VIEW = 15  # degrees from upstream


def wall_cp(run, degrees):
    angle = np.radians(degrees)
    return run.predict(x=-RADIUS * np.cos(angle), y=HEIGHT + RADIUS * np.sin(angle))["p"] / DYNAMIC_PRESSURE


def draw(run, degrees, taps, level, path):
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    field, wall = figure.subplots(1, 2)
    x, y = np.linspace(run.domain.box.lower, run.domain.box.upper, 400).T
    found = run.predict(x=x, y=y[:, None])
    cp, u, v = (np.where(found["valid"], found[name], np.nan) for name in "puv")
    image = field.pcolormesh(1e3 * x, 1e3 * y, cp / DYNAMIC_PRESSURE + level, cmap="RdBu_r", vmin=-1, vmax=1)
    field.streamplot(1e3 * x, 1e3 * y, u, v, color="0.25", linewidth=0.5, density=0.8, arrowsize=0.6)
    field.set(aspect="equal", facecolor="0.8", xlabel="x [mm]", ylabel="y [mm]", title="Pressure from PIV")
    figure.colorbar(image, label="$C_p$")
    along = np.linspace(degrees.min(), degrees.max(), 300)
    wall.plot(along, wall_cp(run, along) + level, label="hiddenflow, from the velocity")
    wall.plot(degrees, taps, "ko", markersize=4, label="pressure taps")
    wall.set(xlabel="degrees from upstream", ylabel="$C_p$", title="Along the wall, with equal means")
    wall.legend(frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    degrees, taps = np.loadtxt(DATA / "piv_taps" / "taps.csv", delimiter=",", skiprows=1).T
    degrees, taps = degrees[degrees > FIRST_IN_VIEW], taps[degrees > FIRST_IN_VIEW]
    with tempfile.TemporaryDirectory() as folder:
        run = hiddenflow.fit(
            DATA / "piv_taps" / "mean.csv",
            *("case=piv", "fluid=air", "data.steady=true", f"run.dir={folder}"),
            geometry={"solids": [{"shape": "cylinder", "center": [0, HEIGHT], "radius": RADIUS}]},
            train={"max_seconds": 100, "seed": options.seed, "progress": False},
        )
    difference = taps - wall_cp(run, degrees)
    print(f"RMS difference in Cp: {difference.std():.4f} over {len(taps)} taps, whose own spread is {taps.std():.3f}")
    if options.picture:
        draw(run, degrees, taps, difference.mean(), options.picture)
