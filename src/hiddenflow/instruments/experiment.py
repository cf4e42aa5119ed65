"""Instruments that saw one flow, and the physics that holds for it."""

from dataclasses import dataclass, replace

import numpy as np

from hiddenflow.base.settings import ScaleSettings
from hiddenflow.data import Measurements, Record
from hiddenflow.instruments.instrument import Flow, Instrument
from hiddenflow.physics.physics import Physics
from hiddenflow.physics.scales import Scales, choose_scales

Sources = dict[str, Measurements]


@dataclass
class Experiment:
    """`times` are its frames. Of the `observed` fields, those `mapped` are measured over most of the flow."""

    physics: Physics
    instruments: list[Instrument]
    times: np.ndarray
    observed: list[str]
    mapped: list[str]
    stated_scales: ScaleSettings

    @property
    def lead(self) -> Instrument:
        """The largest view."""
        return self.instruments[0]

    @property
    def hidden(self) -> list[str]:
        return [name for name in self.physics.system.fields if name not in self.observed]

    @property
    def velocity_is_hidden(self) -> bool:
        """Over most of the flow, at least."""
        system = self.physics.system
        return system.has_velocity and set(system.velocity).isdisjoint(self.mapped)

    @property
    def frame_size(self) -> float:
        return sum(each.record.size for each in self.instruments) / max(1, len(self.times))

    def named(self, name: str) -> Instrument | None:
        """None in a window in which it recorded nothing."""
        return next((each for each in self.instruments if each.name == name), None)

    def window(self, times: np.ndarray, limit: float) -> "Experiment":
        """The frames at `times`, with at most about `limit` samples of each instrument and its own origin of time."""
        scales = self.physics.scales
        offset = scales.offset | ({"t": float(times[0] + times[-1]) / 2} if len(times) else {})
        instruments = [found for each in self.instruments if (found := each.during(times, limit))]
        return replace(self.with_scales(replace(scales, offset=offset)), instruments=instruments, times=times)

    def revised(self, flow: Flow) -> "Experiment":
        return replace(self, instruments=[each.revised(flow, self.physics) for each in self.instruments])

    def with_scales(self, scales: Scales) -> "Experiment":
        return replace(self, physics=replace(self.physics, scales=scales))

    def with_coefficients(self, coefficients: dict[str, float]) -> "Experiment":
        return replace(self, physics=replace(self.physics, coefficients=self.physics.coefficients | coefficients))

    def retimed(self, factor: float) -> "Experiment":
        """A window with every clock slower by `factor`, and the scales that it would then have."""

        def slower(instrument: Instrument) -> Instrument:
            data = instrument.data
            data = replace(data, coords={axis: factor * a if axis == "t" else a for axis, a in data.coords.items()})
            return replace(instrument, record=Record.holding(data), data=data)

        physics, instruments, times = self.physics, list(map(slower, self.instruments)), factor * self.times
        surveys = [each.clear_of(physics.domain.solids, physics.domain.is_round) for each in instruments]
        sources = scale_sources(surveys, self.mapped)
        scales = choose_scales(
            *sources, times, physics.domain.box, physics.system, physics.coefficients, self.stated_scales
        )
        return replace(self.with_scales(scales), instruments=instruments, times=times)

    def at_random_times(self, positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Points in the network's units, at the given positions and at times within the experiment."""
        system = self.physics.system
        if "t" in system.axes:
            positions = np.column_stack([rng.uniform(self.times[0], self.times[-1], len(positions)), positions])
        return system.coordinates.regular(self.physics.scales.to_network(system.axes, positions))


def scale_sources(surveys: list[Measurements], mapped: list[str]) -> tuple[Sources, Sources]:
    """The first survey that has each mapped field, and the first that has each other field."""
    sources: Sources = {}
    for survey in surveys:
        sources |= {name: survey for name in survey.fields if name not in sources}
    of_mapped = {name: data for name, data in sources.items() if name in mapped}
    return of_mapped, {name: data for name, data in sources.items() if name not in mapped}
