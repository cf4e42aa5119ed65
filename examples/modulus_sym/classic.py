"""hiddenflow's equations, and a fit of them, in the classes of classic Modulus Sym."""

import sys
from pathlib import Path

import numpy as np
from modulus.sym.domain import Domain
from modulus.sym.domain.constraint import PointwiseConstraint, PointwiseInteriorConstraint
from modulus.sym.eq.pde import PDE
from modulus.sym.geometry.parameterization import Parameterization
from modulus.sym.geometry.primitives_2d import Rectangle
from modulus.sym.key import Key
from modulus.sym.models.activation import Activation
from modulus.sym.models.fully_connected import FullyConnectedArch
from sympy import Symbol

sys.path.append(str(Path(__file__).resolve().parents[2] / "equations"))
import expressions

AXES = ("t", "x", "y")


class PlanarFlow(PDE):
    """Navier-Stokes, with buoyancy and heat if `coefficients` has `beta`."""

    def __init__(self, coefficients):
        flow, is_buoyant = expressions.Flow(dim=2, time=True), "beta" in coefficients
        residuals = expressions.continuity(flow) | expressions.momentum(flow, is_buoyant)
        residuals |= expressions.heat(flow) if is_buoyant else {}
        values = {Symbol(name): value for name, value in coefficients.items()}
        self.equations = {name: residual.subs(values) for name, residual in residuals.items()}
        self.fields = ["u", "v", "p", "T"] if is_buoyant else ["u", "v", "p"]


def perceptron(pde, layers, width, activation):
    return FullyConnectedArch(
        [Key(axis) for axis in AXES],
        [Key(name) for name in pde.fields],
        layer_size=width,
        nr_layers=layers,
        activation_fn=Activation[activation.upper()],
        weight_norm=False,
    )


def weights_of(network):
    """Each layer as one matrix with the bias as its last column, as hiddenflow keeps them."""
    linear = [layer.linear for layer in (*network._impl.layers, network._impl.final_layer)]
    return [np.column_stack([each.weight.detach().cpu(), each.bias.detach().cpu()]) for each in linear]


def nodes_of(pde, network):
    return [*pde.make_nodes(), network.make_node("flow")]


def fit_domain(pde, nodes, points, measured, weight, batch):
    """The equations in the box of `points`, rows of (t, x, y), and the `measured` fields at those points.

    Modulus sums a loss over its batch, and weights interior points by area. These weights make both terms means.
    """
    (t0, x0, y0), (t1, x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    interior = PointwiseInteriorConstraint(
        nodes,
        Rectangle((x0, y0), (x1, y1)),
        dict.fromkeys(pde.equations, 0),
        batch,
        lambda_weighting=dict.fromkeys(pde.equations, 1 / ((x1 - x0) * (y1 - y0))),
        parameterization=Parameterization({Symbol("t"): (t0, t1)}),
        batch_per_epoch=100,
    )
    columns = {name: values[:, None] for name, values in measured.items()}
    data = PointwiseConstraint.from_numpy(
        nodes,
        {axis: points[:, [i]] for i, axis in enumerate(AXES)},
        columns,
        batch,
        lambda_weighting={name: np.full_like(values, weight / batch) for name, values in columns.items()},
    )
    domain = Domain()
    domain.add_constraint(interior, "equations")
    domain.add_constraint(data, "measurements")
    return domain
