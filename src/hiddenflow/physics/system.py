"""A system of residuals over flat symbols such as `u`, `u__x` and `nu`."""

from dataclasses import dataclass
from functools import cached_property

import sympy
from hydra.utils import get_class
from physicsnemo.sym import PDE
from sympy.core.function import AppliedUndef

from hiddenflow.errors import HiddenflowError
from hiddenflow.names import AXES, VELOCITY, in_order

Derivative = tuple[str, ...]


@dataclass
class System(PDE):
    """The equations of one fit. `axes` are the coordinates, and `fields` what the network returns."""

    axes: list[str]
    fields: list[str]
    equations: dict[str, sympy.Expr]

    @classmethod
    def from_classes(cls, classes: dict[str, str], dim: int, time: bool) -> "System":
        """Gather the equations of the `PDE` classes at the given import paths."""
        equations: dict[str, sympy.Expr] = {}
        for key, target in classes.items():
            try:
                if not issubclass(kind := get_class(target), PDE):
                    raise TypeError("it is not a PDE class")
                pde = kind(dim=dim, time=time)
            except (ImportError, TypeError, ValueError) as error:
                cause = error.__cause__ or error
                raise HiddenflowError(f"equations.{key}: cannot make {target}(dim=, time=): {cause}") from error
            if repeated := set(equations) & set(pde.equations):
                raise HiddenflowError(f"equations.{key} repeats the equation {min(repeated)}")
            equations |= {name: sympy.sympify(residual).doit() for name, residual in pde.equations.items()}
        fields = {f.name for residual in equations.values() for f in residual.atoms(AppliedUndef)}
        flat = {name: _flatten(residual) for name, residual in equations.items()}
        return cls(list(AXES[0 if time else 1 : dim + 1]), in_order(fields), flat)

    @property
    def space(self) -> list[str]:
        return [axis for axis in self.axes if axis != "t"]

    @property
    def velocity(self) -> list[str]:
        return list(VELOCITY[: len(self.space)])

    @property
    def has_velocity(self) -> bool:
        return set(self.velocity) <= set(self.fields)

    @cached_property
    def symbols(self) -> list[str]:
        return sorted({symbol.name for residual in self.equations.values() for symbol in residual.free_symbols})

    @property
    def parameters(self) -> list[str]:
        return [name for name in self.symbols if name.split("__")[0] not in (*self.fields, *self.axes)]

    @property
    def derivatives(self) -> set[Derivative]:
        """The axes of every derivative that occurs, such as ("t",) and ("x", "x")."""
        return {tuple(name.split("__")[1:]) for name in self.symbols if "__" in name}

    def fields_in(self, equation: str) -> set[str]:
        return {symbol.name.split("__")[0] for symbol in self.equations[equation].free_symbols} & set(self.fields)

    def laplacian_suffices(self) -> bool:
        """Whether second derivatives occur only as Laplacians."""
        first, *others = self.space
        if not all(len(axes) == 1 or axes[0] == axes[1] != "t" for axes in self.derivatives):
            return False
        return all(
            sympy.expand(residual.diff(_second(field, first)) - residual.diff(_second(field, axis))) == 0
            for residual in self.equations.values()
            for field in self.fields
            for axis in others
        )

    def transported(self) -> dict[str, tuple[str, sympy.Expr]]:
        """For each field that obeys plain advection and diffusion, its equation's name and its diffusivity."""
        found = {}
        for name, residual in self.equations.items():
            for field in self.fields_in(name) - {*VELOCITY, "p"}:
                diffusivity = -residual.diff(_second(field, "x"))
                expected = sum(
                    sympy.Symbol(u) * sympy.Symbol(f"{field}__{x}") - diffusivity * _second(field, x)
                    for u, x in zip(self.velocity, self.space, strict=True)
                ) + sympy.Symbol(f"{field}__t") * int("t" in self.axes)
                is_constant = {symbol.name for symbol in diffusivity.free_symbols} <= set(self.parameters)
                if is_constant and sympy.expand(residual - expected) == 0:
                    found[field] = (name, diffusivity)
        return found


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
