"""Exact solutions, as SymPy expressions and as sampled measurements."""

import itertools
import os

import numpy as np
import sympy
from sympy import cos, exp, pi, sin, sqrt

t, x, y, z = sympy.symbols("t x y z")
NU = 0.1
DEVICE = os.environ.get("HIDDENFLOW_TEST_DEVICE", "cpu")
QUIET = ("export.enabled=false", "train.progress=false", f"train.device={DEVICE}")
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


# Round flows: x is the radius, y the axis and w the swirl. All have rho = 2.
POISEUILLE = {"u": sympy.Integer(0), "v": 1 - x**2, "p": -4 * 2 * NU * y}

_k, _core = 1 / (4 * NU), 1 - exp(-(x**2) / (4 * NU))
BURGERS = {
    **{"u": -x / 2, "v": y, "w": _core / x},
    "p": -(x**2 / 4 + y**2) - _core**2 / x**2 + 2 * _k * (sympy.Ei(-_k * x**2) - sympy.Ei(-2 * _k * x**2)),
}

_column = 4 * sympy.besselj(0, x)
ROUND_COLUMN = {
    "u": sympy.Integer(0),
    "v": 9.8 * BUOYANT_FLUID["beta"] * _column * (exp(-0.2 * t) - exp(-NU * t)) / (NU - 0.2),
    "p": sympy.Integer(0),
    "T": BUOYANT_FLUID["ambient"] + _column * exp(-0.2 * t),
}


def strained_blob(alpha):
    """A warm blob that a round straining flow draws out along the axis. A force must cancel its buoyancy."""
    across = (0.3 - 2 * alpha) * exp(-t) + 2 * alpha
    along = (0.1 + alpha) * exp(2 * t) - alpha
    shape = exp(-(x**2) / (2 * across) - (y - 0.8 * exp(t)) ** 2 / (2 * along)) / (across * sqrt(along))
    return {"u": -x / 2, "v": y, "p": -(x**2 / 4 + y**2), "T": BUOYANT_FLUID["ambient"] + 0.5 * shape}


def lamb_oseen(radius):
    """A steady vortex at the origin, as with no viscosity. With rho = 1, its least pressure is -ln 2 / radius**2."""
    square = x**2 + y**2 + 1e-12
    spin = (1 - exp(-square / radius**2)) / square
    return {"u": -y * spin, "v": x * spin}


def window_means(solution, names, width, **axes):
    """`sample`, with each value the mean over a square in x and y."""
    nodes, weights = np.polynomial.legendre.leggauss(6)
    means = dict.fromkeys(names, 0.0)
    for (a, one), (b, other) in itertools.product(zip(nodes, weights, strict=True), repeat=2):
        moved = sample(solution, names, **axes | {"x": axes["x"] + a * width / 2, "y": axes["y"] + b * width / 2})
        means = {name: means[name] + one * other / 4 * moved[name] for name in names}
    return axes | means
