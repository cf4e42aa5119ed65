"""Save a small random network with the residuals that classic Modulus finds for it: `python residuals.py OUT.json`.

tests/test_classic.py computes the same residuals with hiddenflow.
"""

import json
import sys
from pathlib import Path

import torch
from classic import AXES, PlanarFlow, nodes_of, perceptron, weights_of
from modulus.sym.graph import Graph
from modulus.sym.key import Key

COEFFICIENTS = {"nu": 0.1, "alpha": 0.2, "rho": 2.0, "beta": 0.5, "ambient": 0.3, "g_x": 1.0, "g_y": -3.0}

torch.manual_seed(0)
pde = PlanarFlow(COEFFICIENTS)
network = perceptron(pde, layers=2, width=6, activation="tanh")
for parameter in network.parameters():
    torch.nn.init.normal_(parameter, std=0.7)
graph = Graph(nodes_of(pde, network), [Key(axis) for axis in AXES], [Key(name) for name in pde.equations])
points = torch.rand(8, 3) * 2 - 1
found = graph({axis: points[:, [i]].requires_grad_() for i, axis in enumerate(AXES)})
saved = {"coefficients": COEFFICIENTS, "points": points.tolist(), "weights": [w.tolist() for w in weights_of(network)]}
Path(sys.argv[1]).write_text(json.dumps(saved | {"residuals": {name: found[name][:, 0].tolist() for name in found}}))
