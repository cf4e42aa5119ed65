"""What the terms of one window share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiddenflow.base.settings import LEARN
from hiddenflow.fields import Channels
from hiddenflow.fitting.residuals import Residuals
from hiddenflow.fitting.terms.frames import Frames, prepare_frames
from hiddenflow.fitting.terms.peaks import peak_interest
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.instruments.sight import Sight

_MIN_USABLE_SHARE = 0.1  # of a grid's nodes; paths through fewer would leave most of the flow to chance


@dataclass
class Stage:
    """`batch` is the number of residual points in a step, and `pool` the number that they are drawn from. A misfit
    draws `data_share` as many. Draws follow the losses in that many `cells`.

    `followed` are the instruments and scalars whose frames are compared along paths. `taken` counts the residual
    points that the terms made so far draw.
    """

    experiment: Experiment
    followed: list[tuple[str, str]]
    batch: int
    pool: int
    rng: np.random.Generator
    data_share: float
    cells: int
    taken: int = 0

    def __post_init__(self) -> None:
        self.physics = self.experiment.physics
        self.frames: dict[tuple[str, str], Frames] = {}
        for name, scalar in self.followed:
            instrument = self.experiment.named(name)
            if instrument and (len(instrument.data.times) > 1 or not len(self.experiment.times)):
                frames = prepare_frames(instrument, scalar, self.physics, self.rng)
                if np.isfinite(frames.steepness).mean() > _MIN_USABLE_SHARE:
                    self.frames[name, scalar] = frames

    def frames_of(self, scalar: str) -> list[Frames]:
        return [frames for (_, name), frames in self.frames.items() if name == scalar]

    def interest(self, name: str) -> np.ndarray | None:
        """How often to sample each node of an instrument's grid; None for evenly."""
        interests = [frames.interest for (owner, _), frames in self.frames.items() if owner == name]
        return np.add.reduce(interests) if interests else self.peaks.get(name)

    @cached_property
    def peaks(self) -> dict[str, np.ndarray]:
        """For each grid of blurred vectors, an interest that is high where a peak may be hidden."""
        views = [
            each for each in self.experiment.instruments if each.blurs and each.data.gridded and each.data.velocity
        ]
        return {each.name: peak_interest(each, self.physics) for each in views}

    @cached_property
    def sights(self) -> dict[str, Sight]:
        instruments = self.experiment.instruments
        levels = {name for each in instruments if each.settings.offset != LEARN for name in each.recorded}
        levels |= {name for each in self.physics.boundaries for name in each.conditions.symbols}
        return {each.name: each.sight(self.physics, levels.isdisjoint(each.scalars)) for each in instruments}

    @cached_property
    def channels(self) -> Channels:
        system = self.physics.system
        has_slopes = any(boundary.conditions.derivatives for boundary in self.physics.boundaries)
        return Channels.for_system(system, also=tuple(system.space) if has_slopes else ())

    @cached_property
    def residuals(self) -> Residuals:
        physics, heights = self.physics, self.physics.system.coordinates.heights()
        return Residuals(physics.system, physics.scales, physics.coefficients, self.channels, physics.inferred, heights)
