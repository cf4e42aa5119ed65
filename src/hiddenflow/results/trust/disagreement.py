"""Name an instrument that the others contradict.

A field can often bend to meet a wrong instrument, which leaves no misfit. So each but the largest is left out for a
few steps: the field then springs away from one that it was strained to meet, and stays with one that is true.
"""

from dataclasses import replace

import numpy as np
import torch

from hiddenflow.fitting.outcome import Start
from hiddenflow.fitting.recipe import Recipe
from hiddenflow.fitting.schedule import Budget
from hiddenflow.fitting.windows import sample_limit
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.results.diagnostics import Evidence, Finding
from hiddenflow.results.run import Run

_STEPS = 200  # more let a strained field spring further, and a true instrument's part drift
# Lower limits would blame an instrument for what the others cannot see, or a short fit has not yet learnt.
_OF_MEASURED, _OF_INFERRED = 0.04, 0.1  # of a quantity's scale, by whether the others measure it too
_TIMES_THE_LARGEST = 3.0  # that instrument's own unexplained misfit


def disagreements(run: Run, experiment: Experiment, recipe: Recipe, evidence: Evidence) -> list[Finding]:
    lead, *others = experiment.instruments
    own = max(_unexplained(lead, evidence).values(), default=0.0)
    findings = []
    for each in others:
        shares = _left_out(each, run, experiment, recipe) if recipe.train.diagnose else _unexplained(each, evidence)
        measured = {
            name
            for other in experiment.instruments
            if other is not each and not other.is_probe
            for name in other.recorded
        }
        least = {name: _OF_MEASURED if name in measured else _OF_INFERRED for name in shares}
        if beyond := [
            (share, name) for name, share in shares.items() if share > max(least[name], _TIMES_THE_LARGEST * own)
        ]:
            share, name = max(beyond)
            text = f"{each.name} disagrees with the rest: they miss its {name} by {share:.0%} of that quantity's scale."
            advice = f"Check its units, position and clock, or fit without it by instruments.{each.name}=null."
            findings.append(Finding("disagreement", text, advice))
    return findings


def _unexplained(instrument: Instrument, evidence: Evidence) -> dict[str, float]:
    misfits = {name: evidence.misfits.get(instrument.label(name)) for name in instrument.recorded}
    return {name: misfit.unexplained for name, misfit in misfits.items() if misfit}


def _left_out(instrument: Instrument, run: Run, experiment: Experiment, recipe: Recipe) -> dict[str, float]:
    """The misfit of each of its quantities beyond their noise, in the window that holds most of its record."""
    periods = [experiment.times[first:stop] for first, stop in run.diagnostics.spans or ()]
    number = int(np.argmax([len(instrument.times_during(times)) for times in periods]))
    window = experiment.window(periods[number], sample_limit(budget := Budget(steps=_STEPS)))
    rest = [each for each in window.instruments if each.name != instrument.name]
    if not rest or not (held := window.named(instrument.name)):
        return {}
    start = Start(run.field.windows[number].field.state(), {}, is_same_flow=True)
    with torch.random.fork_rng(devices=[]):
        solver = recipe.solver(replace(window, instruments=rest), budget, start)
        for _ in solver.train():
            pass
    return held.unexplained(solver.field.evaluate, window.physics)
