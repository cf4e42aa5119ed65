"""Fit a whole record, window by window, in a way that survives being stopped."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from hiddenflow.model.detail import Detail
from hiddenflow.model.network import FieldNetwork
from hiddenflow.model.timeline import Timeline, Window
from hiddenflow.problem import Problem
from hiddenflow.training.acceleration import cpu_kernels
from hiddenflow.training.checkpoints import Checkpoints, State
from hiddenflow.training.detail import fit_detail
from hiddenflow.training.devices import choose_device
from hiddenflow.training.interruption import Interrupted, Interruption
from hiddenflow.training.progress import Progress
from hiddenflow.training.schedule import Budget
from hiddenflow.training.solver import Solver, Start
from hiddenflow.training.team import Team
from hiddenflow.training.windows import sample_limit

log = logging.getLogger(__name__)


@dataclass
class Campaign:
    """Fits the ranges of frames `spans`. With at least as many windows as ranks, each rank takes a run of them;
    otherwise all ranks work on each window together.

    A window's state holds its results so far and, until it is `done`, the `solver` that continues it. One that is
    being extended holds the earlier results as `start`.
    `alter` may change each window's problem first.
    """

    problem: Problem
    spans: list[tuple[int, int]]
    budget: Budget
    checkpoints: Checkpoints | None = None
    progress: Progress | None = None
    team: Team = field(default_factory=Team)
    alter: Callable[[Problem], Problem] | None = None
    interruption: Interruption = field(default_factory=Interruption)

    def __post_init__(self) -> None:
        self.states: dict[int, State] = {}
        is_shared_out = len(self.spans) >= self.team.size
        numbers = range(len(self.spans))
        self.mine = np.array_split(numbers, self.team.size)[self.team.rank].tolist() if is_shared_out else list(numbers)
        self.partners = Team() if is_shared_out else self.team

    def run(self) -> None:
        spent, neighbour, train = 0.0, None, self.problem.settings.train
        if train.compile and choose_device(train.device).type == "cpu":
            cpu_kernels()  # like an import, this is not part of the budget
        with self.interruption.listening(), torch.random.fork_rng(devices=[]):
            for position, number in enumerate(self.mine):
                state = self.state(number)
                if not state.get("done"):
                    left = self.budget.seconds and max(1e-9, self.budget.seconds - self.partners.greatest(spent)[0])
                    seconds = left and left / (len(self.mine) - position)
                    steps = self.budget.steps and (self.budget.steps + number) // len(self.spans)
                    state = self._fit(number, Budget(seconds, steps), state, neighbour)
                spent, neighbour = spent + state["summary"]["seconds"], state

    def state(self, number: int) -> State:
        return self.states.get(number) or (self.checkpoints.read(number) if self.checkpoints else {})

    def _window(self, number: int, steps: int | None, shape: dict[str, Any] | None) -> Problem:
        """`shape` is that of a network to start from, which another kind of device may have sized."""
        limit = sample_limit(Budget(self.budget.seconds and self.budget.seconds / len(self.mine), steps))
        problem = self.problem.window(self.problem.record.times[slice(*self.spans[number])], limit)
        train, model = problem.settings.train, problem.settings.model
        if shape:
            model = replace(model, layers=shape["layers"], width=shape["width"], frequency=shape["frequency"])
        problem.settings = replace(problem.settings, train=replace(train, seed=train.seed + number), model=model)
        return self.alter(problem) if self.alter else problem

    def _fit(self, number: int, budget: Budget, state: State, neighbour: State | None) -> State:
        started, earlier = time.monotonic(), state.get("start")
        source = earlier or neighbour
        problem = self._window(number, budget.steps, (source or state).get("architecture"))
        start = Start(source["weights"], source["coefficients"], is_same_flow=bool(earlier)) if source else None
        solver = Solver(problem, budget, start, self.partners, started)
        solver.schedule.sharing_start = 1 if neighbour else len(self.mine)  # the first pays what is paid once
        if "solver" in state:
            solver.restore(state["solver"])
        saved_at = time.monotonic()

        def save_unfinished() -> None:
            self._save(number, solver.results() | {"solver": solver.state(), "start": earlier})

        with self.interruption.deferred():
            for entry in solver.train(lambda: self.interruption.received):
                if self.progress:
                    self.progress.record(entry, solver.schedule, self.mine.index(number), len(self.mine))
                if time.monotonic() - saved_at > problem.settings.train.checkpoint_seconds and not solver.is_finished:
                    save_unfinished()
                    saved_at = time.monotonic()
            if solver.interrupted_by:
                save_unfinished()
                raise self.interruption.stop(solver.interrupted_by)
            self._save(number, _finished(solver))
        if self.interruption.received:
            raise Interrupted(self.interruption.received)
        return self.states[number]

    def _save(self, number: int, state: State) -> None:
        """Training goes on when the disk is full, in the hope that it will not stay so."""
        self.states[number] = state
        if self.checkpoints and self.partners.leads:
            try:
                self.checkpoints.write(number, state)
            except OSError as error:
                log.warning("A checkpoint could not be written (%s); the one before it stands.", error.strerror)

    def results(self) -> list[State]:
        """The states of the windows from the first, as far as they have been trained."""
        states = []
        for number in range(len(self.spans)):
            if "summary" not in (state := self.state(number)):
                break
            states.append(state)
        return states

    def timeline(self, states: list[State]) -> Timeline:
        times, windows = self.problem.record.times, []
        for (first, stop), state in zip(self.spans, states, strict=False):
            ends = self.problem.scales.to_network(["t"], times[[first, stop - 1]]) if len(times) else np.zeros(2)
            detail = state.get("detail") and Detail(state["detail"]["axes"], state["detail"]["values"])
            network = FieldNetwork(**state["architecture"]).holding(state["weights"])
            windows.append(Window(float(ends[0]), float(ends[1]), network, detail))
        return Timeline(windows)


def _finished(solver: Solver) -> State:
    results, detail = solver.results(), fit_detail(solver.problem, solver.network)
    if detail:  # the network's own misfits no longer describe the run
        summary = {key: value for key, value in results["summary"].items() if not key.startswith("misfit_held")}
        summary |= {f"misfit_held_{kind}/{name}": e for name, e in detail[1].items() for kind in ("out", "points")}
        results |= {"detail": vars(detail[0]), "summary": summary}
    return results | {"done": True}
