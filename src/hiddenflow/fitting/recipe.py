"""The choice of terms, which is made once for a fit, and the solver that it gives for each window."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from hiddenflow.base.settings import ModelSettings, TrainSettings
from hiddenflow.fields import TrainableField, field_from
from hiddenflow.fitting.devices import choose_device
from hiddenflow.fitting.objective import Objective
from hiddenflow.fitting.outcome import Start
from hiddenflow.fitting.schedule import Budget, Schedule
from hiddenflow.fitting.sizing import choose_sizes, learning_rate, new_field
from hiddenflow.fitting.solver import Solver
from hiddenflow.fitting.team import Team
from hiddenflow.fitting.terms import sampler
from hiddenflow.fitting.terms.boundary import boundary_term
from hiddenflow.fitting.terms.calm import calm_term, is_free_plume
from hiddenflow.fitting.terms.frames import why_not_followed
from hiddenflow.fitting.terms.interior import plain_equations, weighted_equations
from hiddenflow.fitting.terms.paths import path_terms
from hiddenflow.fitting.terms.pointwise import adaptive_misfit, plain_misfit
from hiddenflow.fitting.terms.prior import ambient_term, frozen_term
from hiddenflow.fitting.terms.slab import slab_equations
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.physics.choice import NO_VELOCITY, NOT_PLANAR

_LEAVE_DETAIL = (NOT_PLANAR, NO_VELOCITY)  # limits under which no equation could contradict added detail


class Ingredient(NamedTuple):
    label: str
    make: Callable[[Stage], list[Term]]


@dataclass(frozen=True)
class Recipe:
    """`followed` are the instruments and scalars that are compared along paths, and `notes` say why others are not.

    With `adds_detail`, what the trained field leaves out of the measurements is added as a spline. A recipe that
    `revises` has reconstructed records worked out again from the field, as it improves. The terms' draws follow
    their losses in that many `cells`.
    """

    ingredients: list[Ingredient]
    model: ModelSettings
    train: TrainSettings
    followed: tuple[tuple[str, str], ...] = ()
    adds_detail: bool = False
    notes: tuple[str, ...] = ()
    revises: bool = False
    cells: int = 1

    @property
    def labels(self) -> list[str]:
        return [ingredient.label for ingredient in self.ingredients]

    @property
    def budget(self) -> Budget:
        return Budget(self.train.max_seconds, self.train.max_steps)

    def with_seed(self, seed: int) -> "Recipe":
        return replace(self, train=replace(self.train, seed=seed))

    def solver(
        self,
        experiment: Experiment,
        budget: Budget | None = None,
        start: Start | None = None,
        partners: Team | None = None,
        started: float | None = None,
    ) -> Solver:
        """For one window. The budget's clock runs from `started`, or from now."""
        train, budget, started = self.train, budget or self.budget, started or time.monotonic()
        experiment = start.applied_to(experiment) if start else experiment
        device = choose_device(train.device)
        sizes = choose_sizes(experiment, self.model, train.batch, device, budget)
        torch.manual_seed(train.seed)
        field = field_from(start.field).trained if start else new_field(experiment, self.model, sizes)
        assert isinstance(field, TrainableField)
        stage = Stage(
            experiment,
            list(self.followed),
            sizes.batch,
            sizes.pool,
            np.random.default_rng(train.seed),
            sizes.data_share,
            self.cells,
        )
        terms = [term for ingredient in self.ingredients for term in ingredient.make(stage)]
        rate, steps = train.learning_rate or learning_rate(field), self._steps(experiment, budget, sizes.batch)
        system = experiment.physics.system
        solver = Solver(
            Objective(field, terms, stage.channels).to(device, torch.float32),
            Schedule(rate, train.schedule, budget.seconds, steps, started),
            train.optimizer,
            settled_by=[i for i, name in enumerate(system.fields) if name != "p" or name in experiment.observed],
            # A full set of equations resists noise by itself, and its hidden fields improve after the misfit stalls.
            can_fit_noise=len(system.equations) < len(system.fields) and not experiment.hidden,
            accelerates=bool(train.compile),
            partners=partners or Team(),
        )
        if start and start.is_same_flow:
            solver.refine()
        return solver

    def _steps(self, experiment: Experiment, budget: Budget, batch: int) -> int | None:
        if budget.steps or budget.seconds or not self.train.max_epochs:
            return budget.steps
        samples = sum(each.record.size * each.data.measured.mean() for each in experiment.instruments)
        return self.train.max_epochs * math.ceil(samples / batch)


def own_recipe(experiment: Experiment, model: ModelSettings, train: TrainSettings) -> Recipe:
    """Weights from the noise, held-out samples, and particle paths for each scalar that allows them."""
    system, limits = experiment.physics.system, {limit.name for limit in experiment.physics.scope.limits}
    views = [each for each in experiment.instruments if not each.is_probe]
    carried = [(each, name) for each in views for name in system.transported if name in each.recorded]
    reasons = [(each, name, why_not_followed(each, name)) for each, name in carried]
    followed = [(each, name) for each, name, reason in reasons if not reason]
    ingredients = [*_misfits(experiment, adaptive_misfit, train), *_boundaries(experiment)]
    if followed:
        labels = ", ".join(each.label(name) for each, name in followed)
        ingredients.append(Ingredient(f"particle paths of {labels}", path_terms))
    if any(each.is_reconstructed for each, _ in followed) and is_free_plume(experiment):
        ingredients.append(Ingredient("a weak pull of the surroundings towards rest", calm_term))
    return Recipe(
        [*ingredients, *_equations(experiment, slab_equations if system.coordinates.is_slab else weighted_equations)],
        model,
        train,
        followed=tuple((each.name, name) for each, name in followed),
        adds_detail=len(system.space) == 2 and not limits.isdisjoint(_LEAVE_DETAIL),
        notes=tuple(f"{each.label(name)} has no particle paths, as {why}." for each, name, why in reasons if why),
        revises=bool(system.equations) and any(each.is_reconstructed for each in experiment.instruments),
        cells=sampler.CELLS,
    )


def papers_recipe(experiment: Experiment, model: ModelSettings, train: TrainSettings) -> Recipe:
    """Fixed weights at even points, in one window, with nothing held out."""
    ingredients = [*_misfits(experiment, plain_misfit, train), *_boundaries(experiment)]
    train = replace(train, windows=train.windows or 1, diagnose=False)
    return Recipe([*ingredients, *_equations(experiment, plain_equations)], model, train)


def _misfits(experiment: Experiment, make: Callable[..., list[Term]], train: TrainSettings) -> list[Ingredient]:
    return [Ingredient(each.describe(), partial(make, each.name, train.data_weight)) for each in experiment.instruments]


def _boundaries(experiment: Experiment) -> list[Ingredient]:
    boundaries = experiment.physics.boundaries
    return [Ingredient(f"{each.label} on {each.name}", partial(boundary_term, each)) for each in boundaries]


def _equations(experiment: Experiment, make: Callable[[Stage], list[Term]]) -> list[Ingredient]:
    system = experiment.physics.system
    if not system.equations:
        return []
    ingredients = [Ingredient("the equations in a slab" if system.coordinates.is_slab else "the equations", make)]
    if "T" in system.fields and "T" not in experiment.mapped and not experiment.velocity_is_hidden:
        ingredients.append(Ingredient("a weak pull of T towards ambient", ambient_term))
    if experiment.physics.scales.stream:
        ingredients.append(Ingredient("a weak pull towards a pattern that the stream only carries", frozen_term))
    return ingredients
