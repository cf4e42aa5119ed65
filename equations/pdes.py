"""The governing equations as PhysicsNeMo `PDE` classes."""

from physicsnemo.sym import PDE

from hiddenflow.equations.expressions import Flow, continuity, heat, low_mach, mean_momentum, momentum


class Continuity(PDE):
    """Mass conservation in an incompressible fluid."""

    def __init__(self, dim: int, time: bool = True) -> None:
        self.dim = dim
        self.equations = continuity(Flow(dim, time))


class NavierStokes(PDE):
    """Continuity and momentum at constant density."""

    def __init__(self, dim: int, time: bool = True) -> None:
        flow = Flow(dim, time)
        self.dim = dim
        self.equations = continuity(flow) | momentum(flow)


class ReynoldsAveraged(PDE):
    """Continuity and momentum of a turbulent mean, whose Reynolds stresses are measured."""

    def __init__(self, dim: int, time: bool = False) -> None:
        flow = Flow(dim, time)
        self.dim = dim
        self.equations = continuity(flow) | mean_momentum(flow)


class Boussinesq(PDE):
    """Continuity and momentum, with the buoyancy of a fluid that expands linearly with temperature."""

    def __init__(self, dim: int, time: bool = True) -> None:
        flow = Flow(dim, time)
        self.dim = dim
        self.equations = continuity(flow) | momentum(flow, buoyant=True)


class HeatTransport(PDE):
    """Advection and diffusion of temperature."""

    def __init__(self, dim: int, time: bool = True) -> None:
        self.dim = dim
        self.equations = heat(Flow(dim, time))


class LowMach(PDE):
    """Mass, momentum and heat in a gas whose density, viscosity and conductivity vary with its temperature."""

    def __init__(self, dim: int, time: bool = True) -> None:
        self.dim = dim
        self.equations = low_mach(Flow(dim, time))
