"""Build an experiment and its recipe from the settings, and refuse whatever cannot be fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import ACCELERATION, FLOW_FIELDS, SI, STRESSES, in_order, quantity
from hiddenflow.base.settings import SHORT_FORM, Bounds, ScaleSettings, Settings, is_number
from hiddenflow.configure.instruments import instrument_settings
from hiddenflow.data.preparation.summary import describe_all
from hiddenflow.data.preparation.support import Shortfall
from hiddenflow.data.preparation.temperature import hot_temperature
from hiddenflow.fitting.recipe import Recipe, own_recipe, papers_recipe
from hiddenflow.geometry import Domain, Shape
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.advice import advising
from hiddenflow.instruments.bos.arrangement import arrange
from hiddenflow.instruments.bos.rig import open_rig
from hiddenflow.instruments.experiment import Experiment, scale_sources
from hiddenflow.instruments.matching import check_levels, check_read, matched_to
from hiddenflow.instruments.opening import open_cameras, open_instruments, shared_times, shortfall_of
from hiddenflow.instruments.views import Coverage
from hiddenflow.physics.ambient import check_kelvin, shown_ambient
from hiddenflow.physics.boundaries import build_boundaries
from hiddenflow.physics.choice import NO_VELOCITY, Choice, why_density_varies
from hiddenflow.physics.coefficients import coefficient_values
from hiddenflow.physics.conditions import Surface
from hiddenflow.physics.coordinates import CARTESIAN, Axisymmetric, Coordinates
from hiddenflow.physics.determinacy import check_fields, check_inferred
from hiddenflow.physics.fluids import properties
from hiddenflow.physics.physics import Limit, Physics, Scope
from hiddenflow.physics.references import build_references
from hiddenflow.physics.region import build_domain, build_solids
from hiddenflow.physics.scales import Scales, choose_scales
from hiddenflow.physics.system import System
from hiddenflow.physics.trees import plain_name, to_tree

_FEWEST_IN_SERIES = 5  # frames; between fewer, a field without equations would be a guess
_MAPPED_SHARE = 0.5  # of the flow; a field that is measured over less is fitted as a hidden one


@dataclass
class Problem:
    settings: Settings
    experiment: Experiment
    recipe: Recipe

    @property
    def system(self) -> System:
        return self.experiment.physics.system

    @property
    def coefficients(self) -> dict[str, float]:
        return self.experiment.physics.coefficients

    def describe(self) -> list[str]:
        experiment = self.experiment
        equations, hidden = (", ".join(names) or "none" for names in (self.system.equations, experiment.hidden))
        if experiment.physics.domain.is_round:
            equations += ", axisymmetric"
        return [
            *describe_all({name: own for each in experiment.instruments for name, own in each.summaries().items()}),
            *experiment.physics.scope.notes,
            *self.recipe.notes,
            f"equations: {equations}; hidden fields: {hidden}",
            f"terms: {'; '.join(self.recipe.labels)}",
            f"scales: {experiment.physics.describe_scales()}",
        ]


def pose(settings: Settings, source: Any = None, others: Mapping[str, Any] | None = None) -> Problem:
    """`source` takes the place of `data.path`, and `others` that of the paths of the instruments that they name."""
    follows_paper = settings.train.method == "plain"
    instruments = _read(settings, {**(others or {}), **({} if source is None else {SHORT_FORM: source})})
    stated, settings = settings, _as_supported(settings, instruments[0])
    times, solids = shared_times(instruments), build_solids(settings.geometry, instruments[0].data.space)
    system, scope = _choose_equations(instruments, times, solids, settings, adapts=not follows_paper)
    scope = _with_limits_of(instruments, scope, times)
    instruments = [matched_to(system, scope, each, settings.fluid.gravity) for each in instruments]
    check_levels(instruments)
    observed = [name for name in system.fields if any(name in each.sees for each in instruments)]
    coefficients = coefficient_values(system, settings.fluid, settings.parameters)
    check_fields(system, [each.data for each in instruments], set(observed), coefficients)
    check_inferred(settings.infer, set(observed), coefficients)

    coverage = Coverage(instruments)
    domain = build_domain(*coverage.whole(), system.space, solids, settings.geometry)
    instruments, mapped = _placed(coverage, domain, times, observed, scope)
    sources = scale_sources([each.clear_of(solids, domain.is_round) for each in instruments], mapped)
    if "ambient" in coefficients and (ambient := _surroundings(instruments, mapped, settings)):
        settings = replace(settings, fluid=replace(settings.fluid, ambient=ambient))
        coefficients = coefficient_values(system, settings.fluid, settings.parameters)
        scope.notes.append(f"The surroundings are at {ambient:g} K, as the data shows; fluid.ambient overrules that.")
    given = _stated_scales(settings.scales, sources[0], coefficients) if follows_paper else settings.scales
    scales = choose_scales(*sources, times, domain.box, system, coefficients, given)
    if (excess := _known_excess(settings, sources[1], scales)) and "T" not in mapped and not given.temperature:
        given = replace(given, temperature=max(scales.unit["T"], excess / 2))
        scales = choose_scales(*sources, times, domain.box, system, coefficients, given)
    fluid, units = _fluid_and_units(instruments, system, observed, coefficients, settings)
    faces = {name: entry for name, entry in settings.boundaries.items() if name != "pressure"}
    boundaries = build_boundaries(faces, settings.geometry, domain, Surface(system, scales, fluid))
    free = [
        name for name in system.fields if name not in observed and not any(b.fixes_level_of(name) for b in boundaries)
    ]
    references = build_references(free, settings.anchor, settings.boundaries.get("pressure"), domain)
    physics = Physics(
        system, coefficients, fluid, units, scales, domain, scope, tuple(settings.infer), boundaries, references
    )
    experiment = Experiment(physics, instruments, times, observed, mapped, given)
    recipe = (papers_recipe if follows_paper else own_recipe)(experiment, settings.model, settings.train)
    return Problem(stated, experiment, recipe)


def _read(settings: Settings, arrays: Mapping[str, Any]) -> list[Instrument]:
    entries, fluid = instrument_settings(settings, SHORT_FORM in arrays), properties(settings.fluid)
    is_steady = any(entry.steady for entry in entries.values())
    own_fields = System.from_classes(settings.classes, 2, time=True).fields
    wanted = in_order({*FLOW_FIELDS, *own_fields, *(STRESSES if is_steady else ACCELERATION)})
    rig, axis = None, settings.geometry.axis or 0.0
    if cameras := open_cameras(entries, arrays):
        rig = open_rig(arrange(cameras, settings.geometry), fluid, own_fields, len(cameras) == len(entries))
        axis = rig.arrangement.axis
    instruments = open_instruments(entries, arrays, wanted, fluid, axis, rig)
    for each in instruments:
        if not each.is_reconstructed:
            check_read(each, fluid)
    return instruments


def _as_supported(settings: Settings, lead: Instrument) -> Settings:
    """An instrument that shows no flow leaves no equations, and without a unit of length no geometry."""
    if not lead.needs:
        return settings
    geometry = replace(settings.geometry, walls=[])
    if "length" in lead.data.origin.needs:
        geometry = replace(geometry, bounds=Bounds(), solids=[], axisymmetric=False)
    return replace(settings, equations={}, parameters={}, infer=[], boundaries={}, geometry=geometry)


def _with_limits_of(instruments: list[Instrument], scope: Scope, times: np.ndarray) -> Scope:
    scope.notes += [remark for each in instruments for remark in each.remarks()]
    if not (lead := instruments[0]).needs:
        return scope
    limit = Limit(
        NO_VELOCITY, f"The run holds {lead.meaning}, and no flow.", f"A velocity needs {'; '.join(lead.needs)}."
    )
    notes, limits = [*scope.notes, f"{limit.text} {limit.advice}"], [*scope.limits, limit]
    return replace(scope, notes=notes, limits=limits, resolves_time=not 1 < len(times) < _FEWEST_IN_SERIES)


def _choose_equations(
    instruments: list[Instrument], times: np.ndarray, solids: list[Shape], settings: Settings, adapts: bool
) -> tuple[System, Scope]:
    coordinates, classes = _coordinates(instruments, settings.geometry.axisymmetric), settings.classes
    is_round = settings.geometry.axisymmetric
    shortfall = shortfall_of(instruments, solids, is_round) if classes and adapts else Shortfall()
    lead = next((each for each in instruments if each.data.has_velocity and not each.is_probe), instruments[0])
    fluid, surveys = properties(settings.fluid), [each.data for each in instruments if adapts]
    density_varies = why_density_varies(surveys, fluid, settings.fluid.variable_density)
    choice = Choice(lead.clear_of(solids, is_round), len(times), coordinates, lead.settings, fluid, density_varies)
    system, scope = choice.system_for(classes, shortfall)
    if not system.fields:
        system.fields = in_order({name for each in instruments for name in each.sees})
    for name, residual in system.equations.items():
        plain_name(name), to_tree(residual)  # fail now if the run could not be saved
    return system, scope


def _coordinates(instruments: list[Instrument], is_round: bool) -> Coordinates:
    if not is_round:
        return CARTESIAN
    if "z" in instruments[0].data.coords:
        raise HiddenflowError("geometry.axisymmetric needs measurements in one plane through the axis, not a volume")
    return Axisymmetric(swirl=any("w" in each.sees for each in instruments))


def _placed(
    coverage: Coverage, domain: Domain, times: np.ndarray, observed: list[str], scope: Scope
) -> tuple[list[Instrument], list[str]]:
    """The instruments with the share of the flow that each shows, and the fields that are mapped."""
    instruments = coverage.instruments
    for each in instruments:
        with advising(each.name):
            if note := coverage.unused_part(each, domain, times):
                scope.notes.append(note)
    if len(instruments) == 1:
        return instruments, observed
    if note := coverage.unlevelled_part(times):
        scope.notes.append(note)
    shown = coverage.shown(domain, times)
    instruments = [replace(each, coverage=round(float(shown[each.name].mean()), 2)) for each in instruments]
    shares = {
        name: np.any([shown[each.name] for each in instruments if name in each.sees], axis=0).mean()
        for name in observed
    }
    in_views = [name for name in observed if any(name in each.sees for each in coverage.views)]
    return instruments, [name for name in observed if shares[name] >= _MAPPED_SHARE] or in_views


def _surroundings(instruments: list[Instrument], mapped: list[str], settings: Settings) -> float | None:
    """The largest record of a mapped temperature shows them. Cameras take their level from the settings."""
    ambient = None
    for number, each in enumerate(each for each in instruments if "T" in each.recorded):
        if each.is_reconstructed:
            continue
        with advising(each.name):
            if number == 0 and "T" in mapped:
                ambient = shown_ambient(each.data, settings.fluid)
            else:
                check_kelvin(each.data, settings.fluid)
    return ambient


def _stated_scales(given: ScaleSettings, mapped: Mapping[str, Any], coefficients: dict[str, float]) -> ScaleSettings:
    """The espresso paper scales temperature by its hot reference."""
    if given.temperature or "T" not in mapped or "ambient" not in coefficients:
        return given
    return replace(given, temperature=abs(hot_temperature(mapped["T"]) - coefficients["ambient"]))


def _known_excess(settings: Settings, glimpsed: Mapping[str, Any], scales: Scales) -> float:
    """How far from ambient the walls and probes say that a temperature lies, of which they show only a part."""
    surfaces = [each for each in (*settings.boundaries.values(), *settings.geometry.solids) if isinstance(each, dict)]
    known = [each["temperature"] for each in surfaces if is_number(each.get("temperature"))]
    if "T" in glimpsed:
        known += [np.nanmin(glimpsed["T"].fields["T"]), np.nanmax(glimpsed["T"].fields["T"])]
    return max((abs(float(value) - scales.offset["T"]) for value in known if "T" in scales.offset), default=0.0)


def _fluid_and_units(
    instruments: list[Instrument],
    system: System,
    observed: list[str],
    coefficients: dict[str, float],
    settings: Settings,
) -> tuple[dict[str, float], dict[str, str]]:
    """The fluid's properties are in SI, so they apply only to calibrated data. A hidden field is in SI too."""
    is_calibrated = all({"length", "velocity"}.isdisjoint(each.data.origin.needs) for each in instruments)
    units = {kind: SI[kind] for name in system.fields if name not in observed and (kind := quantity(name))}
    for each in reversed(instruments):
        units |= each.data.origin.units
    return properties(settings.fluid) | coefficients if is_calibrated else coefficients, units
