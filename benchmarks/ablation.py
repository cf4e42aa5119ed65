"""Switch off one tuned constant at a time, and print the errors as ratios to those of the defaults, at equal steps.

python benchmarks/ablation.py [plume2d bos_round ...] [--steps 1500] [--seed 0]
"""

import argparse
import math
import tempfile
from unittest.mock import patch

from cases import CASES

import hiddenflow
from hiddenflow.fitting import sizing
from hiddenflow.fitting.terms import weights

# For each case, the constants of `hiddenflow.fitting` that act on it, with the value at which each does nothing.
SWITCHED_OFF = {
    "plume2d": {
        "terms.paths.OUTLIER": math.inf,
        "terms.paths.SLOPE_FLOOR": 1e-8,
        "terms.paths.SHARE": 1.0,
        "terms.frames.FOCUS_SHARE": 0.0,
        "sizing.HIDDEN_FREQUENCY": sizing.FREQUENCY,
        "schedule._WARM_UP_STEPS": 1,
    },
    "plume2d_noisy": {
        "terms.paths.NOISE_GAIN": 0.0,
        "terms.frames.MAX_STRIDE": 1,
        "terms.weights.BESIDE_NOISY_PATHS": weights.SUPPORTING,
    },
    "plume2d_combined": {"terms.weights.BESIDE_A_PATCH": 1.0, "terms.weights.BESIDE_PATHS": weights.FLOW_TOLERANCE},
    "plume2d_from_velocity": {"terms.weights.AMBIENT": 0.0},
    "cylinder_noisy": {"terms.weights.NOISE_SAMPLES": 0.0},
    "bos_round": {"terms.paths.SMOOTH_NOISE_GAIN": 0.0, "terms.weights.CALM": 0.0},
}


def errors(case, options):
    data, truth = case.inputs()
    words = (f"train.max_steps={options.steps}", f"train.seed={options.seed}", "train.diagnose=false")
    with tempfile.TemporaryDirectory() as folder:
        run = hiddenflow.fit(
            data, *case.overrides, *words, "train.progress=false", "export.enabled=false", f"run.dir={folder}"
        )
        return hiddenflow.score(run, truth, case.ambient)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(SWITCHED_OFF))
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.cases:
        usual = errors(CASES[name], options)
        print(name, *(f"{key}={value:.3g}%" for key, value in usual.items()), flush=True)
        for constant, value in SWITCHED_OFF[name].items():
            with patch(f"hiddenflow.fitting.{constant}", value):
                found = errors(CASES[name], options)
            print(f"  {constant}", *(f"{key}={found[key] / usual[key]:.2f}x" for key in usual), flush=True)


if __name__ == "__main__":
    main()
