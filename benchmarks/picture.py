"""Draw the README's picture from a fit of the noisy 2-D plume: `python benchmarks/picture.py RUN docs/plume.png`."""

import sys

import numpy as np
from cases import CASES
from matplotlib.figure import Figure

import hiddenflow

FRAME = 4

measured, truth = (np.load(path) for path in CASES["plume2d_noisy"].inputs())
found = hiddenflow.load(sys.argv[1]).predict(t=truth["t"][FRAME], x=truth["x"], y=truth["y"][:, None])
true = {name: truth[name][FRAME] for name in "uvp"}
panels = [("measured T [K]", measured["T"][FRAME], {"cmap": "inferno", "vmin": 293, "vmax": 305})]
for side, fields in (("inferred", found), ("true", true)):
    panels.append((f"{side} speed [m/s]", np.hypot(fields["u"], fields["v"]), {"vmin": 0, "vmax": 0.22}))
for side, fields in (("inferred", found), ("true", true)):
    pressure = 1e3 * (fields["p"] - fields["p"].mean())
    panels.append((f"{side} p [mPa]", pressure, {"cmap": "RdBu_r", "vmin": -8, "vmax": 8}))

figure = Figure(figsize=(11, 3.1), layout="constrained")
for axes, (title, values, colours) in zip(figure.subplots(1, len(panels)), panels, strict=True):
    figure.colorbar(axes.imshow(values, origin="lower", **colours), location="bottom", shrink=0.85, pad=0.02)
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig(sys.argv[2], dpi=90)
