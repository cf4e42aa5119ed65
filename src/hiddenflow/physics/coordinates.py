"""Coordinate systems. Equations are written for Cartesian axes, and each system says what their derivatives are."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import sympy

from hiddenflow.base.names import SPACE, STRESSES, VELOCITY

_OFF_AXIS = 1e-4  # of the length scale; any nearer, and single precision loses the terms in 1 / radius


@dataclass(frozen=True)
class Coordinates:
    """Cartesian axes."""

    kind: ClassVar[str] = "cartesian"
    is_round: ClassVar[bool] = False
    is_slab: ClassVar[bool] = False

    def directions(self, space: list[str]) -> list[str]:
        """The directions in which fields may vary, given the axes that they are functions of."""
        return space

    def derivative(self, field: str, *along: str) -> sympy.Expr:
        """A Cartesian derivative of a field, in the symbols of these coordinates."""
        return sympy.Symbol("__".join([field, *sorted(along)]))

    def express(self, residual: sympy.Expr, fields: set[str]) -> sympy.Expr:
        """A Cartesian expression in flat symbols, in those of these coordinates."""
        return residual

    def unseen(self) -> list[str]:
        """The fields that the equations need, and of which a run can say nothing."""
        return []

    def outputs(self, unknowns: list[str]) -> list[str]:
        """What a network returns for the unknown fields."""
        return unknowns

    def heights(self) -> list[float]:
        """The places off the axes' own plane or volume at which a fit imposes the equations."""
        return [0.0]

    def shares(self, field: str, order: int, height: float) -> dict[str, float]:
        """How much of each output is in a field, or in its derivative of that `order` along an axis that is hidden."""
        return {field: 1.0}

    def is_odd(self, field: str) -> bool:
        """Whether the field changes sign with x."""
        return False

    def volume(self, positions: np.ndarray) -> np.ndarray:
        """The volume that a unit of the axes' own area or volume stands for at each position."""
        return np.ones(len(positions))

    def regular(self, points: np.ndarray) -> np.ndarray:
        """Points in the network's units, moved off any place where the equations divide by zero."""
        return points

    def curvature_around(self, x: np.ndarray, slope: Callable[[], np.ndarray], curvature: np.ndarray) -> Any:
        """What a gridded scalar's Laplacian has beyond its second derivatives, given those along its last axis x."""
        return 0

    def laplacian(self, field: str, space: list[str]) -> sympy.Expr:
        return sympy.Add(*(self.derivative(field, axis, axis) for axis in self.directions(space)))

    def divergence(self, space: list[str]) -> sympy.Expr:
        return sympy.Add(*map(self.derivative, VELOCITY, self.directions(space)))

    def state(self) -> dict[str, Any]:
        return {"kind": self.kind, **vars(self)}

    def _own_symbols(self, residual: sympy.Expr, fields: set[str]) -> dict[sympy.Symbol, sympy.Expr]:
        parts = {symbol: symbol.name.split("__") for symbol in residual.free_symbols}
        return {symbol: self.derivative(*names) for symbol, names in parts.items() if names[0] in fields}


@dataclass(frozen=True)
class Axisymmetric(Coordinates):
    """The plane z = 0 of a flow that is the same at every angle around y. So x is the radius, and w the `swirl`.

    A step along z is a turn by z / x around the axis, which changes no scalar and turns each vector.
    """

    kind: ClassVar[str] = "axisymmetric"
    is_round: ClassVar[bool] = True
    swirl: bool = False

    def directions(self, space: list[str]) -> list[str]:
        return list(SPACE)

    def derivative(self, field: str, *along: str) -> sympy.Expr:
        x, others = sympy.Symbol("x"), [axis for axis in along if axis != "z"]
        if len(others) == len(along):
            is_absent = not self.swirl and _is_component(field) and field.count("w") == 1
            return sympy.Integer(0) if is_absent else super().derivative(field, *along)
        if len(along) == 2 and not others:
            twice = sum(a * b * self.derivative(last) for a, first in _turned(field) for b, last in _turned(first))
            return self.derivative(field, "x") / x + twice / x**2
        turned = sum(sign * self.derivative(name, *others) for sign, name in _turned(field)) / x
        return turned - self.derivative(field, "z") / x if others == ["x"] else turned

    def express(self, residual: sympy.Expr, fields: set[str]) -> sympy.Expr:
        return residual.xreplace(
            self._own_symbols(residual, fields) | dict.fromkeys(sympy.symbols("z g_z"), sympy.S.Zero)
        )

    def is_odd(self, field: str) -> bool:
        return _is_component(field) and len(field.replace("v", "")) == 1

    def volume(self, positions: np.ndarray) -> np.ndarray:
        return 2 * np.pi * np.abs(positions[:, -2])

    def curvature_around(self, x: np.ndarray, slope: Callable[[], np.ndarray], curvature: np.ndarray) -> Any:
        is_on_axis = np.abs(x) < (x[1] - x[0]) / 4
        return np.where(is_on_axis, curvature, slope() / np.where(is_on_axis, 1, x).astype(curvature.dtype))

    def regular(self, points: np.ndarray) -> np.ndarray:
        moved = points.copy()
        moved[:, -2] = np.copysign(np.maximum(np.abs(points[:, -2]), _OFF_AXIS), points[:, -2])
        return moved


@dataclass(frozen=True)
class Slab(Coordinates):
    """The plane z = 0 of a 3-D flow. To `reach` on either side, each field is a polynomial in z / `reach`.

    Its higher coefficients are further outputs, named like `u_z2`, in units of `crossing` times the field's own. The
    flow is 2-D where they vanish. Only stereo, which `has_w`, shows which way the fluid crosses the plane.
    """

    kind: ClassVar[str] = "slab"
    is_slab: ClassVar[bool] = True
    has_w: bool = False
    crossing: float = 1.0
    reach: float = 0.045  # of the length scale; more needs a higher degree, and less lets the outputs vary too freely
    degree: int = 2  # the least that has friction across the plane; a higher one slows the fit and gains nothing

    def directions(self, space: list[str]) -> list[str]:
        return list(SPACE)

    def derivative(self, field: str, *along: str) -> sympy.Expr:
        """Reynolds stresses are taken to be level across the plane, and to have no shear on it."""
        is_absent = field in STRESSES and ("z" in along or "w" in field)
        return sympy.Integer(0) if is_absent else super().derivative(field, *along)

    def express(self, residual: sympy.Expr, fields: set[str]) -> sympy.Expr:
        return residual.xreplace(self._own_symbols(residual, fields))

    def unseen(self) -> list[str]:
        return [] if self.has_w else ["w"]

    def outputs(self, unknowns: list[str]) -> list[str]:
        varying = [name for name in unknowns if name not in STRESSES]
        return [*unknowns, *(f"{name}_z{power}" for power in range(1, self.degree + 1) for name in varying)]

    def heights(self) -> list[float]:
        return np.polynomial.legendre.leggauss(self.degree + 1)[0].tolist()

    def shares(self, field: str, order: int, height: float) -> dict[str, float]:
        factors = {
            f"{field}_z{power}": self.crossing * math.perm(power, order) * height ** (power - order) / self.reach**order
            for power in range(max(1, order), 1 if field in STRESSES else self.degree + 1)
        }
        return factors if order else factors | {field: 1.0}


def _is_component(field: str) -> bool:
    return field in (*VELOCITY, *STRESSES)


def _turned(field: str) -> list[tuple[int, str]]:
    """The rate of change of a component with the angle, as signed components."""
    turns = {"u": (-1, "w"), "w": (1, "u")}
    return [
        (turns[letter][0], "".join(sorted(field[:i] + turns[letter][1] + field[i + 1 :])))
        for i, letter in enumerate(field if _is_component(field) else "")
        if letter in turns
    ]


CARTESIAN = Coordinates()
_KINDS: dict[str, type[Coordinates]] = {each.kind: each for each in (Coordinates, Axisymmetric, Slab)}


def coordinates_from(state: dict[str, Any]) -> Coordinates:
    return _KINDS[state["kind"]](**{key: value for key, value in state.items() if key != "kind"})
