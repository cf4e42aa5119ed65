"""A dye that is carried by the flow and diffuses: an equation of your own, added without touching the engine."""

from physicsnemo.sym import PDE
from sympy import Symbol

from hiddenflow.equations.expressions import Flow


class DyeTransport(PDE):
    """Adds the field `c` and the coefficient `diffusivity`."""

    def __init__(self, dim: int, time: bool = True) -> None:
        flow = Flow(dim, time)
        c = flow.field("c")
        self.dim = dim
        self.equations = {"dye": flow.material_derivative(c) - Symbol("diffusivity") * flow.laplacian(c)}
