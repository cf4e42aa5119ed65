"""The governing equations as SymPy residuals, each zero on a solution.

This module imports only SymPy and runs on Python 3.10, so any Modulus release can wrap it.
Coefficients are the symbols `nu`, `rho`, `alpha`, `beta`, `ambient` and `g_x`, `g_y`, `g_z`.
"""

from typing import Any

from sympy import Expr, Function, Symbol, symbols

t = Symbol("t")
nu, rho, alpha, beta, ambient = symbols("nu rho alpha beta ambient")


class Flow:
    """The fields and differential operators of a 2-D or 3-D flow, unsteady unless `time` is false."""

    def __init__(self, dim: int, time: bool) -> None:
        if dim not in (2, 3):
            raise ValueError(f"dim must be 2 or 3, not {dim}")
        self.space = symbols("x y z")[:dim]
        self.coordinates = (*self.space, t) if time else self.space
        self.velocity = [self.field(name) for name in "uvw"[:dim]]

    def field(self, name: str) -> Expr:
        return Function(name)(*self.coordinates)

    def material_derivative(self, f: Expr) -> Expr:
        return f.diff(t) + sum(u * f.diff(x) for u, x in zip(self.velocity, self.space, strict=True))

    def laplacian(self, f: Expr) -> Expr:
        return sum(f.diff(x, 2) for x in self.space)


def continuity(flow: Flow) -> dict[str, Expr]:
    return {"continuity": sum(u.diff(x) for u, x in zip(flow.velocity, flow.space, strict=True))}


def momentum(flow: Flow, buoyant: bool = False) -> dict[str, Expr]:
    """Incompressible momentum balance; `p` is the departure from the ambient fluid's hydrostatic pressure."""
    p = flow.field("p")
    lightness = beta * (flow.field("T") - ambient) if buoyant else 0
    return {
        f"momentum_{x.name}": (
            flow.material_derivative(u) + p.diff(x) / rho - nu * flow.laplacian(u) + lightness * Symbol(f"g_{x.name}")
        )
        for u, x in zip(flow.velocity, flow.space, strict=True)
    }


def mean_momentum(flow: Flow) -> dict[str, Expr]:
    """Momentum balance of a mean flow. `uu`, `uv`, ... are the covariances of the velocity's fluctuations."""
    return {
        name: residual
        + sum(flow.field("".join(sorted(i + j))).diff(x) for j, x in zip("uvw", flow.space, strict=False))
        for i, (name, residual) in zip("uvw", momentum(flow).items(), strict=False)
    }


def transport(flow: Flow, name: str, diffusivity: Expr) -> Expr:
    """Advection and diffusion of the scalar field `name`."""
    scalar = flow.field(name)
    return flow.material_derivative(scalar) - diffusivity * flow.laplacian(scalar)


def heat(flow: Flow) -> dict[str, Expr]:
    return {"heat": transport(flow, "T", alpha)}


def expansion(temperature: Any, beta: Any = beta, ambient: Any = ambient) -> Any:
    """The ambient density over the local one, at constant pressure. For an ideal gas, `beta` is 1 / `ambient`."""
    return 1 + beta * (temperature - ambient)


def thickening(expansion: Any) -> Any:
    """A gas's viscosity and conductivity over their ambient values. For air it is within 8 % up to 1,500 K."""
    return expansion**0.7


def low_mach(flow: Flow) -> dict[str, Expr]:
    """A gas that is far hotter than its surroundings, at a pressure that hardly changes its density.

    The coefficients are those of the ambient gas. Mass and momentum are balanced for each unit of mass.
    """
    temperature, p, pairs = flow.field("T"), flow.field("p"), list(zip(flow.velocity, flow.space, strict=True))
    volume, [divergence] = expansion(temperature), continuity(flow).values()
    viscosity, conductivity = nu * thickening(volume), alpha * thickening(volume)
    equations = {"continuity": divergence - flow.material_derivative(volume) / volume}
    for u, x in pairs:
        friction = sum((viscosity * (u.diff(y) + v.diff(x))).diff(y) for v, y in pairs)
        friction -= (viscosity * divergence).diff(x) * 2 / 3
        lift = beta * (temperature - ambient) * Symbol(f"g_{x.name}")
        equations[f"momentum_{x.name}"] = (
            flow.material_derivative(u) + volume * p.diff(x) / rho - volume * friction + lift
        )
    conduction = sum((conductivity * temperature.diff(x)).diff(x) for x in flow.space)
    return equations | {"heat": flow.material_derivative(temperature) - volume * conduction}
