"""What each part of the default method is worth: the velocity error with that part taken out, at equal steps."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from cases import CASES

import hiddenflow
from hiddenflow.configure import configure
from hiddenflow.problem import pose
from hiddenflow.run.assembly import finish
from hiddenflow.training.campaign import Campaign
from hiddenflow.training.schedule import Budget

# Each variant is its overrides, and new values for constants of hiddenflow.constraints.
VARIANTS = {
    "default": ([], {}),
    "no particle paths": ([], {"assembly.MIN_NODES": 10**9}),
    "Adam for SOAP": (["train.optimizer=adam", "train.learning_rate=3e-3"], {}),
    "even sampling": ([], {"assembly.FOCUS_SHARE": 0.0}),
    "no noise handling": ([], {"frames.NEGLIGIBLE_NOISE": 1e9}),
}


def velocity_error(case, overrides, constants):
    data, truth = case.inputs()
    with ExitStack() as stack:
        for name, value in constants.items():
            stack.enter_context(patch(f"hiddenflow.constraints.{name}", value))
        problem = pose(configure([*case.overrides, *overrides]), data)
        campaign = Campaign(problem, [(0, len(problem.record.times))], Budget(steps=problem.settings.train.max_steps))
        campaign.run()
    return case.velocity_error(hiddenflow.score(finish(campaign, Path()), truth, case.ambient))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    budget = f"train.max_steps={parser.parse_args().steps}"
    for variant, (overrides, constants) in VARIANTS.items():
        errors = {n: velocity_error(CASES[n], [budget, *overrides], constants) for n in ("plume2d", "plume2d_noisy")}
        print(variant, *(f"{name}={error:.1f}%" for name, error in errors.items()), flush=True)
