"""Exact solutions, as SymPy expressions and as sampled measurements."""

import numpy as np
import sympy
from sympy import cos, exp, pi, sin, sqrt

t, x, y, z = sympy.symbols("t x y z")
NU = 0.1
QUIET = ("export.enabled=false", "train.progress=false", "train.device=cpu")
VISCOUS = (f"fluid.nu={NU}", "fluid.rho=2")

_decay = exp(-2 * NU * t)
TAYLOR_GREEN = {
    "u": sin(x) * cos(y) * _decay,
    "v": -cos(x) * sin(y) * _decay,
    "p": (cos(2 * x) + cos(2 * y)) * _decay**2 / 2,
}

_rate = 1 / (2 * NU) - sqrt(1 / (4 * NU**2) + 4 * pi**2)
KOVASZNAY = {
    "u": 1 - exp(_rate * x) * cos(2 * pi * y),
    "v": _rate / (2 * pi) * exp(_rate * x) * sin(2 * pi * y),
    "p": 1 - exp(2 * _rate * x),
}

_abc = [exp(-NU * t) * part for part in (sin(z) + 3 * cos(y), 2 * sin(x) + cos(z), 3 * sin(y) + 2 * cos(x))]
BELTRAMI = dict(zip("uvw", _abc, strict=True)) | {"p": -sum(part**2 for part in _abc)}

BUOYANT_FLUID = {"nu": NU, "rho": 2.0, "alpha": 0.2, "beta": 0.05, "ambient": 300.0}


def buoyant_layers(up, across, g):
    """Warm layers that rise along the unit vector `up` while they diffuse and drift along `across`."""
    fluid = BUOYANT_FLUID
    phase = sum(a * axis for a, axis in zip(across, (x, y, z), strict=False)) - 0.3 * t
    excess = 4 * exp(-fluid["alpha"] * t) * sin(phase)
    rise = g * fluid["beta"] * 4 * (exp(-fluid["alpha"] * t) - exp(-NU * t)) / (NU - fluid["alpha"]) * sin(phase)
    velocity = {name: rise * a + 0.3 * b for name, a, b in zip("uvw", up, across, strict=False)}
    return velocity | {"p": sympy.Integer(0), "T": fluid["ambient"] + excess}


def sample(solution, names, **axes):
    """The fields `names` on a grid; give the axes in the order t, z, y, x."""
    grid = np.meshgrid(*axes.values(), indexing="ij")
    symbols = sympy.symbols(list(axes))
    return axes | {name: sympy.lambdify(symbols, solution[name])(*grid) + 0 * grid[0] for name in names}


def vortices(names="uv", frames=6, nodes=14):
    axes = {"t": np.linspace(0, 1, frames), "y": np.linspace(0.2, 2.8, nodes), "x": np.linspace(0, 3, nodes + 2)}
    return sample(TAYLOR_GREEN, names, **axes)
