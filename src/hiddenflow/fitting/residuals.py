"""Evaluate a system's equations on the network's jets."""

from collections.abc import Sequence

import numpy as np
import sympy
import torch
from torch import Tensor

from hiddenflow.fitting.formulas import Formula
from hiddenflow.physics.channels import Channels
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System


class Residuals(torch.nn.Module):
    """The residuals of `system` in the user's units, with the coefficients named in `inferred` as parameters.

    They are taken at each of the `heights` in turn, for a slab. Numbers are held as tensors, so that a compiled graph
    serves any data set.
    """

    offsets: Tensor
    units: Tensor
    given: Tensor
    is_inferred: Tensor
    mixture: Tensor

    def __init__(
        self,
        system: System,
        scales: Scales,
        coefficients: dict[str, float],
        channels: Channels,
        inferred: tuple[str, ...] = (),
        heights: Sequence[float] = (0.0,),
    ) -> None:
        super().__init__()
        self.names = list(system.equations)
        self.channels = channels
        self.coefficient_names = list(coefficients)
        self.formulas = [Formula(residual) for residual in system.equations.values()]
        self.variables = variables = [name for name in system.symbols if name not in coefficients]
        for name, numbers in {
            "mixture": [[_mixture(name, system, channels, height) for height in heights] for name in variables],
            "offsets": [scales.offset.get(name, 0.0) for name in variables],
            "units": [scales.unit_of(name) for name in variables],
            "given": list(coefficients.values()),
            "is_inferred": [name in inferred for name in coefficients],
        }.items():
            self.register_buffer(name, torch.tensor(np.array(numbers), dtype=torch.float64))
        self.log_factors = torch.nn.Parameter(torch.zeros(len(coefficients)), requires_grad=bool(inferred))

    def coefficients(self) -> dict[str, Tensor]:
        values = self.given * torch.exp(self.log_factors * self.is_inferred)
        return dict(zip(self.coefficient_names, values.unbind(), strict=True))

    def forward(self, points: Tensor, jets: Tensor, given: dict[str, Tensor] | None = None) -> Tensor:
        """One row of residuals for each equation. `given` takes the place of coefficients."""
        values = self.symbols(points, jets) | (given or {})
        return torch.stack([formula(values) for formula in self.formulas])

    def symbols(self, points: Tensor, jets: Tensor) -> dict[str, Tensor]:
        """The value of each symbol of the equations."""
        table = torch.cat([points.T, jets.transpose(1, 2).flatten(0, 1)])
        values = torch.addcmul(self.offsets[:, None], self.units[:, None], (self.mixture @ table).flatten(1))
        return self.coefficients() | dict(zip(self.variables, values.unbind(), strict=True))


def _mixture(symbol: str, system: System, channels: Channels, height: float) -> np.ndarray:
    """How much of a symbol lies in each row of a table of the axes, and then each channel's outputs."""
    of_outputs = np.zeros((channels.count, len(system.outputs)))
    if symbol not in system.axes and (channel := channels.index(system.axes)[system.along(symbol)]) is not None:
        for name, share in system.shares(symbol, height).items():
            of_outputs[channel, system.outputs.index(name)] = share
    return np.concatenate([[axis == symbol for axis in system.axes], of_outputs.ravel()])


def magnitudes(system: System, scales: Scales, coefficients: dict[str, float]) -> list[float]:
    return [_magnitude(residual, system, scales, coefficients) for residual in system.equations.values()]


def _magnitude(residual: sympy.Expr, system: System, scales: Scales, coefficients: dict[str, float]) -> float:
    """The typical size of an equation's largest term among those with first derivatives, or else among all.

    In a stream that carries the flow along, that is its size in the stream's own frame.
    """
    sizes = {name: coefficients[name] if name in coefficients else scales.unit_of(name) for name in system.symbols}
    sizes |= dict.fromkeys(system.velocity, scales.velocity)
    terms = sympy.Add.make_args(sympy.expand(residual))
    leading = [term for term in terms if any(symbol.name.count("__") == 1 for symbol in term.free_symbols)]
    values = {sympy.Symbol(name): sympy.Float(size) for name, size in sizes.items()}
    size = max(float(abs(term.xreplace(values))) for term in leading or terms) or 1.0
    return size * (scales.pace if any(symbol.name.endswith("__t") for symbol in residual.free_symbols) else 1)
