"""A prior for the flow outside a plume, where no pattern shows it."""

from itertools import combinations

import numpy as np
from torch import Tensor

from hiddenflow.fitting.terms import weights
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term
from hiddenflow.instruments.experiment import Experiment

_LEAST_RICHARDSON = 1.0  # with less, something else drives the flow, and may drive its surroundings
_AMBIENT = 0.02  # of the temperature's scale; fluid further from ambient is left to the equations


class CalmTerm(Term):
    """A weak pull of the ambient fluid towards rest, and of its vorticity towards zero, at other terms' points.

    Without it, noise at the plume's edge sets the surroundings drifting, and their acceleration spoils the pressure.
    """

    needs_derivatives = holds_everywhere = True
    ambient: Tensor

    def __init__(self, stage: Stage) -> None:
        physics, system = stage.physics, stage.physics.system
        super().__init__(stage, ["calm"], np.zeros((1, len(system.axes))), 0)
        self.temperature, self.velocity = system.fields.index("T"), list(map(system.fields.index, system.velocity))
        self.slopes = [1 + stage.channels.first.index(system.axes.index(axis)) for axis in system.space]
        self.hold(ambient=(physics.fluid["ambient"] - physics.scales.offset["T"]) / physics.scales.unit["T"])

    def forward(self, points: Tensor, jets: Tensor) -> Tensor:
        is_ambient = 1 / (1 + ((jets[0, :, self.temperature].detach() - self.ambient) / _AMBIENT) ** 2) ** 2
        motion = sum(jets[0, :, component] ** 2 for component in self.velocity)
        for (a, u), (b, v) in combinations(zip(self.slopes, self.velocity, strict=True), 2):
            motion = motion + (jets[a, :, v] - jets[b, :, u]) ** 2
        return weights.CALM * (is_ambient * motion)[None]


def is_free_plume(experiment: Experiment) -> bool:
    """Whether buoyancy accounts for the pattern's speed, and no view of the velocity speaks of the surroundings."""
    physics = experiment.physics
    has_vectors = any(each.data.velocity and not each.is_probe for each in experiment.instruments)
    return physics.scales.numbers(physics.coefficients).get("Ri", 0.0) >= _LEAST_RICHARDSON and not has_vectors


def calm_term(stage: Stage) -> list[Term]:
    return [CalmTerm(stage)]
