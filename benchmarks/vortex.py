"""The least pressure of a Lamb-Oseen vortex whose core is one PIV window wide, with the window stated and without.

python benchmarks/vortex.py [--view 8] [--seconds 60]
"""

import argparse
import tempfile

import numpy as np
from scipy import ndimage

import hiddenflow

RADIUS = 0.5  # in windows, which overlap by half
FINE = 41  # points across a window


def window_means(view):
    """Of the vortex whose circulation is 2 pi, centred between the nodes."""
    fine = np.arange(-(view + 2) * FINE, (view + 2) * FINE + 1) / (2 * FINE)
    x, y = fine + 0.17, fine[:, None] - 0.13
    spin = (1 - np.exp(-(x**2 + y**2) / RADIUS**2)) / (x**2 + y**2)
    box = np.r_[0.5, np.ones(2 * FINE - 1), 0.5] / (2 * FINE)
    nodes = slice(2 * FINE, -2 * FINE + 1, FINE)
    means = [
        ndimage.convolve1d(ndimage.convolve1d(each, box, 0), box, 1)[nodes, nodes] for each in (-y * spin, x * spin)
    ]
    return {"x": x[nodes], "y": y[nodes, 0], "u": means[0], "v": means[1]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--view", type=int, default=8, help="its width in windows")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    for window in (1, "null"):
        with tempfile.TemporaryDirectory() as folder:
            run = hiddenflow.fit(
                window_means(options.view),
                *("case=piv", "fluid.nu=1e-9", "fluid.rho=1", "data.steady=true", "data.laminar=true"),
                *(f"data.window={window}", f"train.max_seconds={options.seconds}", f"run.dir={folder}"),
                "train.progress=false",
            )
        center, *around = run.predict(x=[0, 3, -3, 0, 0], y=[0, 0, 0, 3, -3])["p"]
        least = center - np.mean(around) - 1 / 18  # the pressure at a radius r is -1 / (2 r**2)
        print(f"window={window}: {least / (-np.log(2) / RADIUS**2):.1%} of the true least pressure", flush=True)
