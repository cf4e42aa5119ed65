"""What each part of the default method is worth: the velocity error with that part taken out, at equal steps.

python benchmarks/ablation.py [--steps 2000] [--seeds 1] [WORD ...]    only the variants whose names hold a word
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cases import CASES

import hiddenflow
from hiddenflow.configure import configure
from hiddenflow.fitting.campaign import Campaign
from hiddenflow.fitting.terms.weights import SUPPORTING
from hiddenflow.problem import pose
from hiddenflow.results.assembly import finish

CLEAN, NOISY, WAKE = "plume2d", "plume2d_noisy", "cylinder_noisy"
# Each variant is the cases that it bears on, its overrides, and new values for constants of hiddenflow.fitting.
VARIANTS = {
    "default": ((CLEAN, NOISY, WAKE), [], {}),
    "no particle paths": ((CLEAN, NOISY), [], {"terms.frames.MIN_NODES": 10**9}),
    "Adam for SOAP": ((CLEAN, NOISY), ["train.optimizer=adam", "train.learning_rate=3e-3"], {}),
    "even sampling": ((CLEAN, NOISY), [], {"terms.frames.FOCUS_SHARE": 0.0}),
    "no noise handling": ((NOISY,), [], {"terms.frames.NEGLIGIBLE_NOISE": 1e9}),
    "constant: paths over one frame": ((NOISY,), [], {"terms.frames.MAX_STRIDE": 1}),
    "constant: paths' floor ignores noise": ((NOISY,), [], {"terms.paths.NOISE_GAIN": 0.0}),
    "constant: paths' loss always square": ((CLEAN, NOISY), [], {"terms.paths.OUTLIER": 1e9}),
    "constant: noisy scalar weighted as clean": ((NOISY,), [], {"terms.weights.BESIDE_NOISY_PATHS": SUPPORTING}),
    "constant: scalar's noise counts in full": ((NOISY,), [], {"terms.weights.SCALAR_NOISE_SHARE": 1.0}),
    "constant: one starting frequency": ((CLEAN,), [], {"sizing.HIDDEN_FREQUENCY": 4.0}),
}


def velocity_error(case, overrides, constants):
    data, truth = case.inputs()
    with ExitStack() as stack:
        for name, value in constants.items():
            stack.enter_context(patch(f"hiddenflow.fitting.{name}", value))
        problem = pose(configure([*case.overrides, *overrides]), data)
        spans = [(0, len(problem.experiment.times))]
        campaign = Campaign(problem.experiment, problem.recipe, spans, problem.recipe.budget)
        campaign.run()
    return case.velocity_error(hiddenflow.score(finish(campaign, Path()), truth, case.ambient))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=1, help="report the mean of this many")
    options = parser.parse_args()
    for variant, (names, overrides, constants) in VARIANTS.items():
        for name in names if any(word in variant for word in options.words) else ():
            runs = [[f"train.max_steps={options.steps}", f"train.seed={seed}"] for seed in range(options.seeds)]
            errors = [velocity_error(CASES[name], [*each, *overrides], constants) for each in runs]
            print(f"{variant}, {name}: {np.mean(errors):.2f} %", flush=True)
