"""Fit reference flows with right and wrong settings, and print the verdict's findings on each."""

import argparse
import tempfile
from dataclasses import replace

from cases import CASES

import hiddenflow

# Each is a factor for the times, and further overrides.
MISTAKES = {
    "none": (1, []),
    "gravity upside down": (1, ["fluid.gravity=[0,9.8]"]),
    "interval x 5": (5, []),
    "interval / 5": (0.2, []),
    "50 steps": (1, ["train.max_steps=50"]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--steps", type=int, default=3000)
    options = parser.parse_args()
    for name in options.cases:
        case = CASES[name]
        data = hiddenflow.read(case.inputs()[0])
        for mistake, (factor, overrides) in MISTAKES.items():
            if "gravity" in mistake and not case.ambient:
                continue
            with tempfile.TemporaryDirectory() as scratch:
                quiet = (f"train.max_steps={options.steps}", "train.progress=false", "export.enabled=false")
                retimed = replace(data, coords=data.coords | {"t": factor * data.coords["t"]})
                verdict = hiddenflow.fit(retimed, *case.overrides, *quiet, *overrides, f"run.dir={scratch}").metrics[
                    "verdict"
                ]
            print(
                f"{name}, {mistake}:", *[finding["name"] for finding in verdict["findings"]] or ["passed"], flush=True
            )
