"""Recover a decaying vortex array from pictures of the dye that it stirs. Dimensionless; under a minute on two cores.

python examples/dye/run.py [KEY=VALUE ...]
"""

import sys
from pathlib import Path

import numpy as np

import hiddenflow
from hiddenflow.simulate.spectral import SpectralSolver

NU, DIFFUSIVITY, INTERVAL = 0.05, 0.03, 0.1


def stirred_dye():
    solver = SpectralSolver((2 * np.pi, 2 * np.pi), (64, 64), NU, DIFFUSIVITY)
    x, y = np.meshgrid(*solver.axes, indexing="ij")
    state = solver.to_modes(
        np.array([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), np.sin(2 * x + y) + np.cos(2 * y)])
    )
    frames = [solver.on_grid(modes, solver.axes) for modes in solver.frames(state, range(16), 1 / INTERVAL, 4)]
    axes = {"t": INTERVAL * np.arange(len(frames)), "x": solver.axes[0], "y": solver.axes[1]}
    return axes | dict(zip("uvcp", np.stack(frames, axis=1), strict=True))


def main(overrides):
    truth = stirred_dye()
    run = hiddenflow.fit(
        {name: truth[name] for name in "txyc"},
        *overrides,
        config_dir=Path(__file__).parent,
        case="dye",
        fluid={"nu": NU, "rho": 1},
        train={"max_steps": 1500},
    )
    return hiddenflow.score(run, truth)


if __name__ == "__main__":
    print("errors in percent:", main(sys.argv[1:]))
