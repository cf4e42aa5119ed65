"""What holds for a flow, whatever measured it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from hiddenflow.geometry import Domain
from hiddenflow.physics.boundaries import Boundary
from hiddenflow.physics.references import References
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System


class Limit(NamedTuple):
    """Something that the data cannot support, and what a user may do about it."""

    name: str
    text: str
    advice: str


@dataclass
class Scope:
    """How far the equations that were asked for could be kept.

    Without `resolves_time`, each frame stands alone. `approximate` are the fields whose equations omit terms,
    which only runs of format 3 or earlier have.
    """

    resolves_time: bool = True
    approximate: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)


@dataclass
class Physics:
    """`fluid` has all that is known of the fluid, and `coefficients` what the equations use of it.

    `units` has each quantity's unit. `boundaries`, `references` and the coefficients to be `inferred` are for a fit,
    and a saved run does not keep them.
    """

    system: System
    coefficients: dict[str, float]
    fluid: dict[str, float]
    units: dict[str, str]
    scales: Scales
    domain: Domain
    scope: Scope = field(default_factory=Scope)
    inferred: tuple[str, ...] = ()
    boundaries: list[Boundary] = field(default_factory=list)
    references: References = field(default_factory=References)

    def describe_scales(self) -> str:
        scales, units = self.scales, self.units
        found = f"L = {scales.length:.4g} {units['length']}, U = {scales.velocity:.4g} {units.get('velocity', 'm/s')}"
        found += f", dT = {scales.unit['T']:.4g} K" if "T" in scales.unit else ""
        return found + "".join(f", {name} = {value:.4g}" for name, value in scales.numbers(self.coefficients).items())
