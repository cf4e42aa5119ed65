"""Fit a whole record, window by window, in a way that survives being stopped."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from hiddenflow.fields import Blend, Sum, Window, field_from
from hiddenflow.fitting.acceleration import cpu_kernels
from hiddenflow.fitting.checkpoints import Checkpoints
from hiddenflow.fitting.detail import fit_detail
from hiddenflow.fitting.devices import choose_device
from hiddenflow.fitting.interruption import Interrupted, Interruption
from hiddenflow.fitting.outcome import Outcome, Start, WindowState
from hiddenflow.fitting.progress import Progress
from hiddenflow.fitting.recipe import Recipe
from hiddenflow.fitting.revisions import Revisions
from hiddenflow.fitting.schedule import Budget
from hiddenflow.fitting.solver import Solver
from hiddenflow.fitting.team import Team
from hiddenflow.fitting.windows import sample_limit
from hiddenflow.instruments.experiment import Experiment

log = logging.getLogger(__name__)


@dataclass
class Campaign:
    """Fits the ranges of frames `spans`. With at least as many windows as ranks, each rank takes a run of them;
    otherwise all ranks work on each window together.

    `alter` may change each window's experiment first, given its seed.
    """

    experiment: Experiment
    recipe: Recipe
    spans: list[tuple[int, int]]
    budget: Budget
    checkpoints: Checkpoints | None = None
    progress: Progress | None = None
    team: Team = field(default_factory=Team)
    alter: Callable[[Experiment, int], Experiment] | None = None
    interruption: Interruption = field(default_factory=Interruption)

    def __post_init__(self) -> None:
        self.states: dict[int, WindowState] = {}
        is_shared_out = len(self.spans) >= self.team.size
        numbers = range(len(self.spans))
        self.mine = np.array_split(numbers, self.team.size)[self.team.rank].tolist() if is_shared_out else list(numbers)
        self.partners = Team() if is_shared_out else self.team

    def run(self) -> None:
        spent, neighbour, train = 0.0, None, self.recipe.train
        if train.compile and choose_device(train.device).type == "cpu":
            cpu_kernels()  # like an import, this is not part of the budget
        with self.interruption.listening(), torch.random.fork_rng(devices=[]):
            for position, number in enumerate(self.mine):
                state = self.state(number)
                if not state.is_done:
                    left = self.budget.seconds and max(1e-9, self.budget.seconds - self.partners.greatest(spent)[0])
                    seconds = left and left / (len(self.mine) - position)
                    steps = self.budget.steps and (self.budget.steps + number) // len(self.spans)
                    state = self._fit(number, Budget(seconds, steps), state, neighbour)
                assert state.outcome
                spent, neighbour = spent + state.outcome.effort.seconds, state.outcome.learnt

    def state(self, number: int) -> WindowState:
        return self.states.get(number) or WindowState.from_plain(
            self.checkpoints.read(number) if self.checkpoints else {}
        )

    def _fit(self, number: int, budget: Budget, state: WindowState, neighbour: Start | None) -> WindowState:
        started, recipe = time.monotonic(), self.recipe.with_seed(self.recipe.train.seed + number)
        limit = sample_limit(Budget(self.budget.seconds and self.budget.seconds / len(self.mine), budget.steps))
        window = self.experiment.window(self.experiment.times[slice(*self.spans[number])], limit)
        window = self.alter(window, recipe.train.seed) if self.alter else window
        start = state.start or neighbour
        if state.outcome and not start:  # its field may have been sized for another kind of device
            start = Start(state.outcome.learnt.field, {})
        revisions = Revisions(recipe, window, self.partners)
        if state.solver and "revisions" in state.solver:
            solver = revisions.resumed(state.solver, budget)
        else:
            solver = recipe.solver(window, budget, start, self.partners, started)
            solver.schedule.sharing_start = 1 if neighbour else len(self.mine)  # the first pays what is paid once
            if state.solver:
                solver.restore(state.solver)
        saved_at = time.monotonic()

        def save_unfinished() -> None:
            unfinished = solver.state() | revisions.state()
            self._save(number, WindowState(_outcome(solver, window), False, unfinished, state.start))

        with self.interruption.deferred():
            while not (solver.is_finished or solver.interrupted_by):
                for entry in solver.train(lambda: self.interruption.received):
                    if self.progress:
                        self.progress.record(entry, solver.schedule, self.mine.index(number), len(self.mine))
                    if time.monotonic() - saved_at > recipe.train.checkpoint_seconds and not solver.is_finished:
                        save_unfinished()
                        saved_at = time.monotonic()
                    if revisions.is_due(solver):
                        solver = revisions.carried_on(solver, budget)
                        break
            if solver.interrupted_by:
                save_unfinished()
                raise self.interruption.stop(solver.interrupted_by)
            outcome = _outcome(solver, window)
            self._save(
                number, WindowState(_with_detail(outcome, solver, window) if recipe.adds_detail else outcome, True)
            )
        if self.interruption.received:
            raise Interrupted(self.interruption.received)
        return self.states[number]

    def _save(self, number: int, state: WindowState) -> None:
        """Training goes on when the disk is full, in the hope that it will not stay so."""
        self.states[number] = state
        if self.checkpoints and self.partners.leads:
            try:
                self.checkpoints.write(number, state.as_plain())
            except OSError as error:
                log.warning("A checkpoint could not be written (%s); the one before it stands.", error.strerror)

    def outcomes(self) -> list[Outcome]:
        """Of the windows from the first, as far as they have been trained."""
        outcomes = []
        for number in range(len(self.spans)):
            if not (outcome := self.state(number).outcome):
                break
            outcomes.append(outcome)
        return outcomes

    def is_done(self) -> bool:
        return all(self.state(number).is_done for number in range(len(self.spans)))

    def blend(self, outcomes: list[Outcome]) -> Blend:
        times, scales, windows = self.experiment.times, self.experiment.physics.scales, []
        for (first, stop), outcome in zip(self.spans, outcomes, strict=False):
            ends = scales.to_network(["t"], times[[first, stop - 1]]) if len(times) else np.zeros(2)
            windows.append(Window(float(ends[0]), float(ends[1]), field_from(outcome.learnt.field)))
        return Blend(windows)


def _outcome(solver: Solver, window: Experiment) -> Outcome:
    learnt: dict[str, dict[str, float]] = {"inferred": {}, "blur": {}}
    for key, value in solver.objective.learnt().items():
        kind, _, name = key.partition("/")
        learnt.setdefault(kind, {})[name] = value
    offsets = {}
    for term in solver.misfits:
        if term.sight.shifts and (instrument := window.named(term.instrument)):
            times = instrument.data.times if len(instrument.data.times) else np.zeros(1)
            values = term.sight.offsets(torch.arange(len(times), device=solver.device)).detach().cpu().numpy()
            offsets[term.instrument] = np.column_stack([times, values @ term.units]).tolist()
    lead = window.lead
    offered = lead.record.frame_size * max(1, int(np.isin(lead.record.times, window.times).sum()))
    start = Start(solver.field.state(), window.physics.coefficients | learnt["inferred"], learnt["blur"])
    return Outcome(start, solver.effort(), offsets, min(1.0, float(lead.data.size / offered)))


def _with_detail(outcome: Outcome, solver: Solver, window: Experiment) -> Outcome:
    """The trained field's own held-out misfits no longer describe the sum."""
    if not (found := fit_detail(window, solver.field)):
        return outcome
    detail, errors = found
    for label, error in errors.items():
        outcome.effort.misfits[label] = outcome.effort.misfits[label]._replace(
            held_out=error, held_points=error, held_frames=None
        )
    return replace(outcome, learnt=replace(outcome.learnt, field=Sum([solver.field, detail]).state()))
