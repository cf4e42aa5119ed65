"""The small 2-D plume in classic Modulus Sym, on the espresso paper's scales. docs/modulus.md has the environment.

python plume.py training.max_steps=2000
"""

from pathlib import Path

import modulus.sym
import numpy as np
from classic import AXES, PlanarFlow, fit_domain, nodes_of, perceptron
from modulus.sym.domain.inferencer import PointVTKInferencer
from modulus.sym.solver import Solver
from modulus.sym.utils.io.vtk import VTKUniformGrid

DATA = Path(__file__).resolve().parents[2] / "data" / "plume.npz"
LENGTH, SPEED, AMBIENT = 0.065, 0.1, 293.15
NU, ALPHA, BETA, GRAVITY = 1.516e-5, 2.074e-5, 3.4e-3, 9.8


@modulus.sym.main(config_path="conf", config_name="config")
def run(cfg):
    data = np.load(DATA)
    excess = float(data["T"].max(axis=(1, 2)).mean()) - AMBIENT
    t, y, x = np.meshgrid(data["t"] * SPEED / LENGTH, data["y"] / LENGTH, data["x"] / LENGTH, indexing="ij")
    points = np.column_stack([t.ravel(), x.ravel(), y.ravel()])

    pde = PlanarFlow(
        {"nu": NU / (SPEED * LENGTH), "alpha": ALPHA / (SPEED * LENGTH), "rho": 1, "ambient": 0}
        | {"beta": BETA * excess, "g_x": 0, "g_y": -GRAVITY * LENGTH / SPEED**2}
    )
    nodes = nodes_of(pde, perceptron(pde, cfg.custom.layers, cfg.custom.width, "tanh"))
    measured = {"T": (data["T"].ravel() - AMBIENT) / excess}
    domain = fit_domain(pde, nodes, points, measured, cfg.custom.data_weight, cfg.custom.batch)

    bounds = [[x.min(), x.max()], [y.min(), y.max()]]
    grid = VTKUniformGrid(bounds, [x.shape[2], x.shape[1]], {"velocity": ["u", "v", None], "p": ["p"], "T": ["T"]})
    middle = {AXES[0]: np.full((x[0].size, 1), t.mean())}
    domain.add_inferencer(PointVTKInferencer(grid, nodes, {"x": ["x"], "y": ["y"]}, pde.fields, middle), "plume")
    Solver(cfg, domain).solve()


if __name__ == "__main__":
    run()
