"""Everything that is known before training, gathered and checked."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.fluids import properties
from hiddenflow.geometry import Domain
from hiddenflow.measurements import Measurements, Record
from hiddenflow.names import FLOW_FIELDS, STRESSES, in_order
from hiddenflow.physics.choice import choose_system
from hiddenflow.physics.coefficients import coefficient_values
from hiddenflow.physics.determinacy import check_fields, check_inferred
from hiddenflow.physics.system import System
from hiddenflow.physics.trees import plain_name, to_tree
from hiddenflow.preparation.pipeline import prepare
from hiddenflow.preparation.regime import Regime
from hiddenflow.preparation.summary import describe, summarise
from hiddenflow.preparation.temperature import check_ambient, optical_needs
from hiddenflow.region import build_domain, build_solids, clear_of
from hiddenflow.scales import Scales, choose_scales
from hiddenflow.settings import Settings


@dataclass
class Problem:
    """`data` is the part of `record` that is in memory: a survey of it, or one window."""

    settings: Settings
    record: Record
    data: Measurements
    summary: dict[str, Any]
    system: System
    regime: Regime
    coefficients: dict[str, float]
    domain: Domain
    walls: np.ndarray
    scales: Scales

    @property
    def hidden(self) -> list[str]:
        return [name for name in self.system.fields if name not in self.data.fields]

    @property
    def velocity_is_hidden(self) -> bool:
        return set(self.system.velocity) <= set(self.hidden)

    @property
    def needs_anchor(self) -> bool:
        """Whether T is known only up to a constant."""
        return "T" in self.hidden

    def window(self, times: np.ndarray, limit: float) -> "Problem":
        """The problem of the frames at `times`, with at most about `limit` samples and its own origin of time."""
        offset = self.scales.offset | ({"t": float(times[0] + times[-1]) / 2} if len(times) else {})
        return replace(self, data=self.record.select(times, limit), scales=replace(self.scales, offset=offset))

    def at_random_times(self, positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Points in the network's units, at the given positions and at times within the data."""
        if "t" in self.system.axes:
            times = self.data.times
            positions = np.column_stack([rng.uniform(times[0], times[-1], len(positions)), positions])
        return self.scales.to_network(self.system.axes, positions)

    def describe(self) -> list[str]:
        scales, units = self.scales, self.data.origin.units
        found = f"L = {scales.length:.4g} {units['length']}, U = {scales.velocity:.4g} {units.get('velocity', 'm/s')}"
        found += f", dT = {scales.unit['T']:.4g} K" if "T" in scales.unit else ""
        numbers = "".join(f", {name} = {value:.4g}" for name, value in scales.numbers(self.coefficients).items())
        equations = f"equations: {', '.join(self.system.equations) or 'none'}"
        hidden = f"hidden fields: {', '.join(self.hidden) or 'none'}"
        return [*describe(self.summary), *self.regime.notes, f"{equations}; {hidden}", f"scales: {found}{numbers}"]


def pose(settings: Settings, source: Any = None) -> Problem:
    """Read `source`, or else `data.path`, and refuse whatever cannot be fitted."""
    record = _read(settings, source)
    survey = record.survey()
    _check_read(survey, settings)
    solids = build_solids(settings.geometry, survey.space)
    system, regime = choose_system(clear_of(solids, survey), record.times, settings)
    record = record.map(lambda part: _observed_part(part, system, settings))
    data = _observed_part(survey, system, settings)
    for name, residual in system.equations.items():
        plain_name(name), to_tree(residual)  # fail now if the run could not be saved
    coefficients = coefficient_values(system, settings)
    check_fields(system, data, coefficients)
    check_inferred(settings.infer, set(data.fields), coefficients)
    summary = summarise(record, data)
    if "T" in data.fields and "ambient" in coefficients:
        check_ambient(data, settings.fluid)
    domain, walls = build_domain(data, solids, settings.geometry)
    given = settings.scales
    if settings.train.method == "plain" and "T" in data.fields and "ambient" in coefficients and not given.temperature:
        given = replace(given, temperature=abs(summary["hot_temperature"] - coefficients["ambient"]))
    scales = choose_scales(clear_of(solids, data), record.times, domain.box, system, coefficients, given)
    problem = Problem(settings, record, data, summary, system, regime, coefficients, domain, walls, scales)
    if len(walls) and not system.has_velocity:
        raise HiddenflowError("geometry: no-slip walls need the velocity among the fitted fields")
    _check_anchor(problem)
    return problem


def _read(settings: Settings, source: Any) -> Record:
    if (source is None) == (settings.data.path is None):
        raise HiddenflowError("give the measurements once, as in data.path=temperature.npz")
    own_fields = System.from_classes(settings.equations, 2, time=True).fields
    wanted = settings.data.fields or in_order({*FLOW_FIELDS, *own_fields, *(STRESSES if settings.data.steady else ())})
    return prepare(settings.data.path if source is None else source, wanted, settings)


def _check_read(data: Measurements, settings: Settings) -> None:
    label = settings.data.path or "the data"
    if needs := optical_needs(data, properties(settings.fluid), settings.data.depth):
        why = "; planar BOS is a sum along the line of sight, and holds only for a 2-D flow" * ("data.depth" in needs)
        raise HiddenflowError(f"{label}: to get T from {', '.join(data.fields)}, set {' and '.join(needs)}{why}")
    if absent := set(settings.data.fields or []) - set(data.fields):
        raise HiddenflowError(f"data.fields names {min(absent)}, which {label} lacks")


def _observed_part(data: Measurements, system: System, settings: Settings) -> Measurements:
    label = settings.data.path or "the data"
    if "w" in data.fields and "w" not in system.fields and not settings.data.planar:
        raise HiddenflowError(f"{label} has w in a single plane; if the flow is 2-D, say so with data.planar=true")
    unused = [name for name in data.fields if name not in system.fields]
    if len(unused) == len(data.fields) or set(unused) & set(settings.data.fields or ()):
        hint = "; case=bos uses temperature" if "T" in unused else ""
        raise HiddenflowError(f"{label} has {', '.join(unused)}, which these equations do not involve{hint}")
    fields = {name: data.fields[name] for name in system.fields if name in data.fields}
    std = {name: values for name, values in data.std.items() if name in fields}
    return replace(data, fields=fields, std=std).noting(ignored=(*data.origin.ignored, *unused))


def _check_anchor(problem: Problem) -> None:
    position = problem.settings.anchor.at
    if position is None:
        return
    if not problem.needs_anchor:
        raise HiddenflowError("anchor.at fixes the level of a hidden temperature, and this fit has none")
    if len(position) != problem.domain.dim or not problem.domain.contains(np.array([position]))[0]:
        raise HiddenflowError(f"anchor.at={position} is not a point of the measured fluid")
