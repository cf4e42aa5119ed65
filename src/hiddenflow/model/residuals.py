"""Evaluate a system's equations on the network's jets."""

import sympy
import torch
from torch import Tensor

from hiddenflow.model.channels import Channels
from hiddenflow.physics.system import System
from hiddenflow.scales import Scales


class Residuals(torch.nn.Module):
    """The residuals of `system` in the user's units, with the coefficients named in `inferred` as parameters.

    Numbers are held as tensors, so that a compiled graph serves any data set.
    """

    offsets: Tensor
    units: Tensor
    given: Tensor
    is_inferred: Tensor
    magnitudes: Tensor

    def __init__(
        self,
        system: System,
        scales: Scales,
        coefficients: dict[str, float],
        channels: Channels,
        inferred: tuple[str, ...] = (),
    ) -> None:
        super().__init__()
        self.names = list(system.equations)
        self.channels = channels
        self.coefficient_names = list(coefficients)
        self.computations = torch.nn.ModuleList(computation.evaluate for computation in system.make_computations())
        variables = [name for name in system.symbols if name not in coefficients]
        index = channels.index(system.axes)
        self.from_points = {name: system.axes.index(name) for name in variables if name in system.axes}
        self.from_jets = {
            name: (index[tuple(name.split("__")[1:])], system.fields.index(name.split("__")[0]))
            for name in variables
            if name not in system.axes
        }
        self.variables = variables
        for name, numbers in {
            "offsets": [scales.offset.get(name, 0.0) for name in variables],
            "units": [scales.unit_of(name) for name in variables],
            "given": list(coefficients.values()),
            "is_inferred": [name in inferred for name in coefficients],
            "magnitudes": [_magnitude(e, system, scales, coefficients) for e in system.equations.values()],
        }.items():
            self.register_buffer(name, torch.tensor(numbers, dtype=torch.float64))
        self.log_factors = torch.nn.Parameter(torch.zeros(len(coefficients)), requires_grad=bool(inferred))

    def coefficients(self) -> dict[str, Tensor]:
        values = self.given * torch.exp(self.log_factors * self.is_inferred)
        return dict(zip(self.coefficient_names, values.unbind(), strict=True))

    def forward(self, points: Tensor, jets: Tensor) -> Tensor:
        """One row of residuals for each equation."""
        values = self.symbols(points, jets)
        return torch.stack(
            [evaluate(values)[name] for name, evaluate in zip(self.names, self.computations, strict=True)]
        )

    def symbols(self, points: Tensor, jets: Tensor) -> dict[str, Tensor]:
        """The value of each symbol of the equations."""
        values = self.coefficients()
        by_channel = [channel.unbind(1) for channel in jets.unbind()]
        for i, name in enumerate(self.variables):
            if name in self.from_points:
                value = points[:, self.from_points[name]]
            else:
                channel, field = self.from_jets[name]
                value = torch.zeros_like(points[:, 0]) if channel is None else by_channel[channel][field]
            values[name] = self.offsets[i] + self.units[i] * value
        return values


def _magnitude(residual: sympy.Expr, system: System, scales: Scales, coefficients: dict[str, float]) -> float:
    """The typical size of an equation's largest term among those with first derivatives, or else among all."""
    sizes = {name: coefficients[name] if name in coefficients else scales.unit_of(name) for name in system.symbols}
    sizes |= dict.fromkeys(system.velocity, scales.velocity)
    terms = sympy.Add.make_args(sympy.expand(residual))
    leading = [term for term in terms if any(symbol.name.count("__") == 1 for symbol in term.free_symbols)]
    values = {sympy.Symbol(name): sympy.Float(size) for name, size in sizes.items()}
    return max(float(abs(term.xreplace(values))) for term in leading or terms) or 1.0
