"""A system of residuals over flat symbols such as `u`, `u__x` and `nu`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import sympy
from hydra.utils import get_class
from physicsnemo.sym import PDE
from sympy.core.function import AppliedUndef

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import AXES, VELOCITY, in_order
from hiddenflow.base.settings import import_path
from hiddenflow.physics.coordinates import CARTESIAN, Coordinates

Derivative = tuple[str, ...]


class Transport(NamedTuple):
    """Along the flow, a scalar changes by `diffusivity` times its spreading, which is plainly its Laplacian.

    If the diffusivity varies with the scalar, it is the ambient one, and the spreading is `by_laplacian` times the
    Laplacian plus `by_steepness` times the squared gradient.
    """

    equation: str
    diffusivity: sympy.Expr
    by_laplacian: sympy.Expr = sympy.Integer(1)
    by_steepness: sympy.Expr = sympy.Integer(0)


@dataclass
class System(PDE):
    """The equations of one fit. `axes` are the coordinates, and `fields` what a run gives.

    An equation is known by its form and never by its name: see `continuity`, `momentum` and `transported`.
    """

    axes: list[str]
    fields: list[str]
    equations: dict[str, sympy.Expr]
    coordinates: Coordinates = CARTESIAN

    @classmethod
    def from_classes(
        cls, classes: Mapping[str, Any], dim: int, time: bool, coordinates: Coordinates = CARTESIAN
    ) -> "System":
        """Gather the equations of `PDE` classes, or of those at the given import paths."""
        space = list(AXES[1 : dim + 1])
        equations: dict[str, sympy.Expr] = {}
        for key, target in classes.items():
            own = equations_of(key, target, len(coordinates.directions(space)), time)
            if repeated := set(equations) & set(own):
                raise HiddenflowError(f"equations.{key} repeats the equation {min(repeated)}")
            equations |= own
        fields = {f.name for residual in equations.values() for f in residual.atoms(AppliedUndef)}
        flat = {name: coordinates.express(_flatten(residual), fields) for name, residual in equations.items()}
        flat = {name: residual for name, residual in flat.items() if residual != 0}
        used = {symbol.name.split("__")[0] for residual in flat.values() for symbol in residual.free_symbols}
        return cls(
            ["t", *space] if time else space, in_order(fields & used - set(coordinates.unseen())), flat, coordinates
        )

    @property
    def space(self) -> list[str]:
        return [axis for axis in self.axes if axis != "t"]

    @property
    def velocity(self) -> list[str]:
        """The components along the axes."""
        return list(VELOCITY[: len(self.space)])

    @property
    def has_velocity(self) -> bool:
        return set(self.velocity) <= set(self.fields)

    @cached_property
    def symbols(self) -> list[str]:
        return sorted({symbol.name for residual in self.equations.values() for symbol in residual.free_symbols})

    @property
    def unknowns(self) -> list[str]:
        """The fields, and then those that only the equations need."""
        return [*self.fields, *self.coordinates.unseen()]

    @property
    def outputs(self) -> list[str]:
        """What the network returns, which starts with the fields."""
        return self.coordinates.outputs(self.unknowns)

    @property
    def parameters(self) -> list[str]:
        return [name for name in self.symbols if name.split("__")[0] not in (*self.unknowns, *self.axes)]

    @property
    def derivatives(self) -> set[Derivative]:
        """The axes of every derivative that occurs, such as ("t",) and ("x", "x")."""
        return {self.along(name) for name in self.symbols} - {()}

    def along(self, symbol: str) -> Derivative:
        """The axes of a symbol's derivative, without one that is hidden."""
        return tuple(axis for axis in symbol.split("__")[1:] if axis in self.axes)

    def shares(self, symbol: str, height: float = 0.0) -> dict[str, float]:
        """How much of each output's derivative `along` the axes is in a symbol, in the network's units."""
        field, *axes = symbol.split("__")
        return self.coordinates.shares(field, len(axes) - len(self.along(symbol)), height)

    def fields_in(self, equation: str) -> set[str]:
        return {symbol.name.split("__")[0] for symbol in self.equations[equation].free_symbols} & set(self.fields)

    def laplacian_suffices(self) -> bool:
        """Whether second derivatives occur only as sums over all the axes of space."""
        first, *others = self.space
        if not all(len(axes) == 1 or axes[0] == axes[1] != "t" for axes in self.derivatives):
            return False
        return all(
            sympy.expand(residual.diff(_second(field, first)) - residual.diff(_second(field, axis))) == 0
            for residual in self.equations.values()
            for field in self.unknowns
            for axis in others
        )

    def is_like(self, other: "System") -> bool:
        """Whether both have the same equations, whatever their names, order and constant factors."""
        return len(self.equations) == len(other.equations) and all(
            any(_is_multiple(mine, theirs) for mine in self.equations.values()) for theirs in other.equations.values()
        )

    @cached_property
    def continuity(self) -> list[str]:
        """The equations that say only that the velocity has no divergence."""
        divergence = self.coordinates.divergence(self.space)
        return [name for name, residual in self.equations.items() if _is_multiple(residual, divergence)]

    @cached_property
    def momentum(self) -> dict[str, sympy.Expr]:
        """The equations in which the flow carries a component of its velocity, each with that term's factor."""
        return {
            name: factor
            for name, residual in self.equations.items()
            for component in VELOCITY
            if (factor := residual.diff(*sympy.symbols(f"v {component}__y"))) != 0
        }

    @cached_property
    def transported(self) -> dict[str, Transport]:
        """The fields that obey advection and diffusion alone."""
        scalars = [(name, field) for name in self.equations for field in self.fields_in(name) - {*VELOCITY, "p"}]
        return {field: found for name, field in scalars if (found := self._transport(name, field))}

    @cached_property
    def has_variable_density(self) -> bool:
        """Whether the acceleration that a pressure gives depends on the temperature."""
        pressure, temperature = sympy.symbols("p__y T")
        return any(
            (self.equations[name].diff(pressure) / factor).has(temperature) for name, factor in self.momentum.items()
        )

    def _transport(self, name: str, field: str) -> Transport | None:
        residual, scalar = self.equations[name], sympy.Symbol(field)
        factor, slopes = (
            residual.diff(*sympy.symbols(f"v {field}__y")),
            [sympy.Symbol(f"{field}__{x}") for x in self.space],
        )
        if factor == 0 or self.fields_in(name) - {field, *VELOCITY}:
            return None
        by_laplacian, by_steepness = (
            -residual.diff(_second(field, "x")) / factor,
            -residual.diff(slopes[0], 2) / 2 / factor,
        )
        if {symbol.name for symbol in (by_laplacian + by_steepness).free_symbols} - {field, *self.parameters}:
            return None
        expected = sum(
            sympy.Symbol(u) * slope - by_steepness * slope**2 for u, slope in zip(self.velocity, slopes, strict=True)
        )
        expected -= by_laplacian * self.coordinates.laplacian(field, self.space)
        expected += sympy.Symbol(f"{field}__t") if "t" in self.axes else 0
        if not _vanishes(residual - factor * expected):
            return None
        if not by_laplacian.has(scalar) and by_steepness == 0:
            return Transport(name, by_laplacian)
        if "ambient" not in self.parameters or (usual := by_laplacian.subs(scalar, sympy.Symbol("ambient"))) == 0:
            return None
        return Transport(name, usual, by_laplacian / usual, by_steepness / usual)

    def residual_unit(self, equation: str) -> str:
        """In SI, if the equation has one of the usual forms."""
        residual = self.equations[equation]
        if equation in self.continuity and residual.diff(sympy.Symbol("v__y")) == 1:
            return "1/s"
        if self.momentum.get(equation) == 1:
            return "m/s^2"
        return "K/s" if residual.diff(*sympy.symbols("v T__y")) == 1 else ""


def equations_of(key: str, target: Any, dim: int, time: bool) -> dict[str, sympy.Expr]:
    try:
        if not issubclass(kind := get_class(target) if isinstance(target, str) else target, PDE):
            raise TypeError("it is not a PDE class")
        pde = kind(dim=dim, time=time)
    except (ImportError, TypeError, ValueError) as error:
        label = import_path(target) if isinstance(target, str | type) else repr(target)
        raise HiddenflowError(
            f"equations.{key}: cannot make {label}(dim=, time=): {error.__cause__ or error}"
        ) from error
    return {name: sympy.sympify(residual).doit() for name, residual in pde.equations.items()}


def _is_multiple(one: sympy.Expr, other: sympy.Expr) -> bool:
    """Whether one residual is the other times a factor without derivatives."""
    derivatives = sorted((symbol for symbol in other.free_symbols if "__" in symbol.name), key=str)
    if not derivatives or (factor := one.diff(derivatives[0]) / other.diff(derivatives[0])) == 0:
        return False
    return not any("__" in symbol.name for symbol in factor.free_symbols) and sympy.expand(one - factor * other) == 0


def _vanishes(expression: sympy.Expr) -> bool:
    """Tried at arbitrary numbers if SymPy's expansion, which leaves fractional powers apart, does not show it."""
    if (expanded := sympy.expand(expression)) == 0:
        return True
    symbols = sorted(expanded.free_symbols, key=str)
    terms = [
        term.xreplace({each: sympy.Float(0.5 + 0.618**i) for i, each in enumerate(symbols, 2)})
        for term in sympy.Add.make_args(expanded)
    ]
    return bool(abs(sum(terms)) < 1e-12 * max(map(abs, terms)))


def _second(field: str, axis: str) -> sympy.Symbol:
    return sympy.Symbol(f"{field}__{axis}__{axis}")


def _flatten(residual: sympy.Expr) -> sympy.Expr:
    """Replace fields and their derivatives by symbols, named as PhysicsNeMo names them."""
    names = {symbol: symbol.name for symbol in residual.free_symbols}
    names |= {field: field.name for field in residual.atoms(AppliedUndef)}
    for derivative in residual.atoms(sympy.Derivative):
        if derivative.derivative_count > 2:
            raise HiddenflowError(f"derivatives above the second are not supported, but an equation has {derivative}")
        names[derivative] = "__".join([derivative.expr.name, *sorted(axis.name for axis in derivative.variables)])
    return residual.xreplace({atom: sympy.Symbol(name) for atom, name in names.items()})
